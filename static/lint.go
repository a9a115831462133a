// Package static finds locking faults in binaries without running them; see docs/lint.md.
//
// disasm traces each function that takes locks. Each of their calls of the thread library is then lifted
// towards the callers, which tell which object it is of and what is held around it. The rules work on those uses.
package static

import (
	"fmt"

	"lockspy/model"
	"lockspy/objfile"
	"lockspy/static/image"
)

// Options say how files are checked.
type Options struct {
	Files objfile.Options
	// AllOrders asks for every edge of the lock-order graph, and not only those of the findings.
	AllOrders bool
	// Progress, if it is set, is told often how far a file is, by several goroutines.
	Progress func(file string, percent int)
}

// Lint checks each file together with its libraries. It returns a report on those that
// could be checked, or nil if none could, and an error for each of the others.
func Lint(files []string, options Options) (r *model.Report, failures []error) {
	options.Files.KeepsUnpacked = true
	var given []image.Given
	for i := 0; len(files) > 1 && i < len(files); i++ {
		if known, ok := image.Describe(objfile.NewStore(options.Files), files[i]); ok {
			given = append(given, known)
		}
	}
	b := newBuilder()
	for _, file := range files {
		if err := b.lint(file, given, options); err != nil {
			failures = append(failures, fmt.Errorf("%s was not checked: %w", file, err))
			b.Notes = append(b.Notes, model.Note{Kind: model.FileNotChecked, Subject: file, Cause: err.Error()})
		}
	}
	if len(failures) == len(files) {
		return nil, failures
	}
	b.SortFindings()
	return b.Report, failures
}

// lint adds one file to the report. It has a store of its own, so that memory does not grow with the number of files.
func (b *builder) lint(file string, given []image.Given, options Options) error {
	m, err := image.Load(objfile.NewStore(options.Files), file, given)
	if err != nil {
		return err
	}
	b.add(newChecker(m, func(percent int) {
		if options.Progress != nil {
			options.Progress(file, percent)
		}
	}), options.AllOrders)
	return nil
}

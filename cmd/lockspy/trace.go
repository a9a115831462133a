package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v3"

	"lockspy/internal/safefile"
	"lockspy/model"
	"lockspy/run/analysis"
	"lockspy/run/trace"
)

// savedTrace applies --trace. Without that flag its fields are nil.
type savedTrace struct {
	*trace.Writer
	file *os.File
}

func createTrace(path string) (savedTrace, error) {
	if path == "" {
		return savedTrace{}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return savedTrace{}, fmt.Errorf("%w; choose another --trace", err)
	}
	return savedTrace{trace.NewWriter(file), file}, nil
}

func (t savedTrace) finish(recorded *analysis.Analysis, outcome analysis.Outcome) error {
	if t.file == nil {
		return nil
	}
	summary, err := recorded.Summary(outcome)
	if err == nil {
		t.Write(summary)
	}
	if err = errors.Join(err, t.Close(), t.file.Close()); err != nil {
		return fmt.Errorf("the trace could not be saved: %w", err)
	}
	return nil
}

// replayTrace analyses a saved trace.
func replayTrace(command *cli.Command, in *input) (*analysis.Analysis, *model.Report, error) {
	root, err := safefile.OpenRoot(cmp.Or(command.String("sysroot"), "/")) // the analysis keeps it open
	if err != nil {
		return nil, nil, fmt.Errorf("the sysroot must be a directory: %w", err)
	}
	var saved io.ReadSeeker = in.file
	if _, err := in.file.Seek(0, io.SeekStart); err != nil { // a pipe
		all, err := io.ReadAll(in)
		if err != nil {
			return nil, nil, err
		}
		saved = bytes.NewReader(all)
	}
	recorded := analysis.New(lookOptions(command).Files, root)
	r, err := recorded.Replay(saved)
	return recorded, r, err
}

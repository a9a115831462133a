package symbolize

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"lockspy/objfile"
	"lockspy/report"
)

// Wanted is an object that a report has frames of, some of them without lines.
type Wanted struct{ BuildID, Module string }

// Missing lists the objects whose debug files would add to a report, the program's own first.
func Missing(r *report.Report) []Wanted {
	var own, runtime []Wanted
	seen := map[string]bool{"": true}
	for _, stack := range r.Stacks {
		for _, frame := range stack {
			if frame.Line != 0 || seen[frame.BuildID] || frame.Module == objfile.VDSO || frame.Function == "_start" {
				continue
			}
			seen[frame.BuildID] = true
			if isRuntimeModule(frame.Module) {
				runtime = append(runtime, Wanted{frame.BuildID, frame.Module})
			} else {
				own = append(own, Wanted{frame.BuildID, frame.Module})
			}
		}
	}
	return append(own, runtime...)
}

// Later adds the names and lines that a finished report lacks. find gives an object by
// its build ID, or nil. It returns those of Missing that were not found.
func Later(r *report.Report, find func(buildID string) *objfile.Detached) (absent []Wanted) {
	objects, missing := map[string]*objfile.Detached{}, Missing(r)
	for _, wanted := range missing {
		if objects[wanted.BuildID] = find(wanted.BuildID); objects[wanted.BuildID] == nil {
			absent = append(absent, wanted)
		}
	}
	for i, stack := range r.Stacks {
		r.Stacks[i] = completed(stack, objects)
	}
	nameLocks(r, objects)
	for _, wanted := range missing {
		if object := objects[wanted.BuildID]; object != nil {
			addNotes(r, object.Gaps(wanted.Module))
		}
	}
	return absent
}

func addNotes(r *report.Report, gaps []objfile.Gap) {
	for _, gap := range gaps {
		if note := gap.String(); !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func completed(stack report.Stack, objects map[string]*objfile.Detached) report.Stack {
	named, changed := make(report.Stack, 0, len(stack)), false
	for i, frame := range stack {
		var locations []objfile.Location
		expanded := frame.Inlined || i > 0 && stack[i-1].Inlined
		if object := objects[frame.BuildID]; object != nil && frame.Line == 0 && !expanded {
			locations = object.Locate(uint64(frame.Offset))
		}
		named, changed = appendCalls(named, frame, locations), changed || locations != nil
	}
	if !changed {
		return stack
	}
	markRuntime(named)
	return named
}

// nameLocks replaces names such as "mutex ledgerd+0x4040". The frames of the lock's
// process tell which build of ledgerd that is.
func nameLocks(r *report.Report, objects map[string]*objfile.Detached) {
	type module struct {
		pid  int
		name string
	}
	modules, seen := map[module]*objfile.Detached{}, map[[2]int]bool{}
	for _, thread := range r.Threads {
		if key := [2]int{thread.PID, thread.Stack}; !seen[key] && uint(thread.Stack) < uint(len(r.Stacks)) {
			seen[key] = true
			for _, frame := range r.Stacks[thread.Stack] {
				if object := objects[frame.BuildID]; object != nil {
					modules[module{thread.PID, path.Base(frame.Module)}] = object
				}
			}
		}
	}
	for i := range r.Resources {
		resource := &r.Resources[i]
		place, isPlace := strings.CutPrefix(resource.Name, string(resource.Kind)+" ")
		plus := strings.LastIndex(place, "+0x")
		if !isPlace || plus < 0 {
			continue
		}
		offset, err := strconv.ParseUint(place[plus+1:], 0, 64)
		if object := modules[module{resource.PID, place[:plus]}]; object != nil && err == nil {
			if name := object.Variable(offset); name != "" {
				resource.Name = name
			}
		}
	}
}

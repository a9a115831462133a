package symbolize

import (
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/objfile"
)

// Wanted is an object that a report has frames of, some of them without lines.
type Wanted struct{ BuildID, Module string }

// Missing lists the objects whose debug files would add to a report, the program's own first.
func Missing(r *model.Report) []Wanted {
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
func Later(r *model.Report, find func(buildID string) *objfile.Detached) (absent []Wanted) {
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
			r.Notes = append(r.Notes, list.Map(object.Gaps(wanted.Module), objfile.Gap.Note)...)
		}
	}
	return absent
}

func completed(stack model.Stack, objects map[string]*objfile.Detached) model.Stack {
	named, changed := make(model.Stack, 0, len(stack)), false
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

// nameLocks replaces names such as "mutex ledgerd+0x4040".
func nameLocks(r *model.Report, objects map[string]*objfile.Detached) {
	for i := range r.Resources {
		resource := &r.Resources[i]
		if object := objects[resource.Place.BuildID]; object != nil {
			if name := object.Variable(uint64(resource.Place.Offset)); name != "" {
				resource.Name, resource.Place = name, model.Place{}
			}
		}
	}
}

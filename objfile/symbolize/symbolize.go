// Package symbolize gives frames their names and lines, in a look or in a saved report.
package symbolize

import (
	"lockspy/model"
	"lockspy/objfile"
	"lockspy/unwind"
)

// Stack names frames, with one frame more for each inlined call.
func Stack(space *objfile.Space, frames []unwind.Frame) model.Stack {
	stack := make(model.Stack, 0, len(frames))
	for _, frame := range frames {
		addr := frame.Address()
		bare := model.Frame{Offset: model.Address(addr), Signal: frame.Signal, Guessed: frame.Guessed}
		if module := space.Module(addr); module != nil {
			bare.Module, bare.BuildID = module.Path, module.BuildID()
			bare.Offset -= model.Address(module.Bias)
		}
		stack = appendCalls(stack, bare, space.Locate(addr))
	}
	markRuntime(stack)
	return stack
}

// appendCalls appends a frame once for each of its locations, or as it is if it has none.
func appendCalls(stack model.Stack, frame model.Frame, locations []objfile.Location) model.Stack {
	if len(locations) == 0 {
		return append(stack, frame)
	}
	for i, location := range locations {
		frame.Function, frame.File, frame.Line = location.Function, location.File, location.Line
		frame.Inlined = i < len(locations)-1
		stack = append(stack, frame)
	}
	return stack
}

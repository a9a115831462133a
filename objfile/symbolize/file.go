package symbolize

import (
	"lockspy/model"
	"lockspy/objfile"
)

// Call is an address in a binary that no process has loaded.
type Call struct {
	Binary  *objfile.Binary
	Address uint64
}

// Path is Stack for a call path that was found in files, the innermost call first.
func Path(calls []Call) model.Stack {
	stack := model.Stack{}
	for _, call := range calls {
		bare := model.Frame{Module: call.Binary.Path, BuildID: call.Binary.BuildID(), Offset: model.Address(call.Address)}
		stack = appendCalls(stack, bare, call.Binary.Locate(call.Address))
	}
	markRuntime(stack)
	return stack
}

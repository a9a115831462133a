package cpython

import (
	"encoding/binary"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/cpython/heap"
)

// stackOf returns the stack of a thread or of a suspended task, or nil if there are no frames.
func (r *reading) stackOf(frames []heap.Frame, onThread bool) *runtimes.Stack {
	if len(frames) == 0 {
		return nil
	}
	key := make([]byte, 0, 256)
	for _, f := range frames {
		key = binary.AppendVarint(binary.AppendUvarint(key, f.Code.Addr), int64(f.Position))
	}
	if onThread {
		key = append(key, 0)
	}
	if known := r.stacks[string(key)]; known != nil {
		return known
	}
	// A run is what one call of the evaluation loop is running.
	var runs []model.Stack
	isAllLibrary := !slices.ContainsFunc(frames, func(f heap.Frame) bool { return !f.Code.InLibrary })
	for i, f := range frames {
		if i == 0 || frames[i-1].IsEntry {
			runs = append(runs, nil)
		}
		named := model.Frame{Function: f.Code.QualifiedName, File: f.Code.File, Line: f.Line(), Runtime: f.Code.InLibrary}
		if isAllLibrary { // as in a pool's idle worker, where something has to show
			named.Runtime = f.Code.Module == "threading" || isPrimitive(f)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], named)
	}
	py := r.python // so that the stack does not keep the reading alive
	stack := &runtimes.Stack{Key: string(key), Frames: func(native model.Stack) model.Stack { return py.splice(native, runs) }}
	r.stacks[stack.Key] = stack
	return stack
}

// splice puts each run of Python frames in the place of its call of the evaluation loop. Names can be missing, and a thread
// that runs is read at two moments, so it pairs them from the outside, and puts the runs that are left before the last pair.
func (py *python) splice(native model.Stack, runs []model.Stack) model.Stack {
	stack := slices.Clone(native)
	for i := range stack {
		stack[i].Runtime = stack[i].Runtime || py.isInterpreter(&stack[i])
	}
	place := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Module == py.binary.Path })
	if place < 0 {
		place = len(stack)
	}
	for i := len(stack) - 1; i >= 0 && len(runs) > 0; i-- {
		if isEvaluationLoop(&stack[i]) {
			stack, runs, place = slices.Replace(stack, i, i+1, runs[len(runs)-1]...), runs[:len(runs)-1], i
		}
	}
	stack = slices.Insert(stack, place, slices.Concat(runs...)...)
	// A frame without a name can be given one later, which is worth it only for the function that is being called.
	called := slices.DeleteFunc(slices.Clone(stack[:place]), py.isPlumbing)
	return append(called, slices.DeleteFunc(stack[place:], func(f model.Frame) bool {
		return py.isPlumbing(f) || f.Runtime && f.Module == py.binary.Path && f.Function == ""
	})...)
}

// isPlumbing reports whether a native frame only passes a call on. The Python frames say the same better.
func (py *python) isPlumbing(f model.Frame) bool {
	return f.Runtime && f.Module == py.binary.Path && mutexstate.Contains(f.Function,
		"ectorcall", "Object_Call", "Object_FastCall", "MakeTpCall", "Function_Call", "Eval_Eval", "_PyEval_Vector", "_TAIL_CALL_",
		"call_function", "do_call_core", "function_call", "function_code_fastcall", "slot_tp_call")
}

func isEvaluationLoop(f *model.Frame) bool {
	return strings.HasPrefix(f.Function, "_PyEval_EvalFrameDefault")
}

// isInterpreter reports whether a native frame is of CPython or its standard library. A program that has it linked in keeps its own.
func (py *python) isInterpreter(f *model.Frame) bool {
	if f.Module == py.binary.Path {
		return py.binary.Interpreter.Load() || strings.HasPrefix(strings.TrimLeft(f.Function, "_"), "Py")
	}
	return strings.Contains(f.Module, "/lib-dynload/") || strings.Contains(f.Module, "/libffi.so")
}

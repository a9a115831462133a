package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

const timerClass = "threading.Timer"

// pendingCall is a function that is on no stack yet, followed by its arguments.
type pendingCall []heap.Object

// newPendingCall takes a functools.partial apart.
func newPendingCall(function, arguments heap.Object) pendingCall {
	if function.Is("functools.partial") {
		return slices.Concat(pendingCall{function.Attr("func")}, function.Attr("args").Items(), arguments.Items())
	}
	return append(pendingCall{function}, arguments.Items()...)
}

// workSource returns the Timer, the event loop or the pool's queue whose calls a frame makes.
func workSource(f heap.Frame) (source heap.Object, ok bool) {
	switch {
	case f.Is("threading", "run") && f.Local("self").Is(timerClass), runsLoop(f):
		return f.Local("self"), true
	case f.Is(poolModule, "_worker"):
		return f.Local("work_queue"), true
	default:
		return source, false
	}
}

// pendingCalls returns those of a workSource.
func pendingCalls(source heap.Object) []pendingCall {
	switch {
	case source.Is(timerClass):
		return []pendingCall{newPendingCall(source.Attr("function"), source.Attr("args"))}
	case source.Is(baseLoop):
		return list.Map(append(source.Attr("_scheduled").Items(), source.Attr("_ready").Items()...), func(handle heap.Object) pendingCall {
			return newPendingCall(handle.Attr("_callback"), handle.Attr("_args"))
		})
	default:
		return list.Map(source.Items(), func(item heap.Object) pendingCall {
			if task := item.Attr("task").Items(); len(task) > 1 { // from 3.14
				return newPendingCall(task[0], task[1])
			}
			return newPendingCall(item.Attr("fn"), item.Attr("args"))
		})
	}
}

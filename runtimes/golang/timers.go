package golang

import (
	"slices"
	"strings"
)

// timers is what the pending timers will do.
type timers struct {
	// timed has the channels that one will send to, and the runtime.pollDesc of each descriptor with a deadline.
	timed map[uint64]bool
	// callbacks are the closures of the program that they will call. Those could do anything: cancel a context, say.
	callbacks []uint64
}

// readTimers reads each processor's heap. A timer whose channel has a waiter is always in one.
func (r *reading) readTimers() {
	const mostProcessors, mostTimers = 1 << 12, 1 << 24
	heap, l, budget := r.heap, &r.image.Layout, uint64(mostTimers)
	r.timed = map[uint64]bool{}
	for i := range min(heap.U64(l.AllProcessors+8), mostProcessors) {
		p := heap.U64(heap.U64(l.AllProcessors) + 8*i)
		r.now = max(r.now, int64(heap.U64(p+l.P.Seen)))
		list, count := heap.U64(p+l.P.Timers), min(heap.U64(p+l.P.Timers+8), budget)
		for n := range count {
			r.readTimer(heap.U64(list + n*l.P.TimerStride))
		}
		budget -= count
	}
}

func (r *reading) readTimer(timer uint64) {
	heap, l := r.heap, &r.image.Timer
	const zombie, deleted, removed = 4, 3, 5
	state := heap.U8(timer + l.State)
	if timer == 0 || r.image.Release >= 23 && state&zombie != 0 || r.image.Release < 23 && deleted <= state && state <= removed {
		return
	}
	functionOf := func(closure uint64) string {
		if s := r.siteAt(heap.U64(closure)); s != nil {
			return s.Name
		}
		return ""
	}
	switch function, argument := functionOf(heap.U64(timer+l.Function)), heap.U64(timer+l.Argument+8); {
	case function == "time.sendTime":
		r.timed[argument] = true
	case strings.HasPrefix(function, "runtime.netpoll"):
		r.timed[heap.U64(argument)] = true
	case function == "time.goFunc" && !strings.HasPrefix(functionOf(argument), "testing.(*M).startAlarm"): // that one only ends the process
		r.callbacks = append(r.callbacks, argument)
	}
}

// timerWakes reports whether the code of a timer's callback ends the waits for an object.
func (r *reading) timerWakes(o *object) bool {
	const most = 1024
	return slices.ContainsFunc(r.callbacks[:min(len(r.callbacks), most)], func(closure uint64) bool {
		return slices.Contains(r.code.Wakes(r.code.ClosureCall(r.heap, closure), o.ending()), o.at)
	})
}

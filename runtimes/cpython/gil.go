package cpython

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// struct _gil_runtime_state of CPython 3.8 to 3.14, up to its condition variable.
const gilInterval, gilHolder, gilLocked, gilSwitches, gilCondvar = 0, 8, 16, 24, 32

// findOwnGILs returns the IDs of the sub-interpreters that have a GIL of their own, by its address.
func (py *python) findOwnGILs() map[uint64]uint64 {
	ids := map[uint64]uint64{}
	if layout, _ := py.layout(); layout != nil {
		// The main interpreter comes last, and takes its GIL back from those that share it.
		for _, in := range heap.New(py.Memory, layout).Interpreters() {
			ids[in.GIL()] = in.ID()
		}
	}
	return ids
}

// gil recognises the GIL by its condition variable. Its waiters wake every few
// milliseconds and never give up, so the wait counts as untimed.
func gil(w *mutexstate.Waiter, condvar uint64, ownGILs map[uint64]uint64) *mutexstate.Wait {
	addr := condvar - gilCondvar
	interpreter := ownGILs[addr]
	if interpreter == 0 && !w.Target.InSymbol(condvar, heap.RuntimeSymbol) {
		return nil
	}
	b := w.Target.Read(addr, gilCondvar)
	if b == nil || b.U64(gilInterval)-1 >= 1e9 || b.U32(gilLocked) > 1 || b.U64(gilHolder) == 0 {
		return nil
	}
	wait := w.Object(model.GIL, addr, 0)
	wait.Name, wait.Timed, wait.Restless, wait.HandOvers = "the GIL", false, true, b.U64(gilSwitches)
	if interpreter != 0 {
		wait.Name = fmt.Sprintf("the GIL of interpreter %d", interpreter)
	}
	// The thread state has the holder's pthread_t, at an offset that each version changes.
	const from, to = 120, 200
	state := w.Target.Read(b.U64(gilHolder), to)
	for offset := from; state != nil && b.U32(gilLocked) == 1 && offset < to; offset += 8 {
		if tid, ok := w.Target.DescriptorTID(state.U64(offset)); ok && w.ByInnerTID(tid) != nil && tid != w.Thread.InnerTID {
			wait.Needs = mutexstate.HeldBy(model.Holder{PID: w.Target.PID, TID: w.ByInnerTID(tid).TID, Source: fmt.Sprintf("last_holder at %#x, the state of thread %d", addr+gilHolder, tid)})
			break
		}
	}
	return wait
}

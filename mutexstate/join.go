package mutexstate

import (
	"fmt"

	"lockspy/model"
)

// glibcJoin recognises a wait on a word inside another thread's descriptor: its TID up to
// glibc 2.42, and from 2.43 a state, 2 or 1, at an offset that depends on the build.
func glibcJoin(w *waiter) *Wait {
	const largestDescriptor, alignment = 2560, 16
	if w.private() || w.locksPI() || w.val == 0 || w.val > maxTID || w.libc().flavour != glibc {
		return nil
	}
	descriptor := w.addr - uint64(w.tidOffset())
	if tid, ok := w.descriptorTID(descriptor); ok && tid == int(w.val) {
		return w.joins(descriptor, tid)
	}
	if w.val > 2 || w.command() != opWaitBitset || w.sharedMapping() != nil {
		return nil
	}
	for descriptor &^= alignment - 1; w.addr-descriptor < largestDescriptor; descriptor -= alignment {
		if tid, ok := w.descriptorTID(descriptor); ok && w.byInner[tid] != nil {
			return w.joins(descriptor, tid)
		}
	}
	return nil
}

// muslJoin recognises a wait on the detach state, which follows the TID and errno in the descriptor.
func muslJoin(w *waiter) *Wait {
	descriptor := w.addr - 8 - uint64(w.tidOffset())
	if tid, ok := w.descriptorTID(descriptor); ok && w.val <= 3 {
		return w.joins(descriptor, tid)
	}
	return nil
}

func (w *waiter) joins(descriptor uint64, innerTID int) *Wait {
	wait := w.object(model.Join, descriptor, 0)
	wait.Name = fmt.Sprintf("thread %d", innerTID)
	if joined := w.byInner[innerTID]; joined != nil { // else it is just starting or ending
		wait.Name = fmt.Sprintf("thread %d", joined.TID)
		wait.Needs = heldBy(model.Holder{PID: w.PID, TID: joined.TID, Source: fmt.Sprintf("TID in the thread descriptor at %#x = %d", descriptor, innerTID)})
	}
	return wait
}

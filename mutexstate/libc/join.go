package libc

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
)

// GlibcJoin recognises a wait on a word inside another thread's descriptor: its TID up to
// glibc 2.42, and from 2.43 a state, 2 or 1, at an offset that depends on the build.
func GlibcJoin(w *mutexstate.Waiter) *mutexstate.Wait {
	const largestDescriptor, alignment = 2560, 16
	if w.Private() || w.LocksPI() || w.Val == 0 || w.Val > mutexstate.MaxTID || w.Target.Libc().Flavour != mutexstate.Glibc {
		return nil
	}
	descriptor := w.Addr - uint64(w.Target.TIDOffset())
	if tid, ok := w.Target.DescriptorTID(descriptor); ok && tid == int(w.Val) {
		return joins(w, descriptor, tid)
	}
	if w.Val > 2 || w.Command() != mutexstate.OpWaitBitset || w.SharedMapping() != nil {
		return nil
	}
	for descriptor &^= alignment - 1; w.Addr-descriptor < largestDescriptor; descriptor -= alignment {
		if tid, ok := w.Target.DescriptorTID(descriptor); ok && w.ByInnerTID(tid) != nil {
			return joins(w, descriptor, tid)
		}
	}
	return nil
}

// MuslJoin recognises a wait on the detach state, which follows the TID and errno in the descriptor.
func MuslJoin(w *mutexstate.Waiter) *mutexstate.Wait {
	descriptor := w.Addr - 8 - uint64(w.Target.TIDOffset())
	if tid, ok := w.Target.DescriptorTID(descriptor); ok && w.Val <= 3 {
		return joins(w, descriptor, tid)
	}
	return nil
}

func joins(w *mutexstate.Waiter, descriptor uint64, innerTID int) *mutexstate.Wait {
	wait := w.Object(model.Join, descriptor, 0)
	wait.Name = fmt.Sprintf("thread %d", innerTID)
	if joined := w.ByInnerTID(innerTID); joined != nil { // else it is just starting or ending
		wait.Name = fmt.Sprintf("thread %d", joined.TID)
		wait.Needs = mutexstate.HeldBy(model.Holder{PID: w.Target.PID, TID: joined.TID, Source: fmt.Sprintf("TID in the thread descriptor at %#x = %d", descriptor, innerTID)})
	}
	return wait
}

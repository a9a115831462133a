package libc

import (
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
)

const condvarSize = 48

var condvarFunctions = []string{"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait"}

// GlibcCondvar finds the object by evidence, because distributions have changed its layout
// within one version. The futex is at 4 before 2.25, at 40 or 44 up to 2.40, and at 32 or 36 since.
func GlibcCondvar(w *mutexstate.Waiter) *mutexstate.Wait {
	named := w.LibcCalls(condvarFunctions...)
	if w.LibcCalls("pthread_cond_destroy") {
		wait := w.EndedByAnyone(w.Object(model.Condvar, w.Addr, 0))
		wait.Detail = "being destroyed"
		wait.Fault = model.DestroyedInUse
		return wait
	}
	if !named && w.ShowsLibcCall() || w.LocksPI() {
		return nil
	}
	addr, found := condvarOnStack(w)
	if !found {
		addr, found = oldCondvar(w)
	}
	switch {
	case found:
		return condvarWait(w, addr)
	case named:
		return condvarWait(w, w.Addr)
	default:
		return nil
	}
}

// condvarOnStack finds the record that a waiter keeps for cancellation from 2.25 on: the
// condition variable's address, and then its mutex's.
func condvarOnStack(w *mutexstate.Waiter) (addr uint64, found bool) {
	sp := w.Target.StackPointer(w.Thread)
	words := w.Target.StackWords(w.Thread, sp, sp+384)
	for i := 0; i+1 < len(words); i++ {
		offset := w.Addr&^7 - words[i]
		if offset != 32 && offset != 40 {
			continue
		}
		// The count of waiters, shifted by 3, comes just before the futexes.
		cond, mutex := w.Target.Read(words[i], condvarSize), w.Target.Read(words[i+1], 20)
		if cond != nil && mutex != nil && mutex.U32(mutexKind)&^kindBits == 0 && cond.U32(int(offset)-4)>>3-1 < mutexstate.MaxTID {
			return words[i], true
		}
	}
	return 0, false
}

// oldCondvar recognises the layout before 2.25, which counts waiters at 40 and points to the mutex at 32.
func oldCondvar(w *mutexstate.Waiter) (addr uint64, found bool) {
	addr = w.Addr - 4
	b := w.Target.Read(addr, condvarSize)
	if b == nil || addr%8 != 0 || b.U32(0) > 2 || b.U64(8) == 0 || b.U32(40)>>1-1 >= mutexstate.MaxTID {
		return 0, false
	}
	return addr, b.U64(32) == ^uint64(0) || w.Target.Mappings.At(b.U64(32)) != nil
}

// MuslCondvar recognises a waiter's node, which is on its own stack: two links, a state, and the futex.
func MuslCondvar(w *mutexstate.Waiter) *mutexstate.Wait {
	const futexInNode, listHead = 20, 8
	if w.Val != 2 || !w.OnOwnStack() {
		return nil
	}
	head := w.Addr - futexInNode
	for range len(w.Target.Threads) {
		previous := w.Target.Pointer(head)
		if previous == 0 {
			break
		}
		head = previous
	}
	words := w.NearbyWords()
	if i := slices.IndexFunc(words, func(p uint64) bool {
		return w.Target.Pointer(p+listHead) == head && p-w.Target.StackPointer(w.Thread) > 512
	}); i >= 0 {
		return condvarWait(w, words[i])
	}
	wait := condvarWait(w, w.Addr)
	wait.Name = "a condition variable"
	return wait
}

func condvarWait(w *mutexstate.Waiter, addr uint64) *mutexstate.Wait {
	return w.AwaitingSignal(w.Object(model.Condvar, addr, condvarSize))
}

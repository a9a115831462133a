package libc

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

const barrierSize = 32

// GlibcBarrier recognises both layouts. From 2.23: arrivals, the futex with the arrivals before
// this round, and the number needed. Before: the futex, a lock, the number missing, the number needed.
func GlibcBarrier(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Command() != mutexstate.OpWait || w.Timed || w.ShowsLibcCall() && !w.LibcCalls("pthread_barrier_wait") {
		return nil
	}
	b := w.Target.Read(w.Addr&^7, 16)
	if b == nil {
		return brokenIn(w, model.Barrier, w.Addr&^7, "pthread_barrier_wait")
	}
	arrived, needed := b.U32(12)-b.U32(8), b.U32(12)
	if w.Addr%8 == 4 {
		arrived, needed = b.U32(0)-w.Val, b.U32(8)
	}
	if arrived == 0 || arrived >= needed || needed > mutexstate.MaxTID || w.Addr%8 == 4 && w.Val%needed != 0 {
		if w.LibcCalls("pthread_barrier_wait") { // it is opening
			return w.Object(model.Barrier, w.Addr&^7, barrierSize)
		}
		return nil
	}
	wait := w.EndedByAnyone(w.Object(model.Barrier, w.Addr&^7, barrierSize))
	wait.Detail = fmt.Sprintf("%d of %d have arrived", arrived, needed)
	return wait
}

// MuslBarrier recognises the record that the first thread to arrive keeps on its stack: the
// arrivals after it, the futex for the others, their number, and its own futex. The barrier
// has one less than the number needed at 8, and points to that record at 24.
func MuslBarrier(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val > 1 || w.Target.StackBelow(w.Addr) == nil {
		return nil
	}
	// Not every waiter keeps the barrier's address, so take one at each of the two futexes.
	words := w.NearbyWords()
	if i := slices.IndexFunc(w.Target.Threads, func(t *snapshot.Thread) bool {
		return t.Call != nil && (t.Call.Args[0] == w.Addr-8 || t.Call.Args[0] == w.Addr+8)
	}); i >= 0 {
		words = append(words, w.Sibling(w.Target.Threads[i]).NearbyWords()...)
	}
	for _, addr := range words {
		b := w.Target.Read(addr, barrierSize)
		if b == nil || w.Addr-b.U64(24) > 12 || b.U32(8)-1 >= mutexstate.MaxTID {
			continue
		}
		wait := w.EndedByAnyone(w.Object(model.Barrier, addr, barrierSize))
		if record := w.Target.Read(b.U64(24), 4); record != nil {
			wait.Detail = fmt.Sprintf("%d of %d have arrived", record.U32(0)+1, b.U32(8)+1)
		}
		return wait
	}
	if w.LibcCalls("pthread_barrier_wait") {
		wait := w.EndedByAnyone(w.Object(model.Barrier, w.Addr, 0))
		wait.Name = "a barrier"
		return wait
	}
	return nil
}

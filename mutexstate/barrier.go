package mutexstate

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/snapshot"
)

const barrierSize = 32

// glibcBarrier recognises both layouts. From 2.23: arrivals, the futex with the arrivals before
// this round, and the number needed. Before: the futex, a lock, the number missing, the number needed.
func glibcBarrier(w *waiter) *Wait {
	b := w.read(w.addr&^7, 16)
	if b == nil || w.command() != opWait || w.timed || w.showsLibcCall() && !w.libcCalls("pthread_barrier_wait") {
		return nil
	}
	arrived, needed := b.u32(12)-b.u32(8), b.u32(12)
	if w.addr%8 == 4 {
		arrived, needed = b.u32(0)-w.val, b.u32(8)
	}
	if arrived == 0 || arrived >= needed || needed > maxTID || w.addr%8 == 4 && w.val%needed != 0 {
		if w.libcCalls("pthread_barrier_wait") { // it is opening
			return w.object(model.Barrier, w.addr&^7, barrierSize)
		}
		return nil
	}
	wait := w.endedByAnyone(w.object(model.Barrier, w.addr&^7, barrierSize))
	wait.Detail = fmt.Sprintf("%d of %d have arrived", arrived, needed)
	return wait
}

// muslBarrier recognises the record that the first thread to arrive keeps on its stack: the
// arrivals after it, the futex for the others, their number, and its own futex. The barrier
// has one less than the number needed at 8, and points to that record at 24.
func muslBarrier(w *waiter) *Wait {
	if w.val > 1 || w.stackBelow(w.addr) == nil {
		return nil
	}
	// Not every waiter keeps the barrier's address, so take one at each of the two futexes.
	words := w.nearbyWords()
	if i := slices.IndexFunc(w.Threads, func(t *snapshot.Thread) bool {
		return t.Call != nil && (t.Call.Args[0] == w.addr-8 || t.Call.Args[0] == w.addr+8)
	}); i >= 0 {
		words = append(words, (&waiter{Decoder: w.Decoder, thread: w.Threads[i]}).nearbyWords()...)
	}
	for _, addr := range words {
		b := w.read(addr, barrierSize)
		if b == nil || w.addr-b.u64(24) > 12 || b.u32(8)-1 >= maxTID {
			continue
		}
		wait := w.endedByAnyone(w.object(model.Barrier, addr, barrierSize))
		if record := w.read(b.u64(24), 4); record != nil {
			wait.Detail = fmt.Sprintf("%d of %d have arrived", record.u32(0)+1, b.u32(8)+1)
		}
		return wait
	}
	if w.libcCalls("pthread_barrier_wait") {
		wait := w.endedByAnyone(w.object(model.Barrier, w.addr, 0))
		wait.Name = "a barrier"
		return wait
	}
	return nil
}

package cpython

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

func (w *waiter) joinByLock(lock heap.Object) *mutexstate.Wait {
	if w.joinLocks == nil {
		w.joinLocks = map[uint64]*thread{}
		for _, t := range w.threads {
			w.joinLocks[t.state.JoinLock().Addr] = t
		}
	}
	return w.join(w.joinLocks[lock.Addr])
}

func (w *waiter) joinByHandle() *mutexstate.Wait {
	if w.heap.Minor < 13 || !w.frames[0].Is("threading", "join", "_shutdown") {
		return nil
	}
	return w.join(w.byIdent[w.heap.Joined(w.word)])
}

func (w *waiter) join(joined *thread) *mutexstate.Wait {
	if joined == nil {
		return nil
	}
	return w.await(model.Join, joined.ident, "", func(wait *mutexstate.Wait) {
		wait.Name = fmt.Sprintf("thread %d", joined.TID)
		wait.Needs = mutexstate.HeldBy(joined.because(model.Recorded, "the joined thread's state"))
	})
}

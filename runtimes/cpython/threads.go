package cpython

import (
	"cmp"
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
	"lockspy/snapshot"
)

// threadWait returns a thread's wait in Python's terms, or nil to leave it as it is.
func (r *reading) threadWait(t *thread) *mutexstate.Wait {
	native := t.wait
	if len(t.frames) == 0 || native == nil || native.Kind != model.Semaphore || native.IsBroken() {
		return nil
	}
	w := &waiter{reading: r, thread: t, native: r.pass.Waiter(t.Thread)}
	wait := w.decode(native.At())
	if wait == nil && r.heap.Minor >= 13 {
		// The waiter for a PyMutex sleeps on a semaphore of its own, which follows the mutex's address.
		wait = w.decode(r.Pointer(native.At() - 8))
	}
	if wait != nil {
		wait.Timed, wait.Woken = native.Timed, native.Woken || w.hasMovedOn
	}
	return wait
}

// waiter is a thread that sleeps on a semaphore.
type waiter struct {
	*reading
	*thread
	native *mutexstate.Waiter
	// word is the semaphore, or the PyMutex that it stands for.
	word uint64
	// hasMovedOn is set if the thread has got the lock since its system call was read.
	hasMovedOn bool
}

func (w *waiter) decode(word uint64) *mutexstate.Wait {
	if w.word = word; word == 0 {
		return nil
	}
	f := w.frames[0]
	// The frame is calling a method of the object, so it has that or the bound method on its stack.
	operands := f.Operands()
	operands = append(operands, list.Map(operands, heap.Object.Self)...)
	candidates := append(operands, w.heap.Containing(word))
	i := slices.IndexFunc(candidates, func(o heap.Object) bool { return o.SleepsOn(word) })
	if i < 0 {
		return cmp.Or(w.joinByHandle(), w.bufferWait(candidates))
	}
	lock := candidates[i]
	count := func(objects []heap.Object) int {
		return len(list.Filter(objects, func(o heap.Object) bool { return o.Addr == lock.Addr }))
	}
	entered := count(f.Entered())
	w.hasMovedOn = entered > 0 && count(operands) <= entered
	switch {
	case lock.Is(heap.RLock):
		return w.await(model.Mutex, word, "", func(wait *mutexstate.Wait) {
			wait.Name, wait.Detail = w.lockName(lock, w.frames), "RLock"
			w.ownedBy(wait, lock.Owner(), "the RLock's owner")
		})
	case lock.Is(heap.SimpleQueue):
		return w.signalWait(model.Condvar, lock, "get")
	case lock.Is(heap.SemLock):
		return w.sharedLockWait(lock)
	case f.Is("threading", "wait") && f.Local("waiter").Addr == lock.Addr:
		return w.conditionWait()
	case f.Is("threading", "_wait_for_tstate_lock", "_shutdown"):
		return w.joinByLock(lock)
	case f.Is("importlib._bootstrap", "acquire") || f.Is("_frozen_importlib", "acquire"):
		if module := f.Local("self"); module.Attr("wakeup").Addr == lock.Addr {
			return w.importWait(module)
		}
	}
	return w.lockWait(lock)
}

// lockWait is the wait for a Lock.
func (w *waiter) lockWait(lock heap.Object) *mutexstate.Wait {
	claims, isMutex := w.holdersFor(&w.actor, lock)
	if !isMutex {
		return w.await(model.Semaphore, w.word, "", func(wait *mutexstate.Wait) {
			wait.Name = "Lock " + cmp.Or(w.nameOf(lock, w.frames), fmt.Sprintf("%#x", lock.Addr))
			w.awaitingSignal(wait)
		})
	}
	return w.await(model.Mutex, w.word, "", func(wait *mutexstate.Wait) {
		wait.Name, wait.Lax = w.lockName(lock, w.frames), true
		claims = slices.Clone(claims)
		for i, c := range claims {
			if c.loop.blocksLoop() { // the task can release it only when that thread resumes it
				claims[i].actor, wait.Fault = &c.loop.actor, model.HeldAcrossAwait
			}
		}
		if wait.Needs = needOf(claims); wait.Needs == nil {
			w.native.EndedByAnyone(wait)
		}
	})
}

func (w *waiter) importWait(moduleLock heap.Object) *mutexstate.Wait {
	return w.await(model.Mutex, w.word, "", func(wait *mutexstate.Wait) {
		wait.Name, wait.Fault = "the import lock of "+moduleLock.Attr("name").Str(), model.UnderImportLock
		w.ownedBy(wait, moduleLock.Attr("owner").Uint(), "the module lock's owner")
	})
}

// bufferWait recognises the wait for the lock of a buffered file: one that the frame has at hand, or the one that print uses.
func (w *waiter) bufferWait(operands []heap.Object) *mutexstate.Wait {
	stdout, stderr := w.interpreter.Sys("stdout"), w.interpreter.Sys("stderr")
	for _, file := range append([]heap.Object{stdout, stderr}, operands...) {
		buffer := file
		if file.Is("_io.TextIOWrapper") {
			buffer = file.Attr("buffer")
		}
		if owner, ok := buffer.BufferOwner(w.word); ok {
			return w.await(model.Stdio, w.word, "", func(wait *mutexstate.Wait) {
				wait.Name = cmp.Or(map[uint64]string{stdout.Addr: "sys.stdout", stderr.Addr: "sys.stderr"}[file.Addr], w.lockName(file, w.frames))
				w.ownedBy(wait, owner, "the buffer's owner")
			})
		}
	}
	return nil
}

// ownedBy completes the wait for a lock that records its holder's ident. One that has none is being handed over.
func (w *waiter) ownedBy(wait *mutexstate.Wait, ident uint64, field string) {
	if ident == 0 {
		return
	}
	source := fmt.Sprintf("%s = %#x", field, ident)
	tid, _ := w.DescriptorTID(ident)
	switch native := w.pass.ByInnerTID[tid]; {
	case tid > 0 && native != nil:
		wait.Needs = mutexstate.HeldBy(model.Holder{PID: w.PID, TID: native.TID, Source: source})
	case tid > 0 || w.Incomplete: // it has just started, or was not read
		wait.Needs = []model.Need{{Open: true}}
	case w.wasLeftInParent(ident):
		wait.Needs, wait.Fault = mutexstate.HeldBy(model.Holder{Gone: true, Name: "a thread of the parent process", Source: source}), model.HeldAcrossFork
	default:
		wait.Needs = mutexstate.HeldBy(model.Holder{Gone: true, Name: "a thread", Source: source})
	}
}

// wasLeftInParent reports whether an ident that is no thread's was one before a fork. It is an address at the top of that thread's stack.
func (w *waiter) wasLeftInParent(ident uint64) bool {
	stack := w.Mappings.At(ident)
	if !w.Forked || w.pass.Kernel == nil || stack == nil {
		return false
	}
	return slices.ContainsFunc(w.pass.Kernel.Threads(w.ParentPID), func(t snapshot.Task) bool { return stack.Start <= t.SP && t.SP < ident })
}

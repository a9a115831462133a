package library

import (
	"cmp"
	"slices"
	"time"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/mutexstate/infer"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// These decoders recognise the locks in disasm's table of libraries. They differ in what the waiter sleeps on.

// deepestWait is how many frames may lie between a system call and the function of a lock that made it.
const deepestWait = 10

// innermost returns the frames among which such a function may be.
func innermost(t *mutexstate.Target, thread *snapshot.Thread) []unwind.Frame {
	frames := t.Stack(thread).Frames
	frames = frames[:min(len(frames), deepestWait)]
	if i := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Signal }); i >= 0 {
		return frames[:i]
	}
	return frames
}

// OnFutex recognises those that call the kernel themselves.
func OnFutex(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Target.OriginOf(w.Thread.Regs.PC) != mutexstate.OtherCode {
		return nil
	}
	return knownLock(w, false)
}

// OnCondvar refines a decoder of condition variables. It recognises the locks that are made of one.
func OnCondvar(condvar mutexstate.Decoder) mutexstate.Decoder {
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		wait := condvar(w)
		if wait == nil {
			return nil
		}
		return cmp.Or(knownLock(w, false), wait)
	}
}

// BackingOff recognises a waiter that spins, yields or sleeps a little between tries.
func BackingOff(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Thread.Regs.PC == 0 || w.Thread.Call != nil && !pauses(w.Target, w.Thread) {
		return nil
	}
	if wait := knownLock(w, true); wait != nil {
		return wait
	}
	return inlinedSpinlock(w)
}

// inlinedSpinlock needs no row, and no name. It goes by the shape of the loop that the thread is in.
func inlinedSpinlock(w *mutexstate.Waiter) *mutexstate.Wait {
	frame := w.Target.LibcDepth(w.Frames())
	if frame == len(w.Frames()) {
		return nil
	}
	lock, ok := infer.RetriedBy(w.Target, w.Thread, frame)
	if first := w.Target.Read(lock, 1); !ok || first == nil || first[0] == 0 {
		return nil
	}
	w.Futex = mutexstate.Futex{Addr: lock} // not private, so that the mapping decides
	wait := w.Ownerless(model.Spinlock, lock, 0)
	wait.Restless = true
	return wait
}

// pauses reports whether a thread is in a yield or a short sleep.
func pauses(t *mutexstate.Target, thread *snapshot.Thread) bool {
	const longest = 50 * time.Millisecond
	if thread.Call == nil {
		return thread.Regs.PC != 0 && mutexstate.Contains(t.Space.Function(thread.Regs.PC), "sched_yield")
	}
	var span mutexstate.Block
	switch call := thread.Call; call.Name {
	case "sched_yield":
		return true
	case "nanosleep":
		span = t.Read(call.Args[0], 16)
	case "clock_nanosleep":
		span = t.Read(call.Args[2], 16)
	}
	return span != nil && span.U64(0) == 0 && span.U64(8) <= uint64(longest)
}

func knownLock(w *mutexstate.Waiter, backingOff bool) *mutexstate.Wait {
	frame := waitingFrame(w, backingOff)
	if frame < 0 {
		return nil
	}
	r := infer.RequestOf(w.Target, w.Thread, frame)
	if !r.Waits {
		return nil
	}
	wait := waitFor(w, r)
	if wait.Detail = r.Name; r.BacksOff {
		wait.Timed, wait.Restless = false, true
	}
	if wait.Kind == model.RWLock {
		const longestLock = 256
		wait.Mode, wait.MayBeHeldBack = mutexstate.ModeOf(!r.Reads), r.Reads
		if w.InFutex && w.Addr != r.Lock && w.Addr-r.Lock < longestLock && w.Target.OriginOf(w.Thread.Regs.PC) != mutexstate.OtherCode {
			wait.WritersNear = w.Addr
		}
	}
	return wait
}

// waitingFrame returns the outermost of the innermost frames whose name says that it may wait for a lock, or -1.
// Names are cheap beside the reading of code that follows.
func waitingFrame(w *mutexstate.Waiter, backingOff bool) int {
	found := -1
	for i, frame := range innermost(w.Target, w.Thread) {
		if use := disasm.LookupUse(w.Target.Space.Function(frame.Address())); (use.Waits || use.Beneath) && (use.BacksOff || !backingOff) {
			found = i
		}
	}
	return found
}

func waitFor(w *mutexstate.Waiter, r infer.Request) *mutexstate.Wait {
	kind := model.Mutex
	word, readable := snapshot.Uint32(w.Target.Memory, r.Lock&^3)
	if r.Shared || word&r.SharedBits != 0 {
		kind = model.RWLock
	} else if r.BacksOff {
		kind = model.Spinlock
	}
	if !readable {
		wait := w.Object(kind, cmp.Or(w.Addr, w.Target.StackPointer(w.Thread)), 0)
		wait.Name, wait.Address, wait.WantsRegisters = "an unidentified lock", 0, true
		return wait
	}
	if !w.InFutex {
		w.Futex = mutexstate.Futex{Addr: r.Lock} // not private, so that the mapping decides
	}
	return w.Ownerless(kind, r.Lock, 0)
}

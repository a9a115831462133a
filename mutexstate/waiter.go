package mutexstate

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// Waiter is a thread that is being decoded. Its methods tell about that one thread, and build its Wait.
type Waiter struct {
	Thread *snapshot.Thread
	// InFutex is set if it is in a futex wait, whose arguments are then in Futex.
	InFutex bool
	Futex

	// Target is the thread's process, with its memory, symbols and stacks.
	Target *Target
	// Kernel and Effort are those of the Pass.
	Kernel snapshot.Kernel
	Effort Effort

	pass *Pass
}

// Sibling returns another thread of the same process as a Waiter.
func (w *Waiter) Sibling(t *snapshot.Thread) *Waiter { return w.pass.Waiter(t) }

// ByInnerTID returns the thread that the process itself knows by a TID, or nil.
func (w *Waiter) ByInnerTID(tid int) *snapshot.Thread { return w.pass.ByInnerTID[tid] }

// suspended reports whether something outside keeps the thread from running. Its wait
// may then be over already, without the thread having had the chance to notice.
func (w *Waiter) suspended() bool {
	return w.Target.Dumped || w.Target.Frozen || w.Thread.State == snapshot.Stopped
}

// Frames returns the thread's stack, innermost first. The first call unwinds it.
func (w *Waiter) Frames() []unwind.Frame { return w.Target.Stack(w.Thread).Frames }

// CalledThrough reports whether one of the innermost functions has one of these in its name.
// A name is evidence, and its absence is not: stripping and tail calls remove names.
func (w *Waiter) CalledThrough(parts ...string) bool { return w.namedWithin(6, parts) }

// LibcCalls is CalledThrough for the function of libc that the program called, and those that it called.
func (w *Waiter) LibcCalls(parts ...string) bool {
	if w.Target.Libc().Static {
		return w.namedWithin(4, parts)
	}
	return w.namedWithin(w.Target.LibcDepth(w.Frames()), parts)
}

// ShowsLibcCall reports whether a public function of libc would be named on the stack if it were
// called. A static libc may be stripped, and on arm64 a leaf's caller can be lost without a stop.
func (w *Waiter) ShowsLibcCall() bool {
	frames := w.Frames()
	return !w.Target.Libc().Static && (len(frames) < 2 || !frames[1].Guessed || w.Target.InLibc(frames[1].Address()))
}

func (w *Waiter) namedWithin(depth int, parts []string) bool {
	for _, frame := range w.Frames()[:min(depth, len(w.Frames()))] {
		if frame.Signal {
			break
		}
		if Contains(w.Target.Space.Function(frame.Address()), parts...) {
			return true
		}
	}
	return false
}

// Contains reports whether a name has one of the parts in it.
func Contains(name string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// NearbyWords returns the callee-saved registers and the innermost words of the stack:
// where the arguments of the functions that are waiting survive.
func (w *Waiter) NearbyWords() []uint64 {
	sp := w.Target.StackPointer(w.Thread)
	return append(KnownRegisters(w.Thread.Regs, w.Target.Arch.CalleeSaved), w.Target.StackWords(w.Thread, sp, sp+512)...)
}

// OnOwnStack reports whether the futex word is among those innermost words.
func (w *Waiter) OnOwnStack() bool { return w.Addr-w.Target.StackPointer(w.Thread) < 512 }

// SharedMapping returns the mapping of the futex word if other processes can wake it, or nil.
func (w *Waiter) SharedMapping() *snapshot.Mapping {
	if m := w.Target.Mappings.At(w.Addr); m != nil && m.Shared && !w.Private() {
		return m
	}
	return nil
}

// Object returns a wait for an object in memory. It has no Needs yet, so it counts as able to end.
func (w *Waiter) Object(kind model.Kind, addr, size uint64) *Wait {
	key := model.Key{Kind: kind, PID: w.Target.PID, Address: model.Address(addr)}
	if m := w.SharedMapping(); m != nil && !w.Target.Dumped {
		key = model.Key{Kind: kind, Address: model.Address(addr - m.Start + m.Offset), Device: m.Device, Inode: m.Inode}
	}
	wait := NewWait(key, "")
	wait.Address, wait.Size, wait.Timed = model.Address(addr), size, w.Timed
	return wait
}

// Ownerless returns a wait for a lock that records no holder.
func (w *Waiter) Ownerless(kind model.Kind, addr, size uint64) *Wait {
	wait := w.Object(kind, addr, size)
	wait.Lax = true
	if w.pass.isDisowned(addr) {
		return w.EndedByAnyone(wait)
	}
	if wait.Needs = w.pass.recordedHolders(addr); wait.Needs != nil {
		return wait
	}
	wait.Ownerless = w.SharedMapping() == nil && !w.pass.sharesMemory() // a holder in another process cannot be inferred
	return w.EndedByAnyone(wait)
}

// Broken is the answer for a wait that is surely of some kind, but whose object at addr cannot be read or makes no sense.
func (w *Waiter) Broken(kind model.Kind, addr uint64) *Wait {
	wait := w.Object(kind, addr, 0)
	wait.Doubt = model.Note{Kind: model.UndecodableWait, Subject: string(kind)}
	return wait
}

package mutexstate

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// waiter is a thread that is being decoded.
type waiter struct {
	*Decoder
	thread *snapshot.Thread
	futex  // if it is in a futex wait
}

// suspended reports whether something outside keeps the thread from running. Its wait
// may then be over already, without the thread having had the chance to notice.
func (w *waiter) suspended() bool { return w.Dumped || w.Frozen || w.thread.State == snapshot.Stopped }

func (w *waiter) frames() []unwind.Frame { return w.Stack(w.thread).Frames }

// calledThrough reports whether one of the innermost functions has one of these in its name.
// A name is evidence, and its absence is not: stripping and tail calls remove names.
func (w *waiter) calledThrough(parts ...string) bool { return w.namedWithin(6, parts) }

// libcCalls is calledThrough for the function of libc that the program called, and those that it called.
func (w *waiter) libcCalls(parts ...string) bool {
	if w.libc().static {
		return w.namedWithin(4, parts)
	}
	return w.namedWithin(w.libcDepth(w.frames()), parts)
}

// showsLibcCall reports whether a public function of libc would be named on the stack if it were
// called. A static libc may be stripped, and on arm64 a leaf's caller can be lost without a stop.
func (w *waiter) showsLibcCall() bool {
	frames := w.frames()
	return !w.libc().static && (len(frames) < 2 || !frames[1].Guessed || w.inLibc(frames[1].Address()))
}

func (w *waiter) namedWithin(depth int, parts []string) bool {
	for _, frame := range w.frames()[:min(depth, len(w.frames()))] {
		if frame.Signal {
			break
		}
		if contains(w.Space.Function(frame.Address()), parts...) {
			return true
		}
	}
	return false
}

func contains(name string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// nearbyWords returns the callee-saved registers and the innermost words of the stack:
// where the arguments of the functions that are waiting survive.
func (w *waiter) nearbyWords() []uint64 {
	sp := w.stackPointer(w.thread)
	return append(knownRegisters(w.thread.Regs, w.Arch.CalleeSaved), w.stackWords(w.thread, sp, sp+512)...)
}

// onOwnStack reports whether the futex word is among those innermost words.
func (w *waiter) onOwnStack() bool { return w.addr-w.stackPointer(w.thread) < 512 }

// sharedMapping returns the mapping of the futex word if other processes can wake it, or nil.
func (w *waiter) sharedMapping() *snapshot.Mapping {
	if m := w.Mappings.At(w.addr); m != nil && m.Shared && !w.private() {
		return m
	}
	return nil
}

// object returns a wait for an object in memory. Nothing is yet known against its ending.
func (w *waiter) object(kind model.Kind, addr, size uint64) *Wait {
	key := model.Key{Kind: kind, PID: w.PID, Address: model.Address(addr)}
	if m := w.sharedMapping(); m != nil && !w.Dumped {
		key = model.Key{Kind: kind, Address: model.Address(addr - m.Start + m.Offset), Device: m.Device, Inode: m.Inode}
	}
	wait := newWait(key, "")
	wait.Address, wait.Size, wait.Timed = model.Address(addr), size, w.timed
	return wait
}

// ownerless returns a wait for a lock that records no holder.
func (w *waiter) ownerless(kind model.Kind, addr, size uint64) *Wait {
	wait := w.object(kind, addr, size)
	wait.Lax = true
	if w.isDisowned(addr) {
		return w.endedByAnyone(wait)
	}
	if wait.Needs = w.recall(addr); wait.Needs != nil {
		return wait
	}
	wait.Ownerless = w.sharedMapping() == nil && !w.sharesMemory() // a holder in another process cannot be inferred
	return w.endedByAnyone(wait)
}

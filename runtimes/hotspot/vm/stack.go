package vm

import (
	"encoding/binary"

	"lockspy/snapshot"
)

const mostFrames = 8192

// Position is a frame's place in the code and on the stack.
type Position struct{ PC, SP, FP uint64 }

// Stack is the Java frames of a thread, innermost first.
type Stack struct {
	Frames []Frame
	// Whole is set if they reach the thread's start.
	Whole bool

	words
	extent span
	// positions are those of the Frames.
	positions []Position
}

// words reads a stack, from a copy as far as there is one.
type words struct {
	vm     *VM
	start  uint64
	copied []byte
}

func (w words) at(addr uint64) uint64 {
	if offset := addr - w.start; offset < uint64(len(w.copied)) && offset+8 <= uint64(len(w.copied)) {
		return binary.LittleEndian.Uint64(w.copied[offset:])
	}
	return w.vm.word(addr)
}

// The slots of an interpreted frame, in bytes below its frame pointer.
const senderSPSlot, methodSlot = 8, 24

func (vm *VM) bytecodeSlot() uint64 {
	switch {
	case vm.Release == 8:
		return 56
	case vm.arch == snapshot.ARM64:
		return 72
	default:
		return 64
	}
}

func anchorOf(field func(name string) uint64) Position {
	return Position{field("JavaFrameAnchor::_last_Java_pc"), field("JavaFrameAnchor::_last_Java_sp"), field("JavaFrameAnchor::_last_Java_fp")}
}

// withPC completes an anchor, which may leave its address to the call that the frame made.
func (w words) withPC(anchor Position) Position {
	if anchor.PC == 0 && anchor.SP != 0 {
		anchor.PC = w.at(anchor.SP - 8)
	}
	return anchor
}

// Walk returns the frames of a thread, from where the JVM has noted that it left Java.
func (t *Thread) Walk(seen *snapshot.Thread) Stack {
	s := t.newStack(seen)
	s.walk(t, s.withPC(t.anchor))
	return s
}

// LeftJavaAt reports whether the JVM's note agrees with a stack pointer, but for the few words of a call.
func (t *Thread) LeftJavaAt(sp uint64) bool {
	const slack = 32
	return t.anchor.SP-sp+slack <= 2*slack
}

// WalkFrom is Walk from a place in generated code, which may have been interrupted anywhere.
func (t *Thread) WalkFrom(seen *snapshot.Thread, at Position) Stack {
	// In a stub, or while a frame is built or taken down, the return address is a few words up or beside the frame pointer.
	const mostWords = 16
	first := t.newStack(seen)
	starts := []Position{at, {first.at(at.FP + 8), at.FP + 16, first.at(at.FP)}}
	for sp := at.SP; sp < at.SP+8*mostWords; sp += 8 {
		starts = append(starts, Position{first.at(sp), sp + 8, at.FP}, Position{first.at(sp), sp + 8, first.at(sp - 8)})
	}
	for _, start := range starts {
		if s := t.newStack(seen); t.vm.IsGenerated(start.PC) {
			if s.walk(t, start); s.Whole {
				return s
			}
		}
	}
	return first
}

func (t *Thread) newStack(seen *snapshot.Thread) Stack {
	sp, _ := seen.Regs.Get(t.vm.arch.SP)
	return Stack{words: words{t.vm, sp, seen.Stack}, Frames: make([]Frame, 0, 16), positions: make([]Position, 0, 16)}
}

func (s *Stack) walk(t *Thread, at Position) {
	vm := s.vm
	s.extent = span{at.SP, at.SP}
	for steps := 0; steps < mostFrames && at.SP >= s.extent.end && t.stack.has(at.SP); steps++ {
		s.extent.end = at.SP
		if at.PC == vm.code.callStubReturnAddress { // the JVM or native code called Java here
			wrapper := s.at(at.FP + 8*vm.constants["frame::entry_frame_call_wrapper_offset"])
			if !t.stack.has(wrapper) {
				return
			}
			at = s.withPC(anchorOf(func(name string) uint64 {
				return s.at(wrapper + vm.fields["JavaCallWrapper::_anchor"] + vm.fields[name])
			}))
			s.Whole = at.SP == 0
			continue
		}
		caller, ok := s.step(at, false)
		if last := len(s.Frames) - 1; !t.Mounted.IsNull() && last >= 0 && s.Frames[last].Name == "enterSpecial" {
			s.Frames, s.Whole = s.Frames[:last], true // the rest is the carrier's own
			return
		}
		if !ok {
			// A virtual thread's frames come back from the heap a few at a time. Beneath them is a stub that fetches more.
			if !t.Mounted.IsNull() && len(s.Frames) > 0 && vm.siteAt(at.PC) != nil {
				s.walkChunks(t.Mounted)
			}
			return
		}
		at = caller
	}
}

// step adds the Java frames at a position, and returns the caller's. Frames in the heap point to one another by offsets.
func (s *Stack) step(at Position, inHeap bool) (caller Position, ok bool) {
	vm := s.vm
	var link uint64 // where the caller's frame pointer is, with the return address above it
	if vm.code.interpreter.has(at.PC) {
		m := vm.method(s.at(at.FP - methodSlot))
		if m == nil || at.FP < at.SP {
			return caller, false
		}
		index := s.at(at.FP-vm.bytecodeSlot()) - m.bytecode
		if index >= m.size {
			index = 0
		}
		s.Frames = append(s.Frames, Frame{Method: m, Index: int(index)})
		if link, caller.SP = at.FP, s.at(at.FP-senderSPSlot); inHeap {
			caller.SP = at.FP + 8*caller.SP
		}
	} else {
		site := vm.siteAt(at.PC)
		if site != nil && site.deoptimised {
			site = vm.siteAt(s.at(at.SP + site.originalPC))
		}
		if site == nil || site.frameSize == 0 {
			return caller, false
		}
		s.Frames = append(s.Frames, site.frames...)
		caller.SP = at.SP + site.frameSize
		link = caller.SP - 16
	}
	for len(s.positions) < len(s.Frames) {
		s.positions = append(s.positions, at)
	}
	if caller.PC, caller.FP = s.at(link+8), s.at(link); inHeap {
		caller.FP = link + 8*caller.FP
	}
	return caller, true
}

// WalkVirtual replaces the frames with those that a virtual thread has in the heap, which are all of them unless it is mounted.
func (s *Stack) WalkVirtual(thread Object) {
	*s = Stack{words: words{vm: thread.Class.vm}, Frames: s.Frames[:0], positions: s.positions[:0]}
	s.walkChunks(thread)
}

// continuationOf returns a virtual thread's own continuation. Thread has a field of the same name.
func continuationOf(thread Object) Object { return thread.Get(thread.Class.declares("cont", false)) }

// framesOf returns where the frames of a StackChunk lie.
func framesOf(chunk Object) span {
	bottom := chunk.Int("bottom")
	if !chunk.Has("bottom") {
		bottom = chunk.Int("size") - chunk.Int("argsize")
	}
	return span{startOf(chunk) + 8*uint64(chunk.Int("sp")), startOf(chunk) + 8*uint64(bottom)}
}

func startOf(chunk Object) uint64 { return chunk.Addr + uint64(chunk.Class.layout)&^7 }

func (s *Stack) walkChunks(thread Object) {
	steps := 0
	for chunk := continuationOf(thread).Ref("tail"); !chunk.IsNull() && steps < mostFrames; chunk, steps = chunk.Ref("parent"), steps+1 {
		frames := framesOf(chunk)
		if s.extent.start == s.extent.end {
			s.extent = frames
		}
		at := Position{s.at(frames.start - 8), frames.start, frames.start - 16 + 8*s.at(frames.start-16)}
		for ok := true; ok && frames.has(at.SP) && at.SP+16 < frames.end && steps < mostFrames; steps++ {
			// The last frame's return address is left over, so only its locals show that an interpreted frame is the last.
			last := s.vm.code.interpreter.has(at.PC) && at.FP+8*(s.at(at.FP-s.vm.bytecodeSlot()+8)+1) >= frames.end
			if at, ok = s.step(at, true); last {
				break
			}
		}
	}
	s.Whole = len(s.Frames) > 0 && s.Frames[len(s.Frames)-1].Name == "enter"
}

// Objects returns what the innermost words of the stack seem to refer to. Some may be left over, or no references at all.
func (s *Stack) Objects() (objects []Object) {
	const mostWords = 512
	vm := s.vm
	if vm == nil {
		return nil
	}
	region := vm.u64(0, "Universe::_collectedHeap") + vm.fields["CollectedHeap::_reserved"]
	heap := span{vm.word(region), vm.word(region) + 8*vm.word(region+8)}
	inHeap := heap.has
	if z := vm.heap.z; z != nil {
		inHeap = z.has
	}
	for addr := s.extent.start; addr < min(s.extent.end, s.extent.start+8*mostWords); addr += 8 {
		for _, addr := range vm.meanings(s.at(addr)) {
			if inHeap(addr) {
				if o := vm.object(addr); !o.IsNull() {
					objects = append(objects, o)
				}
			}
		}
	}
	return objects
}

// meanings returns the addresses that a word on a stack may stand for.
func (vm *VM) meanings(word uint64) [3]uint64 {
	switch h := &vm.heap; {
	case h.narrow:
		return [...]uint64{word, h.base + uint64(uint32(word))<<h.shift, h.base + word>>32<<h.shift}
	case h.z == nil:
		return [3]uint64{word}
	case h.z.generational && h.z.has(word):
		return h.z.candidates(word)
	default:
		return [3]uint64{h.z.address(word)}
	}
}

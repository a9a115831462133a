package unwind

import (
	"math"
	"slices"

	"lockspy/disasm"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

const (
	// maxSearch is how far above a frame its return address is looked for.
	maxSearch = 256 << 10
	// maxEffort bounds the words and trial steps of all the searches of one walk.
	maxEffort = 1 << 18
	// convincing is how many steps without a guess are as good as reaching the thread's start.
	convincing = 64
)

// guess moves the cursor to a likely caller, after a step that failed for a reason.
func (w *walker) guess(reason outcome) outcome {
	_, hasFP := w.regs.Get(w.arch.FP)
	w.lackedRegister = w.lackedRegister || reason == lacksRegister || reason == noRules && !hasFP
	caller, ok := w.followFramePointer()
	result := stepped
	if !ok {
		caller, result = w.search(reason)
	}
	if result == stepped {
		w.cursor, w.guessed = caller, true
	}
	return result
}

// followFramePointer serves generated code, which has no tables and often keeps a chain of frames.
func (w *walker) followFramePointer() (cursor, bool) {
	fp, ok := w.regs.Get(w.arch.FP)
	if s := w.site; !ok || s.module != nil || !s.isCode || fp%8 != 0 || fp-w.sp(&w.cursor) > maxSearch {
		return cursor{}, false
	}
	caller, ok := w.callerAt(fp + 8)
	// An interpreter may push its return addresses itself.
	return caller, ok && (caller.site.module == nil || w.isReturn(caller.site))
}

// search looks up the stack for the current frame's return address. Stacks are full of
// stale ones, so it takes the first whose call can have led here and from which the walk
// goes on to the thread's start. Failing that it takes the first that leads anywhere.
func (w *walker) search(reason outcome) (best cursor, result outcome) {
	sp := w.sp(&w.cursor)
	stack := w.process.Mappings.At(sp)
	if stack == nil {
		return best, unreadable
	}
	inLeaf := reason == lacksRegister && w.lacksLinkRegister()
	result = reason
	for slot, top := (sp+7)&^7, min(stack.End, w.nextStackAbove(sp)); slot < top; slot += 8 {
		w.effort++
		_, readable := w.memory.word(slot)
		if !readable && top < stack.End && !w.process.Dumped {
			break // at the next stack's guard
		}
		if !readable || slot-sp > maxSearch || w.effort > maxEffort {
			return best, result
		}
		caller, ok := w.callerAt(slot)
		if !ok || !w.isReturn(caller.site) {
			continue
		}
		if fp, ok := w.regs.Get(w.arch.FP); ok && reason == noRules && slot == fp+8 && result != stepped {
			return caller, stepped // the code keeps a chain of frames, as V8's built-ins do
		}
		target, _ := caller.site.call()
		reach := w.reach(target, w.site)
		if inLeaf {
			if between, ok := w.callerOfLeaf(target, caller.site); ok {
				return between, stepped
			}
			reach = disasm.Maybe // it is the call of the leaf's caller, whose frame is lost
		}
		if reach == disasm.Never {
			continue
		}
		switch trial := w.try(caller); {
		case trial == corrupt || trial == unreadable:
		case trial == atStart || trial == endless || reach == disasm.Surely:
			return caller, stepped
		case result != stepped:
			best, result = caller, stepped
		}
	}
	if result == noRules && w.site.module != nil {
		return best, atStart // nothing up to the top of the stack can have called it
	}
	return best, result
}

// nextStackAbove returns the lowest stack pointer above sp. From glibc 2.42 many stacks can share a mapping.
func (u *Unwinder) nextStackAbove(sp uint64) uint64 {
	pointers := u.stackPointers()
	if i, _ := slices.BinarySearch(pointers, sp+1); i < len(pointers) {
		return pointers[i]
	}
	return math.MaxUint64
}

func (u *Unwinder) findStackPointers() (pointers []uint64) {
	for _, t := range u.process.Threads {
		if sp, ok := t.Regs.Get(u.arch.SP); ok {
			pointers = append(pointers, sp)
		}
	}
	slices.Sort(pointers)
	return pointers
}

// callerAt returns the caller's frame, supposing that slot holds the return address.
func (w *walker) callerAt(slot uint64) (cursor, bool) {
	pc, _ := w.memory.word(slot)
	if pc &= w.addressMask; !w.mayBeCode(pc) {
		return cursor{}, false
	}
	caller := w.cursorAt(pc, slot+8)
	s, row := w.site, caller.site.row
	fp, _ := w.memory.word(slot - 8)
	// On x86-64 the word below is a frame pointer only if this function keeps one.
	if w.arch == snapshot.ARM64 || s.row == nil || w.usesFramePointer(s.row) {
		const largestFrame = 1 << 30
		if fp > slot && fp-slot < largestFrame {
			caller.regs.Set(w.arch.FP, fp)
		}
	}
	// On arm64 the return address may lie anywhere in the frame. The caller's frame
	// pointer points at where it saved the one before, and that places its stack pointer.
	if w.arch == snapshot.ARM64 && row != nil && row.CFA.Kind == cfi.IsRegister && row.CFA.Register == w.arch.SP {
		if offset, ok := row.SavedAt(w.arch.FP); ok && fp-uint64(offset+row.CFA.Offset) > slot {
			caller.regs.Set(w.arch.SP, fp-uint64(offset+row.CFA.Offset))
		}
	}
	return caller, caller.site.isCode
}

func (w *walker) cursorAt(pc, sp uint64) cursor {
	c := cursor{site: w.siteAt(pc, false)}
	c.regs.PC = pc
	c.regs.Set(w.arch.SP, sp)
	return c
}

// try walks on from c without guessing, and returns how that ends.
func (w *walker) try(c cursor) outcome {
	for range convincing {
		w.effort++
		if result := w.step(&c); result != stepped {
			return result
		}
	}
	return atStart
}

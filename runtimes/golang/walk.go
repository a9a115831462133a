package golang

import (
	"encoding/binary"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
	"lockspy/snapshot"
)

// site is an instruction at which frames stand. For a call that has yet to return, pc is its last byte.
type site struct {
	*image.Func
	pc uint64
	// size is how far the stack pointer is below where it was on entry.
	size uint64
	// isLast is set if it has no caller, and interrupts if its caller did not call it.
	isLast, interrupts bool
}

// siteAt returns nil if pc is not in Go's code.
func (r *runtime) siteAt(pc uint64) *site {
	s, known := r.sites[pc]
	if known {
		return s
	}
	if f := r.image.FuncAt(pc); f != nil {
		if size := f.FrameSize(pc); size >= 0 {
			s = &site{Func: f, pc: pc, size: uint64(size)}
			s.isLast = f.IsOutermost() || f.Name == "runtime.mcall" || f.Name == "runtime.morestack"
			s.interrupts = f.Name == "runtime.asyncPreempt" || f.Name == "runtime.sigpanic"
		}
	}
	r.sites[pc] = s
	return s
}

// frame is a site with its stack pointer, less that of the innermost frame.
type frame struct {
	*site
	offset uint64
}

// start is where a goroutine stands.
type start struct {
	pc, sp, link uint64
	stack        image.Range
	// thread, if set, is running it, and has the registers.
	thread            *snapshot.Thread
	function, creator uint64
}

// walker steps through stacks by the table of frame sizes. It keeps its buffers from one to the next.
type walker struct {
	*runtime
	// ownSites and ownTraces cache the runtime's, which need a lock.
	ownSites  map[uint64]*site
	ownTraces map[string]*trace
	frames    []frame
	key       []byte
	window    []byte
	at        uint64 // of window
	buffer    []byte
	// span is where the last stack was. hasSpan is set if the window is all of that.
	span    uint64
	hasSpan bool
	inSpan  int // stacks in a row
}

func newWalker(r *runtime) walker {
	return walker{runtime: r, ownSites: map[uint64]*site{}, ownTraces: map[string]*trace{}}
}

func (w *walker) siteAt(pc uint64) *site {
	s, known := w.ownSites[pc]
	if !known {
		w.sharing.Lock()
		defer w.sharing.Unlock()
		s = w.runtime.siteAt(pc)
		w.ownSites[pc] = s
	}
	return s
}

// spanSize is that of the blocks from which the runtime cuts small stacks.
const spanSize = 32 << 10

// readAhead reads a whole span when the next stacks are likely to be in it too: at the
// second small stack in a row that is, or at the first if the span before had many.
func (w *walker) readAhead(from start) {
	const smallStack, many = 4 << 10, 4
	span := from.sp &^ (spanSize - 1)
	isSmall := from.stack.End-from.stack.Start <= smallStack && from.thread == nil
	isLikely := isSmall && (span == w.span || w.inSpan >= many)
	if span != w.span || !isSmall {
		w.span, w.window, w.hasSpan, w.inSpan = span, nil, false, 0
	}
	if w.inSpan++; isLikely && !w.hasSpan {
		w.fill(span, spanSize)
		w.hasSpan = true
	}
}

func (w *walker) fill(addr, size uint64) {
	if w.buffer == nil {
		w.buffer = make([]byte, spanSize)
	}
	w.at, w.window = addr, w.buffer[:w.Memory.Read(w.buffer[:size], addr)]
}

// word returns a word of a stack that ends at end, or 0.
func (w *walker) word(addr, end uint64) uint64 {
	if addr >= end {
		return 0
	}
	if addr < w.at || addr-w.at+8 > uint64(len(w.window)) {
		if w.fill(addr, min(end-addr, spanSize)); len(w.window) < 8 {
			return 0
		}
	}
	return binary.LittleEndian.Uint64(w.window[addr-w.at:])
}

// walk returns a goroutine's stack pointer and its frames.
func (w *walker) walk(from start) (sp uint64, t *trace) {
	w.frames = w.frames[:0]
	w.readAhead(from)
	pc := from.pc
	if from.thread != nil {
		pc, from.sp = from.thread.Regs.PC, w.StackPointer(from.thread)
		from.link, _ = from.thread.Regs.Get(disasm.LinkRegister)
		w.at, w.window = from.sp, from.thread.Stack
	} else if pc != from.function { // else it has yet to start
		pc--
	}
	isWhole := from.stack.Has(from.sp) && w.step(pc, from)
	if first := w.siteAt(from.function); !isWhole && len(w.frames) < deepest {
		// The stack changed while it was read, so only the function that it was started with is sure.
		if w.frames = w.frames[:0]; first != nil {
			w.frames = append(w.frames, frame{site: first})
		}
	}
	w.key = binary.LittleEndian.AppendUint64(w.key[:0], from.creator)
	for _, f := range w.frames {
		w.key = binary.LittleEndian.AppendUint64(w.key, f.pc)
	}
	if t = w.ownTraces[string(w.key)]; t == nil {
		w.sharing.Lock()
		defer w.sharing.Unlock()
		key := string(w.key)
		if t = w.traces[key]; t == nil {
			t = w.newTrace(key, w.frames, from.creator, isWhole || len(w.frames) == deepest)
		}
		w.traces[key], w.ownTraces[key] = t, t
	}
	return from.sp, t
}

const deepest = 20_000

// step collects frames, and reports whether they lead to the start of the goroutine.
func (w *walker) step(pc uint64, from start) bool {
	for sp, link := from.sp, from.link; len(w.frames) < deepest; {
		s := w.siteAt(pc)
		if s == nil {
			return false
		}
		if w.frames = append(w.frames, frame{s, sp - from.sp}); s.isLast {
			return true
		}
		switch {
		case w.Arch == snapshot.AMD64:
			pc, sp = w.word(sp+s.size, from.stack.End), sp+s.size+8
		case s.size == 0:
			pc, link = link, 0
		default:
			pc, link, sp = w.word(sp, from.stack.End), 0, sp+s.size
		}
		if !s.interrupts {
			pc--
		} else if w.Arch == snapshot.ARM64 { // the signal handler has saved the link register in a frame of its own
			link, sp = w.word(sp, from.stack.End), sp+16
		}
	}
	return false
}

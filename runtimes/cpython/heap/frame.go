package heap

import "slices"

// Frame is a call of Python code, on a thread or suspended in a generator or coroutine.
type Frame struct {
	Code *Code
	Addr uint64
	// Position is that of the instruction that it is at.
	Position int
	// IsEntry is set if native code called it, so that it is the outermost of one run of the evaluation loop.
	IsEntry bool
}

// mostBlocks is the deepest that the compiler lets statements nest.
const mostFrames, mostBlocks = 4096, 40

// frames returns the frame at addr and its callers.
func (h *Heap) frames(addr uint64) (frames []Frame) {
	const ownedByCStack = 3
	for steps := 0; addr != 0 && steps < mostFrames; steps, addr = steps+1, h.word(addr+h.Layout.frame.caller) {
		kind := h.u8(addr + h.Layout.frame.kind)
		if h.Minor >= 12 && kind >= ownedByCStack {
			if len(frames) > 0 {
				frames[len(frames)-1].IsEntry = true
			}
			continue
		}
		f := h.frame(addr)
		if f.Code == nil {
			break
		}
		// From 3.13 a frame of the interpreter's own, without a module, stands behind a call of __init__.
		if f.IsEntry = h.Minor < 11 || h.Minor == 11 && kind != 0; h.Minor < 13 || f.Code.File != "__init__" {
			frames = append(frames, f)
		}
	}
	return frames
}

// frame returns the frame at addr. It has no Code if there is none.
func (h *Heap) frame(addr uint64) Frame {
	at := &h.Layout.frame
	f := Frame{Addr: addr, Code: h.code(h.reference(addr+at.code).Addr, h.word(addr+at.globals))}
	switch {
	case f.Code == nil:
	case h.Minor == 9:
		f.Position = int(int32(h.u32(addr+at.position))) / 2
	case h.Minor == 10:
		f.Position = int(int32(h.u32(addr + at.position)))
	default:
		start := f.Code.body() + h.Layout.code.bytecode
		if h.freeThreaded && h.Minor >= 14 { // each thread has a copy of the bytecode
			start = h.word(h.word(start-8) + 8 + 8*uint64(h.u32(addr+at.top+8)))
		}
		f.Position = int(int64(h.word(addr+at.position)-start) / 2)
	}
	return f
}

// reference returns the object that a slot of a frame refers to. From 3.14 its low bits are a tag.
func (h *Heap) reference(slot uint64) Object {
	const taggedInteger = 3
	if word := h.word(slot); word&3 != taggedInteger {
		return h.At(word &^ 3)
	}
	return h.At(0)
}

// Line returns the source line that the frame is at.
func (f Frame) Line() int { return f.Code.line(f.Position) }

// Is reports whether the frame is of one of some functions of a module.
func (f Frame) Is(module string, functions ...string) bool {
	return f.Code != nil && f.Code.Module == module && slices.Contains(functions, f.Code.Name)
}

// Globals returns the dict of the frame's module.
func (f Frame) Globals() Object {
	h := f.Code.h
	return h.At(h.word(f.Addr + h.Layout.frame.globals))
}

// Local returns the value of a variable.
func (f Frame) Local(name string) Object {
	// Before 3.11 an argument that is captured has a second slot, and only that one is used.
	for slot, local := range slices.Backward(f.Code.localNames()) {
		if local == name {
			return f.local(slot)
		}
	}
	return f.Code.null()
}

func (f Frame) local(slot int) Object {
	value := f.slot(slot)
	if value.Is("cell") {
		return value.Referent()
	}
	return value
}

func (f Frame) slot(i int) Object {
	h := f.Code.h
	return h.reference(f.Addr + h.Layout.frame.locals + 8*uint64(i))
}

func (f Frame) operand(depth int) Object { return f.slot(len(f.Code.localNames()) + depth) }

// Operands returns all of the frame's stack of values. Those above its top are stale, and may have been freed.
func (f Frame) Operands() []Object {
	const most = 256
	operands := make([]Object, min(f.Code.h.u32(f.Code.body()+f.Code.h.Layout.code.stackSize), most))
	for i := range operands {
		operands[i] = f.operand(i)
	}
	return operands
}

// IsEntering reports whether the frame is at the start of a with statement, in its call of __enter__.
func (f Frame) IsEntering() bool {
	ops := &f.Code.h.opcodes
	if ops.loadSpecial != 0 {
		return f.Code.opcode(f.Position-1) == ops.loadSpecial
	}
	return f.Code.opcode(f.Position) == ops.beforeWith
}

// Entered returns the context managers of the with statements whose bodies the frame is in. Each has its __exit__ on the stack,
// but so has one that is being entered, and a stale slot. Those that count are just below the depth of a handler that calls one.
func (f Frame) Entered() (managers []Object) {
	const blockSize, setupFinally = 12, 122
	c, h := f.Code, f.Code.h
	if h.Minor < 11 {
		blocks := f.Addr + h.Layout.frame.blocks
		for i := range uint64(min(h.u32(blocks), mostBlocks)) {
			block := blocks + 8 + i*blockSize
			target := int(h.u32(block + 4))
			if h.Minor == 9 {
				target /= 2
			}
			if h.u32(block) == setupFinally && c.opcode(target) == h.opcodes.withExceptStart {
				managers = append(managers, f.operand(int(h.u32(block+8))-1).Self())
			}
		}
		return managers
	}
	for _, with := range c.withsAround(f.Position) {
		switch exit := f.operand(with.depth - 1); {
		case h.Minor < 14:
			managers = append(managers, exit.Self())
		case exit.Addr != 0: // the method, and then its self unless it is bound
			managers = append(managers, exit)
		default:
			managers = append(managers, f.operand(with.depth-2).Self())
		}
	}
	return managers
}

// Suspended returns the frames of a generator or coroutine and of those that it awaits, innermost first.
// Of one that is running it returns only its own frame.
func (o Object) Suspended() (frames []Frame, isRunning bool) {
	h := o.h
	for len(frames) < mostFrames {
		if o.Is("coroutine_wrapper", "async_generator_asend", "async_generator_athrow") {
			o = o.field(0)
		}
		if !o.Is("coroutine", "generator", "async_generator") {
			break
		}
		f, state := o.generatorFrame()
		if f.Code == nil || state > 0 {
			break
		}
		if frames = append(frames, f); state == 0 {
			isRunning = len(frames) == 1
			break
		}
		switch top := f.Addr + h.Layout.frame.top; {
		case h.Minor == 10:
			o = f.operand(int(int32(h.u32(top))) - 1)
		case h.Minor == 9 || h.Minor >= 14:
			o = h.reference(h.word(top) - 8)
		default:
			o = f.slot(int(int32(h.u32(top))) - 1)
		}
	}
	slices.Reverse(frames)
	return frames, isRunning
}

// generatorFrame returns a generator's frame, with a state that is negative while it is suspended, 0 while it runs, and then positive.
func (o Object) generatorFrame() (f Frame, state int8) {
	h := o.h
	switch addr := o.word(0); h.Minor {
	case 9:
		const executing = 116
		return h.frame(addr), int8(h.u8(addr+executing)) - 1
	case 10:
		const frameState = 108
		return h.frame(addr), int8(h.u8(addr + frameState))
	default:
		addr = o.body() + h.Layout.frame.inGenerator
		return h.frame(addr), int8(h.u8(addr - 5))
	}
}

package heap

import (
	"slices"
	"strings"

	"lockspy/internal/list"
)

// Code is a code object. Positions in it count units of two bytes.
type Code struct {
	Object
	// Name is bare, and QualifiedName has the class too from 3.11.
	Name, QualifiedName, File string
	// Module is the __name__ of the module that it was first seen to run in.
	Module string
	// InLibrary is set if it is part of the standard library.
	InLibrary bool

	globals       uint64
	locals, names []string
	lines         map[int]int // by position
	withs         map[int][]withHandler
	paths         []Path
	hasPaths      bool
}

// code returns the code object at addr, or nil if there is none.
func (h *Heap) code(addr, globals uint64) *Code {
	c, known := h.codes[addr]
	if o := h.At(addr); !known && o.Is("code") {
		at := &h.Layout.code
		c = &Code{
			Object: o, Name: o.field(at.name).Str(), QualifiedName: o.field(at.qualifiedName).Str(), File: o.field(at.file).Str(),
			Module: h.At(globals).Get("__name__").Str(), globals: globals, lines: map[int]int{}, withs: map[int][]withHandler{},
		}
		c.InLibrary, h.codes[addr] = isInLibrary(c.File), c
	}
	return c
}

func isInLibrary(file string) bool {
	_, rest, found := strings.Cut(strings.Replace(file, "/lib64/", "/lib/", 1), "/lib/python3")
	return found && !strings.Contains(rest, "-packages/") || strings.HasPrefix(file, "<frozen ")
}

// Mentions reports whether the code uses a global or an attribute of this name.
func (c *Code) Mentions(name string) bool { return slices.Contains(c.globalNames(), name) }

func (c *Code) globalNames() []string {
	if c.names == nil {
		c.names = list.Map(c.field(c.h.Layout.code.names).Items(), Object.Str)
	}
	return c.names
}

// constants returns the code's tuple of those, which lies just before its names.
func (c *Code) constants() Object { return c.field(c.h.Layout.code.names - 8) }

// localNames returns the names of a frame's variables, cells included.
func (c *Code) localNames() []string {
	if c.locals == nil {
		names := c.field(c.h.Layout.code.locals).Items()
		if c.h.Minor < 11 {
			const freeNames, cellNames = 64, 72
			names = slices.Concat(names, c.field(cellNames).Items(), c.field(freeNames).Items())
		}
		c.locals = list.Map(names, Object.Str)
	}
	return c.locals
}

func (c *Code) bytecode() []byte {
	if c.h.Minor < 11 {
		return c.field(c.h.Layout.code.bytecode).data()
	}
	return c.h.bytes(c.body()+c.h.Layout.code.bytecode, 2*c.word(0))
}

// opcode returns the operation at a position, or 0.
func (c *Code) opcode(position int) byte {
	if c.h.Minor < 11 {
		return c.h.u8(c.field(c.h.Layout.code.bytecode).body() + 16 + 2*uint64(position))
	}
	return c.h.u8(c.body() + c.h.Layout.code.bytecode + 2*uint64(position))
}

// withHandler is the position at which a with statement handles an exception, and the depth of the stack there.
type withHandler struct{ position, depth int }

// Encloses reports whether a path lies in the body of a with statement on another.
func (c *Code) Encloses(manager, inner Path) bool {
	if inner.start < manager.end {
		return false
	}
	if c.h.Minor >= 11 {
		return slices.ContainsFunc(c.withsAround(inner.start), func(w withHandler) bool { return c.line(w.position) == manager.Line })
	}
	// The instruction that starts the body has its length. An async with awaits first.
	const setupWith, setupAsyncWith, awaiting = 143, 154, 4
	length, body, ok := c.h.opcodes.decode(c.bytecode(), manager.end, []form{{first: setupWith, last: setupWith}})
	if !ok {
		length, body, ok = c.h.opcodes.decode(c.bytecode(), manager.end+awaiting, []form{{first: setupAsyncWith, last: setupAsyncWith}})
	}
	if c.h.Minor == 9 {
		length /= 2
	}
	return ok && inner.start < body+length
}

// withsAround returns the handlers of the with statements around a position. It is for 3.11 and later.
func (c *Code) withsAround(position int) []withHandler {
	withs, known := c.withs[position]
	if !known {
		// A handler lies in the range of another that cleans up after it, and that in the range of the next statement out.
		target, depth, ok := c.handler(position)
		for steps := 0; ok && steps < 2*mostBlocks; steps++ {
			if c.opcode(target+1) == c.h.opcodes.withExceptStart {
				withs = append(withs, withHandler{target, depth})
			}
			target, depth, ok = c.handler(target)
		}
		c.withs[position] = withs
	}
	return withs
}

// handler returns where an exception at a position is handled, and the depth of the stack there.
func (c *Code) handler(position int) (target, depth int, ok bool) {
	const exceptionTable = 24
	table := c.field(exceptionTable).data()
	c.h.reads += len(table) / 8
	next := func() (value int) {
		for more := true; more && len(table) > 0; table = table[1:] {
			value, more = value<<6|int(table[0]&63), table[0]&64 != 0
		}
		return value
	}
	for len(table) > 0 {
		start, length, target, depth := next(), next(), next(), next()>>1
		if start <= position && position < start+length {
			return target, depth, true
		}
	}
	return 0, 0, false
}

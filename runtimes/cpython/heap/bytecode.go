package heap

import (
	"slices"
	"strings"
)

// opcodes are the few operations that matter here. From 3.11 the interpreter replaces an instruction with
// specialised forms as it runs, and follows some with units of cache. See Lib/opcode.py and Lib/_opcode_metadata.py.
type opcodes struct {
	// local, global and attribute have the operations that load one of these.
	local, cell, global, attribute                        []form
	extendedArg, beforeWith, withExceptStart, loadSpecial byte
}

// form is a range of operations, and how to read one.
type form struct {
	first, last byte
	// shift and mask, unless it is 0, take the index out of the argument.
	shift, mask, caches int
}

func opcodesOf(minor int) opcodes {
	one := func(op byte) form { return form{first: op, last: op} }
	second := func(op byte) form { return form{op, op, 0, 15, 0} } // of the two variables in one argument
	switch minor {
	case 9, 10:
		return opcodes{
			local: []form{one(124)}, cell: []form{one(136)}, global: []form{one(116), one(101)}, attribute: []form{one(106), one(160)},
			extendedArg: 144, beforeWith: 143, withExceptStart: 49,
		}
	case 11:
		return opcodes{
			local:       []form{one(124), one(137), {first: 45, last: 46}},
			global:      []form{one(101), {116, 116, 1, 0, 5}, {47, 48, 1, 0, 5}, {55, 55, 1, 0, 5}},
			attribute:   []form{{106, 106, 0, 0, 4}, {39, 43, 0, 0, 4}, {160, 160, 0, 0, 10}, {56, 59, 0, 0, 10}, {62, 63, 0, 0, 10}},
			extendedArg: 144, beforeWith: 53, withExceptStart: 49,
		}
	case 12:
		return opcodes{
			local:       []form{one(124), one(127), one(137), one(86), one(88)},
			global:      []form{one(101), {116, 116, 1, 0, 4}, {111, 112, 1, 0, 4}},
			attribute:   []form{{106, 106, 1, 0, 9}, {70, 70, 1, 0, 9}, {72, 73, 1, 0, 9}, {76, 82, 1, 0, 9}},
			extendedArg: 144, beforeWith: 53, withExceptStart: 49,
		}
	case 13:
		return opcodes{
			local:       []form{one(84), one(85), one(87), second(88), second(111)},
			global:      []form{one(92), {91, 91, 1, 0, 4}, {203, 204, 1, 0, 4}},
			attribute:   []form{{82, 82, 1, 0, 9}, {191, 202, 1, 0, 9}},
			extendedArg: 71, beforeWith: 2, withExceptStart: 44,
		}
	default:
		return opcodes{
			local:       []form{one(83), one(84), one(86), one(88), second(87), second(89), second(113)},
			global:      []form{one(93), {92, 92, 1, 0, 4}, {192, 193, 1, 0, 4}},
			attribute:   []form{{80, 80, 1, 0, 9}, {177, 189, 1, 0, 9}},
			extendedArg: 69, loadSpecial: 95, withExceptStart: 43,
		}
	}
}

// Path is an expression in the code that is a variable and then attributes of it, such as self.lock.acquire.
type Path struct {
	Names []string
	Line  int
	// IsLocal is set unless the variable is a global.
	IsLocal bool

	position, slot int
}

func (p Path) String() string { return strings.Join(p.Names, ".") }

// Split returns the path without its last name, and that name. A bare variable has none.
func (p Path) Split() (owner Path, attribute string) {
	if last := len(p.Names) - 1; last > 0 {
		p.Names, attribute = p.Names[:last], p.Names[last]
	}
	return p, attribute
}

// Paths returns the code's paths, in the order of its lines. It does not know the size of every instruction,
// so it may take a unit of cache for a variable. That does no harm to a caller that checks a path's value.
func (c *Code) Paths() []Path {
	if c.hasPaths {
		return c.paths
	}
	ops, code := &c.h.opcodes, c.bytecode()
	// load returns the name that the instruction at a position loads, if it is of one of the forms.
	load := func(position int, forms []form, names []string) (name string, index, next int) {
		arg := 0
		if 2*position+3 < len(code) && code[2*position] == ops.extendedArg {
			arg, position = int(code[2*position+1])<<8, position+1
		}
		for i := 0; i < len(forms) && 2*position+1 < len(code); i++ {
			if f := forms[i]; f.first <= code[2*position] && code[2*position] <= f.last {
				if index = (arg | int(code[2*position+1])) >> f.shift; f.mask != 0 {
					index &= f.mask
				}
				if index < len(names) {
					return names[index], index, position + 1 + f.caches
				}
			}
		}
		return "", 0, 0
	}
	locals, names, firstCell := c.localNames(), c.globalNames(), 0
	if c.h.Minor < 11 {
		firstCell = len(c.field(c.h.Layout.code.locals).Items())
	}
	for position := 0; 2*position < len(code) && !c.h.isSpent(); {
		name, slot, next := load(position, ops.local, locals)
		if name == "" {
			name, slot, next = load(position, ops.cell, locals[firstCell:])
			slot += firstCell
		}
		p := Path{IsLocal: name != "", position: position, slot: slot}
		if name == "" {
			name, _, next = load(position, ops.global, names)
		}
		for position++; name != ""; name, _, next = load(position, ops.attribute, names) {
			p.Names, position = append(p.Names, name), next
		}
		if p.Names != nil {
			p.Line = c.line(position - 1)
			c.paths = append(c.paths, p)
		}
	}
	// The compiler copies a finally block to every way out, so the order of the bytecode is not that of the source.
	slices.SortStableFunc(c.paths, func(a, b Path) int { return a.Line - b.Line })
	c.hasPaths = true
	return c.paths
}

// OfSelf returns the value that a path would have in a method of some object, if it starts at self.
func (p Path) OfSelf(self Object) Object {
	if !p.IsLocal || p.slot != 0 {
		return self.null()
	}
	return p.from(self)
}

func (p Path) from(o Object) Object {
	for _, name := range p.Names[1:] {
		o = o.Attr(name)
	}
	return o
}

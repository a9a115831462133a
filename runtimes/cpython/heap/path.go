package heap

import (
	"slices"
	"strconv"
	"strings"
)

// Path is an expression in the code that is a variable and then attributes of it, such as self.lock.acquire.
// One of its names may be a subscript, as in self.forks[left].acquire.
type Path struct {
	Names []string
	Line  int
	// IsLocal is set unless the variable is a global.
	IsLocal bool

	slot int
	// start is its position, and end the one that follows it.
	start, end int
	subscript  *subscript
}

// subscript is a variable's path, a constant, or else a number.
type subscript struct {
	path     *Path
	constant Object
	number   uint64
}

func (p Path) String() string { return strings.ReplaceAll(strings.Join(p.Names, "."), ".[", "[") }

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
	s := scanner{c, &c.h.opcodes, c.bytecode()}
	add := func(p Path, ok bool) {
		if ok {
			p.Line = c.line(p.end - 1)
			c.paths = append(c.paths, p)
		}
	}
	for position := 0; 2*position < len(s.code) && !c.h.IsSpent(); position++ {
		if first, ok := s.variable(position, s.ops.pair, c.localNames(), 0); ok {
			first.end = position // the same instruction loads the second
			add(s.item(first))
		}
		if p, ok := s.path(position); ok {
			add(p, true)
			add(s.item(p))
			position = p.end - 1
		}
	}
	// The compiler copies a finally block to every way out, so the order of the bytecode is not that of the source.
	slices.SortStableFunc(c.paths, func(a, b Path) int { return a.Line - b.Line })
	c.hasPaths = true
	return c.paths
}

// scanner finds the paths in some bytecode.
type scanner struct {
	*Code
	ops  *opcodes
	code []byte
}

// variable reads the load of one of the names from firstSlot on.
func (s scanner) variable(position int, forms []form, names []string, firstSlot int) (Path, bool) {
	index, next, ok := s.ops.decode(s.code, position, forms)
	if index += firstSlot; !ok || index >= len(names) {
		return Path{}, false
	}
	return Path{Names: []string{names[index]}, IsLocal: true, slot: index, start: position, end: next}, true
}

func (s scanner) path(position int) (Path, bool) {
	p, ok := s.variable(position, s.ops.local, s.localNames(), 0)
	if _, _, isCell := s.ops.decode(s.code, position, s.ops.cell); isCell {
		p, ok = s.variable(position, s.ops.cell, s.localNames(), len(s.field(s.h.Layout.code.locals).Items()))
	}
	if !ok {
		p, ok = s.variable(position, s.ops.global, s.globalNames(), 0)
		p.IsLocal = false
	}
	if !ok {
		return p, false
	}
	return s.withAttributes(p), true
}

func (s scanner) withAttributes(p Path) Path {
	for {
		attribute, ok := s.variable(p.end, s.ops.attribute, s.globalNames(), 0)
		if !ok {
			return p
		}
		p.Names, p.end = append(p.Names, attribute.Names...), attribute.end
	}
}

// item continues a path with a subscript, if an attribute follows that.
func (s scanner) item(p Path) (Path, bool) {
	var name string
	if key, ok := s.path(p.end); ok {
		name, p.subscript, p.end = key.String(), &subscript{path: &key}, key.end
	} else if number, next, ok := s.ops.decode(s.code, p.end, s.ops.number); ok {
		name, p.subscript, p.end = strconv.Itoa(number), &subscript{number: uint64(number)}, next
	} else if index, next, ok := s.ops.decode(s.code, p.end, s.ops.constant); ok {
		constant := s.constants().itemAt(uint64(index))
		name, p.subscript, p.end = strconv.FormatUint(constant.Uint(), 10), &subscript{constant: constant}, next
		if !constant.Is("int") {
			name = strconv.Quote(constant.Str())
		}
	} else {
		return p, false
	}
	p.Names, p.end = append(slices.Clip(p.Names), "["+name+"]"), p.end+s.ops.subscriptSize
	longer := s.withAttributes(p)
	return longer, len(longer.Names) > len(p.Names)
}

// Value returns what a path of the frame's code now stands for.
func (f Frame) Value(p Path) Object { return f.valueWith(p, f.local) }

// valueWith is Value with the local variables that a function gives, by their slots.
func (f Frame) valueWith(p Path, local func(slot int) Object) Object {
	var root Object
	if p.IsLocal {
		root = local(p.slot)
	} else {
		root = f.Globals().Get(p.Names[0])
	}
	return p.from(root, func(key Path) Object { return f.valueWith(key, local) })
}

// OfSelf returns the value that a path would have in a method of some object, if it starts at self.
func (p Path) OfSelf(self Object) Object {
	if !p.IsLocal || p.slot != 0 {
		return self.null()
	}
	return p.from(self, func(key Path) Object { return key.OfSelf(self) })
}

// InCall is OfSelf for a function that has yet to be called, whose globals and captured variables are known too.
func (p Path) InCall(function, self Object) Object {
	root := function.null()
	if !p.IsLocal {
		root = function.Globals().Get(p.Names[0])
	} else if captured := function.captured(p.slot); captured.Addr != 0 {
		root = captured
	} else if p.slot == 0 || p.Names[0] == "self" { // before 3.11 it has a second slot if it is captured
		root = function.h.At(self.Addr)
	}
	return p.from(root, func(key Path) Object { return key.InCall(function, self) })
}

func (p Path) from(o Object, valueOf func(Path) Object) Object {
	for _, name := range p.Names[1:] {
		switch s := p.subscript; {
		case s == nil || !strings.HasPrefix(name, "["):
			o = o.Attr(name)
		case s.path != nil:
			o = o.item(valueOf(*s.path))
		case s.constant.Addr != 0:
			o = o.item(s.constant)
		default:
			o = o.itemAt(s.number)
		}
	}
	return o
}

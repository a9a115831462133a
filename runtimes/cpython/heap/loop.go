package heap

import "slices"

// Loop is a for statement with one local variable, whose body starts by calling a method without arguments.
type Loop struct {
	// Call is the path of that method, such as account.lock.acquire.
	Call Path

	slot int
	// end is the position that follows its body.
	end int
	// sequence is what it goes through, if that is a path.
	sequence *Path
}

// Loops returns those of the code's loops whose call is of one of some methods.
func (c *Code) Loops(isWanted func(method string) bool) (loops []Loop) {
	paths := c.Paths()
	if !slices.ContainsFunc(paths, func(p Path) bool { _, method := p.Split(); return isWanted(method) }) {
		return nil
	}
	s := scanner{c, &c.h.opcodes, c.bytecode()}
	for position := 0; 2*position < len(s.code); position++ {
		loop, body, ok := s.loop(position)
		if !ok {
			continue
		}
		for i, p := range paths {
			// From 3.13 the store of the variable can load the first name of the body too.
			if _, method := p.Split(); isWanted(method) && (p.start == body || p.start == body-1) && !s.hasArguments(p) {
				loop.Call = p
			} else if p.end == position {
				loop.sequence = &paths[i]
			}
		}
		if loop.Call.Names != nil {
			loops = append(loops, loop)
		}
	}
	return loops
}

// loop reads the head of a for statement, and returns the position of its body.
func (s scanner) loop(position int) (loop Loop, body int, ok bool) {
	length, store, ok := s.ops.decode(s.code, position+1, s.ops.forIter)
	if !ok || s.code[2*position] != s.ops.getIter {
		return loop, 0, false
	}
	if s.h.Minor == 9 {
		length /= 2
	}
	loop.end = store + length
	loop.slot, body, ok = s.ops.decode(s.code, store, s.ops.store)
	return loop, body, ok
}

func (s scanner) hasArguments(call Path) bool {
	_, isPath := s.path(call.end)
	_, _, isConstant := s.ops.decode(s.code, call.end, slices.Concat(s.ops.constant, s.ops.number, s.ops.pair))
	return isPath || isConstant
}

// Has reports whether a path lies in the loop's body.
func (l Loop) Has(p Path) bool { return l.Call.start <= p.start && p.start < l.end }

// Earlier returns the objects whose method a loop has called in its turns before the latest. It goes by
// where the loop's variable now stands in the sequence, which must be a list or a tuple.
func (f Frame) Earlier(l Loop) (objects []Object) {
	var sequences []Object
	if l.sequence != nil {
		sequences = append(sequences, f.Value(*l.sequence))
	}
	if l.Call.start <= f.Position && f.Position < l.end {
		// The innermost loop has the last of the iterators on the stack, but for stale ones.
		for _, iterator := range slices.Backward(f.Operands()) {
			if iterator.Is("list_iterator", "tuple_iterator") && iterator.isAlive() {
				sequences = append(sequences, iterator.field(8))
			}
		}
	}
	owner, _ := l.Call.Split()
	for _, sequence := range sequences {
		items := sequence.Items()
		latest := slices.Index(items, f.local(l.slot))
		if latest < 0 || !sequence.Is("list", "tuple") {
			continue
		}
		for _, item := range items[:latest] {
			objects = append(objects, f.valueWith(owner, func(slot int) Object {
				if slot == l.slot {
					return item
				}
				return f.local(slot)
			}))
		}
		return objects
	}
	return nil
}

// IsBefore reports whether the path lies before a position.
func (p Path) IsBefore(position int) bool { return p.start < position }

// Earliest returns the first position that the frame may yet get to. To take a unit of cache for a jump only makes that earlier.
func (f Frame) Earliest() int {
	h, code, earliest := f.Code.h, f.Code.bytecode(), f.Position
	for position := len(code)/2 - 1; position >= earliest && position >= 0; position-- {
		if _, _, isOpaque := h.opcodes.decode(code, position, h.opcodes.opaque); isOpaque {
			return 0
		}
		if position > 0 && code[2*position-2] == h.opcodes.extendedArg {
			continue // it is decoded with its prefix
		}
		target, next, isJump := h.opcodes.decode(code, position, h.opcodes.jumpBack)
		if h.Minor == 9 {
			target /= 2
		} else if h.Minor >= 11 {
			target = next - target
		}
		if isJump && target >= 0 {
			earliest = min(earliest, target)
		}
	}
	return earliest
}

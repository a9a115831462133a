package disasm

// Frame is a function's activation in a real thread.
type Frame interface {
	// Register returns a register's value at the point.
	Register(number int) (uint64, bool)
	// Passed returns the value that a register had when the function was entered.
	Passed(number int) (uint64, bool)
	// Load returns the signed number of size bytes at an address.
	Load(address uint64, size int) (uint64, bool)
}

// Evaluate returns the number that a value is in a frame that stands at this point.
func (p *Point) Evaluate(v Value, frame Frame) (uint64, bool) {
	if v.term == nil {
		return v.Constant()
	}
	n, ok := p.kept(v.term, frame)
	if !ok {
		n, ok = p.derived(v.term, frame)
	}
	return n + uint64(v.offset), ok
}

// IsZero tells whether a condition is zero in a frame, by the copy of it that the frame has kept.
func (p *Point) IsZero(v Value, frame Frame) (zero, known bool) {
	if v.term == nil || v.offset != 0 {
		return false, false
	}
	// Its width is not known, and the bits above a byte may be left over.
	if n, ok := p.kept(v.term, frame); ok {
		return uint8(n) == 0, v.isTruth() || n == 0 || uint8(n) != 0
	}
	if v.isNegation() {
		zero, known = p.IsZero(v.term.left, frame)
		return !zero, known
	}
	if opposite := p.function.existing(term{origin: equality, left: v}); opposite != nil {
		n, ok := p.kept(opposite, frame)
		return uint8(n) != 0, ok
	}
	return false, false
}

// kept finds a term in a variable on the stack, or in a register.
func (p *Point) kept(t *term, frame Frame) (uint64, bool) {
	for _, c := range p.state.cells {
		if c.value.term != t || !p.function.onStack(p.state, c.address) {
			continue
		}
		if base, ok := p.inRegister(c.address.term, frame); ok {
			if n, ok := frame.Load(base+uint64(c.address.offset), int(c.size)); ok {
				return n - uint64(c.value.offset), true
			}
		}
	}
	return p.inRegister(t, frame)
}

func (p *Point) inRegister(t *term, frame Frame) (uint64, bool) {
	for number, v := range p.state.registers[:flags] {
		if v.term == t {
			if n, ok := frame.Register(number); ok {
				return n - uint64(v.offset), true
			}
		}
	}
	return 0, false
}

// derived works a term out anew. Code that keeps no copy of a pointer must do the same to release the lock.
func (p *Point) derived(t *term, frame Frame) (uint64, bool) {
	switch t.origin {
	case onEntry:
		return frame.Passed(int(t.n))
	case loaded:
		if address, ok := p.Evaluate(t.left, frame); ok && p.state.cell(t.left) == nil {
			return frame.Load(address, int(t.n))
		}
	case summed:
		if base, ok := p.Evaluate(t.left, frame); ok {
			index, ok := p.Evaluate(t.right, frame)
			return base + index*uint64(t.n), ok
		}
	default:
	}
	return 0, false
}

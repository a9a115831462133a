package mutexstate

// loadedCode is a process as a disasm.Program.
type loadedCode struct {
	*Target
	links map[uint64]link
}

type link struct {
	pointer uint64
	name    string
	ok      bool
}

func (c *loadedCode) Read(p []byte, addr uint64) int {
	if m := c.Space.Module(addr); m != nil {
		return m.Read(p, addr)
	}
	return 0
}

func (c *loadedCode) Name(pc uint64) string { return c.Space.Function(pc) }

func (c *loadedCode) IsLibc(pc uint64) bool { return c.InLibc(pc) }

func (c *loadedCode) Bounds(pc uint64) (start, end uint64, ok bool) { return c.BoundsAround(pc) }

func (c *loadedCode) Link(addr uint64) (pointer uint64, name string, ok bool) {
	l, known := c.links[addr]
	if m := c.Space.Module(addr); !known && m != nil {
		if l.name, l.ok = m.GOTEntry(addr); l.ok {
			l.pointer = c.Pointer(addr)
		} else if !m.HasSections() { // then a pointer to another object's code is all that tells an entry
			l.pointer = c.Pointer(addr)
			other := c.Space.Module(l.pointer)
			l.ok = other != nil && other != m && other.IsCode(l.pointer)
		}
		if l.ok && m.InPLT(l.pointer) {
			l.pointer = 0
		}
		c.links[addr] = l
	}
	return l.pointer, l.name, l.ok
}

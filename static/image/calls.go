package image

import (
	"slices"

	"lockspy/disasm"
)

// scanner finds the call graph.
type scanner struct {
	*Image
	code   *disasm.Code
	buffer []byte
}

// findCalls scans every function of the binary, and those of its libraries that they lead to.
func (m *Image) findCalls() {
	s := &scanner{Image: m, code: disasm.New(m.Arch, m)}
	own := m.Main().allFunctions()
	var queue []*Function
	for i := range own {
		if f := &own[i]; s.target(f.Entry) == f {
			f.visited, queue = true, append(queue, f)
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, callee := range s.scan(queue[i]) {
			if !callee.visited {
				callee.visited, queue = true, append(queue, callee)
			}
		}
	}
	var users []*Function
	for _, f := range queue {
		if f.visited = false; f.isPart {
			continue
		}
		for i := 0; i < len(f.Callees); i++ {
			if part := f.Callees[i]; part.isPart {
				f.Callees = appendNew(f.Callees, part.Callees...)
			}
		}
		f.Callees = slices.DeleteFunc(f.Callees, func(callee *Function) bool { return callee.isPart })
		for _, callee := range f.Callees {
			callee.Callers = append(callee.Callers, f)
		}
		if f.Uses = f.IsThreads; f.Uses {
			users = append(users, f)
		}
	}
	for i := 0; i < len(users); i++ {
		for _, caller := range users[i].Callers {
			if !caller.Uses {
				caller.Uses, users = true, append(users, caller)
			}
		}
	}
	for _, f := range queue {
		m.addAfterCallees(f)
	}
}

func appendNew(list []*Function, more ...*Function) []*Function {
	for _, f := range more {
		if !slices.Contains(list, f) {
			list = append(list, f)
		}
	}
	return list
}

func (m *Image) addAfterCallees(f *Function) {
	if f.visited || f.isPart || f.Module == nil || f.IsThreads {
		return
	}
	f.visited = true
	for _, callee := range f.Callees {
		m.addAfterCallees(callee)
	}
	m.Functions = append(m.Functions, f)
}

// scan finds a function's callees and parts.
func (s *scanner) scan(f *Function) []*Function {
	if f.Module == nil || f.IsThreads {
		return nil
	}
	s.buffer = slices.Grow(s.buffer[:0], int(f.End-f.Entry))[:f.End-f.Entry]
	seen := map[*Function]bool{}
	disasm.Transfers(s.Arch, s.buffer[:s.Read(s.buffer, f.Entry)], f.Entry, func(t disasm.Transfer) {
		if t.Slot != 0 {
			if pointer, _, ok := s.Link(t.Slot); ok {
				t.Target = pointer
			}
		} else if s.ModuleAt(t.Target) != f.Module {
			return
		}
		callee := s.target(t.Target)
		if !t.IsCall && t.Slot == 0 && !t.IsShort && (callee == nil || callee.Entry == t.Target) && s.IsPart(t.Target) {
			callee = s.FunctionAt(t.Target)
		}
		if callee == nil {
			return
		}
		if t.IsCall {
			if callee.calls++; t.End == f.End {
				callee.lastCalls++
			}
		}
		if !seen[callee] {
			seen[callee], f.Callees = true, append(f.Callees, callee)
		}
	})
	return f.Callees
}

// target returns the function that a call of an address leads to, beyond any stub, or nil.
func (s *scanner) target(addr uint64) *Function {
	f, known := s.targets[addr]
	if known {
		return f
	}
	const stubAlignment = 8
	if addr >= firstImport {
		f = &Function{Entry: addr}
	} else if f = s.FunctionAt(addr); f != nil && f.Entry != addr {
		f = nil
	}
	if f == nil && addr%stubAlignment != 0 {
		return nil
	}
	s.targets[addr] = nil // for a stub that leads to itself
	if slot, isStub := s.code.StubSlot(addr); isStub {
		if pointer, _, ok := s.Link(slot); ok {
			s.targets[addr] = s.target(pointer)
		}
		return s.targets[addr]
	}
	if s.targets[addr] = f; f != nil {
		f.IsThreads = disasm.IsThreadFunction(s.Name(addr))
	}
	return f
}

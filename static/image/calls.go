package image

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/parallel"
	"lockspy/snapshot"
)

// smallFunction returns the size in bytes up to which any callee is traced. Code that is not optimised gets at its locks through such.
func (m *Image) smallFunction() uint64 {
	if m.Arch == snapshot.ARM64 {
		return 128
	}
	return 96
}

const stubAlignment = 8

// scanner finds the call graph.
type scanner struct {
	*Image
	code *disasm.Code
	// ownThreadFunctions are the addresses in the binary itself that have a name of the thread library.
	ownThreadFunctions []uint64
}

// findCalls scans every function of the binary, and those of its libraries that they lead to.
func (m *Image) findCalls() {
	functions := m.scanReachable()
	linkCallers(functions)
	markThreadUsers(functions)
	for _, f := range functions {
		m.addAfterCallees(f)
	}
}

// scanReachable returns the functions and parts that it has found the callees of.
func (m *Image) scanReachable() []*Function {
	s := &scanner{Image: m, code: disasm.New(m.Arch, m), ownThreadFunctions: m.Main().FunctionsNamed(disasm.IsThreadFunction)}
	own := m.Main().allFunctions()
	m.targets = make(map[uint64]*Function, len(own))
	var queue []*Function
	for i := range own {
		if f := &own[i]; s.target(f.Entry) == f {
			f.visited, queue = true, append(queue, f)
		}
	}
	for done := 0; done < len(queue); {
		const mostAtOnce = 1 << 16
		functions := queue[done:min(done+mostAtOnce, len(queue))]
		for i, transfers := range m.transfers(functions) {
			for _, callee := range s.link(functions[i], transfers) {
				if !callee.visited {
					callee.visited, queue = true, append(queue, callee)
				}
			}
		}
		done += len(functions)
	}
	for _, f := range queue {
		f.visited = false
	}
	return queue
}

// linkCallers gives each function the calls of its parts, and then its callers.
func linkCallers(functions []*Function) {
	for _, f := range functions {
		if f.isPart {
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
	}
}

// markThreadUsers sets UsesThreads in the functions of the thread library, and in all that lead to those.
func markThreadUsers(functions []*Function) {
	var users []*Function
	for _, f := range functions {
		if f.UsesThreads = f.InThreadLibrary && !f.isPart; f.UsesThreads {
			users = append(users, f)
		}
	}
	for i := 0; i < len(users); i++ {
		for _, caller := range users[i].Callers {
			if !caller.UsesThreads {
				caller.UsesThreads, users = true, append(users, caller)
			}
		}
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
	if f.visited || f.isPart || f.Module == nil || f.InThreadLibrary {
		return
	}
	f.visited = true
	level, smallChain := 0, 0
	for _, callee := range f.Callees {
		m.addAfterCallees(callee)
		level, smallChain = max(level, callee.Level), max(smallChain, callee.smallChain)
	}
	if f.Level = level + 1; f.End-f.Entry <= m.smallFunction() {
		f.smallChain = smallChain + 1
	}
	m.Functions = append(m.Functions, f)
}

// transfer is a call or a jump, resolved as far as that is safe to do in parallel.
type transfer struct {
	target uint64
	// known is the function that it leads to, if that has been met before or is a part.
	known                  *Function
	isCall, isLast, isPart bool
}

// transfers scans some functions side by side, and returns for each what may lead to another.
func (m *Image) transfers(functions []*Function) [][]transfer {
	const batch = 64
	all := make([][]transfer, len(functions))
	parallel.ForWaiting((len(functions)+batch-1)/batch, 1, func(n int) {
		var code []byte
		found := make([]transfer, 0, 16*batch)
		for i := n * batch; i < min((n+1)*batch, len(functions)); i++ {
			if f, first := functions[i], len(found); f.Module != nil && !f.InThreadLibrary {
				code = slices.Grow(code[:0], int(f.End-f.Entry))[:f.End-f.Entry]
				disasm.Transfers(m.Arch, code[:m.Read(code, f.Entry)], f.Entry, func(t disasm.Transfer) {
					if t, ok := m.resolve(f, t); ok {
						found = append(found, t)
					}
				})
				all[i] = found[first:]
			}
		}
	})
	return all
}

func (m *Image) resolve(from *Function, t disasm.Transfer) (transfer, bool) {
	if t.Slot != 0 {
		pointer, _, ok := m.Link(t.Slot)
		return transfer{target: pointer, isCall: t.IsCall, isLast: t.End == from.End}, ok
	}
	if m.ModuleAt(t.Target) != from.Module {
		return transfer{}, false
	}
	known, isKnown := m.targets[t.Target]
	if !t.IsCall && !t.IsShort && (known == nil || known.Entry == t.Target) && m.IsPart(t.Target) {
		if known != nil || !m.isStub(t.Target) {
			return transfer{known: m.FunctionAt(t.Target), isPart: true}, true
		}
	}
	return transfer{target: t.Target, known: known, isCall: t.IsCall, isLast: t.End == from.End}, known != nil || !isKnown && !t.IsShort || m.IsEntry(t.Target)
}

func (m *Image) isStub(addr uint64) bool {
	if addr%stubAlignment != 0 {
		return false
	}
	_, isStub := disasm.New(m.Arch, m).StubSlot(addr)
	return isStub
}

// link finds a function's callees and parts.
func (s *scanner) link(f *Function, transfers []transfer) []*Function {
	for _, t := range transfers {
		callee := t.known
		if callee == nil {
			if callee = s.target(t.target); callee == nil {
				continue
			}
		}
		if callee.isPart = callee.isPart || t.isPart; t.isCall {
			if callee.calls++; t.isLast {
				callee.lastCalls++
			}
		}
		if callee.lastCaller != f {
			callee.lastCaller, f.Callees = f, append(f.Callees, callee)
		}
	}
	return f.Callees
}

// target returns the function that a call of an address leads to, beyond any stub, or nil.
func (s *scanner) target(addr uint64) *Function {
	f, known := s.targets[addr]
	if known {
		return f
	}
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
		f.InThreadLibrary = (f.Module != s.Main() || slices.Contains(s.ownThreadFunctions, addr-f.Module.Bias)) && disasm.IsThreadFunction(s.Name(addr))
	}
	return f
}

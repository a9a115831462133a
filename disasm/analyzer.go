package disasm

import (
	"slices"

	"lockspy/snapshot"
)

// Program is the code to be analysed, with what its files say about it.
type Program interface {
	snapshot.Memory
	// Bounds returns the extent of the function, or of the part of one, around pc.
	Bounds(pc uint64) (start, end uint64, ok bool)
	// IsPart reports whether the code at pc runs in a frame that other code has made, as a .cold part does.
	IsPart(pc uint64) bool
	// Name returns the raw name of the function at pc, or "".
	Name(pc uint64) string
	// Link returns the pointer at addr if only the loader writes it, and the name that it is
	// imported by, if any. The pointer is 0 while it is not bound.
	Link(addr uint64) (pointer uint64, name string, ok bool)
	// IsLibc reports whether pc is in a shared C library, whose functions give back no lock of their caller's.
	IsLibc(pc uint64) bool
}

// These bound the work.
const (
	largestFunction   = 10_000 // instructions
	largestCallee     = 2_000  // halved at each depth
	largestDeepCallee = 300
	largestWrapper    = 100
	largestPrimitive  = 450
	deepestCall       = 10
	// Steps are instructions decoded or followed: for one function, for all that it calls, and for a whole program.
	stepsPerInstruction = 60
	stepsPerFunction    = 60_000
	stepsPerQuestion    = 20_000 // and twice as many again for small callees
	stepsInAll          = 1_000_000
)

// Analyzer finds the locks that functions hold. It remembers each function, and is not safe for concurrent use.
type Analyzer struct {
	terms
	*Code
	program   Program
	arguments []int
	scratch   []int
	// isGo is set by NewGoAnalyzer.
	isGo bool

	functions map[uint64]*Function
	callees   map[uint64]*callee
	cutShort  []*callee
	// depth is that of the calls being summarised, and steps and limit are the work done and allowed.
	depth, steps, limit int
}

// NewAnalyzer returns an analyzer for a program.
func NewAnalyzer(arch *snapshot.Arch, program Program) *Analyzer {
	a := &Analyzer{Code: New(arch, program), program: program, functions: map[uint64]*Function{}, callees: map[uint64]*callee{}}
	a.arguments, a.scratch = []int{rdi, rsi, rdx, rcx, 8, 9}, []int{rax, rdx, rcx, rsi, rdi, 8, 9, 10, r11, flags}
	if arch == snapshot.ARM64 {
		a.arguments, a.scratch = []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, []int{LinkRegister, flags}
		for register := range 19 {
			a.scratch = append(a.scratch, register)
		}
	}
	return a
}

// Function analyses the function that starts at entry. It returns nil if that is too much work.
func (a *Analyzer) Function(entry uint64) *Function {
	f, known := a.functions[entry]
	if !known && a.steps < stepsInAll {
		a.limit = a.steps + stepsPerQuestion
		f = a.analyse(entry, largestFunction)
		a.functions[entry] = f
		for _, c := range a.cutShort {
			c.unread = c.Role == NoRole
		}
		a.cutShort = nil
	}
	return f
}

// ReleaseAfter returns the call of a function that releases a lock, if the code at pc goes straight on to
// one. It is cheap, for it follows no values. On the way the code may only work out the argument.
func (a *Analyzer) ReleaseAfter(pc uint64) (call uint64, ok bool) {
	const longestWay = 8
	for range longestWay {
		in := a.decode(pc)
		if in.flow == flowCall {
			slot, name := in.slot, a.program.Name(in.target)
			if stub, ok := a.StubSlot(in.target); ok {
				slot = stub
			}
			if slot != 0 {
				_, name, _ = a.program.Link(slot)
			}
			return pc, Lookup(name).Role == Releases
		}
		if in.flow != flowNext || slices.ContainsFunc(in.effects, func(e effect) bool { return e.action == store || e.action.isAtomic() }) {
			return 0, false
		}
		pc += in.size
	}
	return 0, false
}

// References returns the constant addresses that the code from start up to end names, in its order.
// It reads straight through, so it needs no entry and finds code that no branch leads to.
func (a *Analyzer) References(start, end uint64) (addresses []uint64) {
	f := &Function{Analyzer: a}
	s := f.entryState()
	for pc := start; pc < end && pc-start < 4*largestFunction; {
		in := a.decode(pc)
		for i, e := range in.effects {
			isPage := a.arch == snapshot.ARM64 && e.base == none // of an address, which takes two instructions there
			if addr, ok := f.operand(s, e).Constant(); ok && addr >= smallestAddress && !isPage {
				addresses = append(addresses, addr)
			}
			f.apply(s, e, pc, i)
		}
		pc += max(in.size, 1)
	}
	return addresses
}

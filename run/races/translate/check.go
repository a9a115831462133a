package translate

import (
	"cmp"
	"math/bits"
	"slices"

	"lockspy/disasm/x86"
)

// stretch is the code of one check, which the unchecked form of the copy jumps over.
type stretch struct{ start, end uint32 }

// checkBefore adds what precedes an instruction, and returns the access that is to be checked after it, if any.
//
// A store is checked before it runs and a load of a word after, so whoever has seen a value also sees who wrote it.
func (t *translator) checkBefore(i int) (after x86.Access) {
	s := &t.steps[i]
	if t.level != Accesses {
		return after
	}
	if stringOp := s.StringOp(); stringOp.Size > 0 {
		t.check(stringOpStub, describe(stringOp.Size, stringOp.Reads, bit(stringOp.Repeated)), func() {})
		return after
	}
	access := s.Access()
	switch {
	case access.Size == 0 || access.Loads == x86.RSP || !t.mayBeShared(s):
	case access.Writes || access.Manner == x86.Plain:
		t.checkAccess(i, access, func() { t.address(s, x86.None) })
		if access.Manner >= x86.Locked {
			return access
		}
	default:
		if usesRegister(s.Memory, access.Loads) {
			t.save(access.Loads, savedOld)
		}
		return access
	}
	return after
}

func (t *translator) checkAfter(i int, access x86.Access) {
	switch s := &t.steps[i]; {
	case access.Size == 0:
	case access.Manner >= x86.Locked: // the check before it has kept the address
		t.check(accessStub, describe(access.Size, false, byte(access.Manner)), func() {})
	default:
		t.checkAccess(i+1, access, func() { t.address(s, access.Loads) })
	}
}

func usesRegister(at x86.Address, r x86.Register) bool {
	return r != x86.None && (at.Base == r || at.Index == r)
}

// mayBeShared leaves out constants, the linkage table, the thread's control block, and the frames whose address nobody gets.
func (t *translator) mayBeShared(s *step) bool {
	switch at := s.Memory; {
	case at.Segment == x86.GS:
		return false
	case at.Segment == x86.FS:
		return at.Base != x86.None || at.Index != x86.None || at.Displacement < 0
	case at.Base == x86.RIP:
		return s.Flow() != x86.IndirectJump && !t.isFixed(uint64(s.operand()))
	default:
		return at.Base != x86.RSP || t.revealsStack
	}
}

// checkAccess adds a check in front of the instruction next.
func (t *translator) checkAccess(next int, access x86.Access, address func()) {
	stub := accessStub
	if access.Size <= 8 && access.Manner < x86.Locked {
		stub = quickStubs + stubOffset(access, t.flagsMatter(next))
	}
	t.check(stub, describe(access.Size, access.Writes, byte(access.Manner)), address)
}

// stubOffset picks among the quickStubs.
func stubOffset(access x86.Access, keepFlags bool) stub {
	return stub(describe(access.Size, false, 0) + 4*bit(access.Writes) + 8*bit(keepFlags))
}

// check calls a stub with an address in RDI. The nop that it returns to describes the access.
func (t *translator) check(stub stub, description byte, address func()) {
	start := t.here()
	t.belowRedZone()
	t.push(x86.RDI)
	address()
	t.toStub(call, stub)
	t.bytes(0x0f, 0x1f, 0x40, description)
	t.checks = append(t.checks, stretch{start, t.here()})
}

// describe packs what recorder/c/races/shadow.h unpacks.
func describe(size int, writes bool, manner byte) byte {
	return byte(bits.Len(uint(size))-1) | bit(writes)<<3 | manner<<4
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// address computes an instruction's operand in RDI, inside a check. The instruction may have changed one register.
func (t *translator) address(s *step, changed x86.Register) {
	at := s.Memory
	if at.Base == x86.RSP {
		at.Displacement += redZone + 8
	}
	switch {
	case at.Base == x86.RIP:
		t.loadOriginal(x86.RDI, uint64(s.operand()))
	case !usesRegister(at, changed):
		t.lea(x86.RDI, at)
	case changed != x86.RDI && usesRegister(at, x86.RDI):
		t.push(changed)
		t.restore(changed, savedOld)
		t.lea(x86.RDI, at)
		t.pop(changed)
	default:
		t.restore(x86.RDI, savedOld)
		for _, r := range [...]*x86.Register{&at.Base, &at.Index} {
			if *r == changed {
				*r = x86.RDI
			}
		}
		t.lea(x86.RDI, at)
	}
	if at.Segment == x86.FS {
		t.push(x86.RAX)
		t.load(x86.RAX, field(x86.FS, 0))
		t.lea(x86.RDI, x86.Address{Base: x86.RDI, Index: x86.RAX})
		t.pop(x86.RAX)
	}
}

// flagsMatter reports whether the code from an instruction on may read the flags before it replaces them.
func (t *translator) flagsMatter(i int) bool {
	const farthest = 24
	for range farthest {
		if i >= len(t.steps) || len(t.steps[i].Bytes) == 0 {
			break
		}
		s := &t.steps[i]
		if reads, replaces := s.Flags(); reads || replaces {
			return reads
		}
		switch s.Flow() {
		case x86.Next:
			i++
		case x86.Call, x86.IndirectCall:
			return false
		case x86.Jump:
			var found bool
			if i, found = slices.BinarySearchFunc(t.steps, s.target(), func(s step, at uint64) int { return cmp.Compare(s.address, at) }); !found {
				return true
			}
		default:
			return true
		}
	}
	return true
}

// Package translate copies the code of an x86-64 ELF file, and adds a check to each memory access.
//
// The copy runs wherever it is mapped. The stack keeps the original return addresses, so unwinders see no change,
// and a thread can go on in the original code after any instruction. Returns and indirect jumps are looked up
// by the stubs of recorder/c/races/stubs.S, which begin each copy.
package translate

import (
	"errors"
	"math"
	"slices"

	"lockspy/disasm/x86"
	"lockspy/objfile"
)

// Translate writes the image of the copy, which begins with the given stubs. Both files must be empty.
func (s *Source) Translate(stubs []byte, image, scratch File) error {
	start, end := s.span()
	if slices.ContainsFunc(s.binary.Dynamic().Pointers, func(p objfile.Pointer) bool { return start <= p.At && p.At < end }) {
		return errors.New("the loader changes its code")
	}
	t := &translator{Source: s, image: image, scratch: scratch, entrances: map[uint64]uint32{}}
	t.stubs, t.out = stubs, slices.Clone(stubs)
	// Growing by steps would leave several times as much garbage, and pages that are never used cost nothing.
	t.out, t.places, t.steps = slices.Grow(t.out, 4*partSize), make([]place, 0, partSize/2), make([]step, 0, partSize/4)
	functions := s.binary.Functions()
	var bytes []byte
	for _, code := range s.code {
		// Data among the code can put decoding out of step, but only until the next function.
		for at, next := code.Start, code.End; at < code.End; at, next = next, code.End {
			for len(functions) > 0 && functions[0].Start <= at {
				functions = functions[1:]
			}
			if len(functions) > 0 {
				next = min(next, functions[0].Start)
			}
			if bytes = s.read(bytes, at, next); uint64(len(bytes)) < next-at {
				return errors.New("it was cut short while it was read")
			}
			if t.function(at, bytes); len(t.out) >= partSize {
				if err := t.flush(); err != nil {
					return err
				}
			}
		}
	}
	if err := t.flush(); err != nil {
		return err
	}
	if err := t.linkRest(); err != nil {
		return err
	}
	return t.finish()
}

// translator writes the copy of one file. That is many times the size of the code, so only one part of it is in memory.
type translator struct {
	*Source
	assembler
	image, scratch File // the latter holds the places until the size of the code is known
	placeCount     int64
	parts          []part            // that have been written out
	entrances      map[uint64]uint32 // where a direct call of each address leads

	// These are of the part at hand.
	places []place
	checks []stretch
	links  []link

	// These are of the function at hand.
	steps        []step
	revealsStack bool
}

// step is an instruction at its address. It has no Bytes if it cannot be decoded.
type step struct {
	x86.Instruction
	address uint64
}

func (s *step) end() uint64    { return s.address + uint64(len(s.Bytes)) }
func (s *step) target() uint64 { return s.end() + uint64(s.Distance()) }

func (t *translator) function(start uint64, code []byte) {
	t.steps, t.revealsStack = t.steps[:0], false
	for at := 0; at < len(code); {
		t.steps = append(t.steps, step{address: start + uint64(at)})
		s := &t.steps[len(t.steps)-1]
		t.revealsStack = s.Decode(code[at:]) && s.RevealsStack() || t.revealsStack
		at += max(len(s.Bytes), 1)
	}
	t.entrances[start] = t.here()
	t.entrance()
	for i := range t.steps {
		t.instruction(i)
	}
	t.branch(start+uint64(len(code)), false, jump)
}

func (t *translator) instruction(i int) {
	s := &t.steps[i]
	flow := s.Flow()
	if len(s.Bytes) == 0 || flow == x86.Exotic || s.HasMemory && s.Memory.Base == x86.RIP && !isReachable(s) {
		t.leaveFor(s.address) // which has no place, and so runs as it is
		return
	}
	p := place{original: uint32(s.address), copied: t.here(), length: uint8(len(s.Bytes))}
	verbatim := func() {
		p.verbatim = uint8(t.here() - p.copied)
		t.bytes(s.Bytes...)
	}
	after := t.checkBefore(i)
	switch flow {
	case x86.Jump:
		t.branch(s.target(), false, jump)
	case x86.Branch:
		t.branch(s.target(), false, 0x0f, 0x80|byte(s.Opcode&0xf))
	case x86.BranchByCount:
		t.bytes(s.Bytes[:len(s.Bytes)-1]...)
		t.bytes(2, shortJump, 5)
		t.branch(s.target(), false, jump)
	case x86.Call:
		p.isCall = true
		t.prepareCall(s.end())
		t.branch(s.target(), true, call)
	case x86.IndirectCall:
		p.isCall = true
		t.loadTarget(s)
		t.prepareCall(s.end())
		t.toStub(call, callStub)
	case x86.IndirectJump:
		t.loadTarget(s)
		t.toStub(jump, jumpStub)
	case x86.Return:
		t.toStub(jump, returnStub)
	case x86.SystemCall:
		t.aroundSystemCall(beforeSystemCallStub)
		verbatim()
		t.aroundSystemCall(afterSystemCallStub)
	default:
		if s.HasMemory && s.Memory.Base == x86.RIP {
			t.rebased(s)
		} else {
			verbatim()
		}
	}
	t.checkAfter(i, after)
	t.places = append(t.places, p)
}

// operand returns the address of an operand that is relative to RIP.
func (s *step) operand() int64 { return int64(s.end()) + int64(s.Memory.Displacement) }

func isReachable(s *step) bool { return s.operand() <= math.MaxInt32 && !s.Memory.Narrow }

func (t *translator) aroundSystemCall(stub stub) {
	if t.level != Bare {
		t.belowRedZone()
		t.toStub(call, stub)
	}
}

// rebased copies an instruction whose operand is relative to RIP.
func (t *translator) rebased(s *step) {
	const lea, mov = 0x8d, 0x8b
	if (s.Opcode == lea || s.Opcode == mov) && s.Bytes[0]&0xf8 == 0x48 && s.Reg != x86.RSP {
		t.loadBias(s.Reg)
		t.wide(byte(s.Opcode), s.Reg, based(s.Reg, int32(s.operand())))
		return
	}
	spare := s.Spare()
	t.save(spare, savedBase)
	t.loadBias(spare)
	t.out = s.AppendRebased(t.out, spare, int32(s.operand()))
	t.restore(spare, savedBase)
}

// loadTarget puts the target of an indirect jump or call in RCX.
func (t *translator) loadTarget(s *step) {
	t.save(x86.RCX, savedRCX)
	switch at := s.Memory; {
	case !s.HasMemory:
		t.move(x86.RCX, s.RM)
	case at.Base == x86.RIP:
		t.loadBias(x86.RCX)
		t.load(x86.RCX, based(x86.RCX, int32(s.operand())))
	default:
		t.load(x86.RCX, at)
	}
}

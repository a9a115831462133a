// Package translate copies the code of an x86-64 ELF file, and adds a check to each memory access.
//
// The copy runs wherever it is mapped. The stack keeps the original return addresses, so unwinders see no change,
// and a thread can go on in the original code after any instruction. Returns and indirect jumps are looked up
// by the stubs of recorder/c/races/stubs.S, which begin each copy.
package translate

import (
	"cmp"
	"debug/elf"
	"errors"
	"math"
	"path"
	"slices"
	"strings"

	"lockspy/disasm/x86"
	"lockspy/objfile"
)

// Level says how much is added to a file's code.
type Level uint8

// The levels.
const (
	Bare        Level = iota // nothing, for lockspy's own library
	SystemCalls              // for the C library, whose hooks stand in for its accesses
	Accesses
)

// LevelOf returns the level for any file but lockspy's own library.
func LevelOf(file string) Level {
	name := path.Base(file)
	isPart := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if objfile.IsLibc(file) || slices.ContainsFunc([]string{"ld-linux", "libm.so", "libm-2.", "libmvec.", "libgcc_s.", "libdl.", "libdl-2.", "librt.", "librt-2.", "libnss_", "libresolv"}, isPart) {
		return SystemCalls
	}
	return Accesses
}

// Source is a file that can be translated.
type Source struct {
	binary *objfile.Binary
	level  Level
	code   []objfile.Extent
	fixed  []objfile.Extent
}

// NewSource finds a file's code, or says why it must run as it is.
func NewSource(binary *objfile.Binary, level Level) (*Source, error) {
	switch {
	case binary.Machine() != elf.EM_X86_64:
		return nil, errors.New("it is not for x86-64")
	case binary.HasSection(".go.buildinfo") || binary.HasSection(".note.go.buildid"):
		return nil, errors.New("it has Go code, for which there is go build -race")
	case binary.HasSection("__rseq_cs"):
		return nil, errors.New("it has restartable sequences, which the kernel knows by their addresses")
	}
	s := &Source{binary: binary, level: level}
	for _, segment := range binary.Segments() {
		switch {
		case segment.IsCode && (segment.End > math.MaxInt32 || segment.Missing > 0):
			return nil, errors.New("its code is cut short, or lies beyond 2 GB")
		case segment.IsCode && !segment.IsFixed:
			return nil, errors.New("its code is writable")
		case segment.IsCode:
			s.code = append(s.code, binary.Instructions(segment)...)
		}
		if segment.IsFixed {
			s.fixed = append(s.fixed, objfile.Extent{Start: segment.Start, End: segment.End})
		}
	}
	if len(s.code) == 0 {
		return nil, errors.New("it has no code")
	}
	slices.SortFunc(s.code, func(a, b objfile.Extent) int { return cmp.Compare(a.Start, b.Start) })
	return s, nil
}

func (s *Source) isFixed(address uint64) bool {
	return slices.ContainsFunc(s.fixed, func(e objfile.Extent) bool { return e.Start <= address && address < e.End })
}

func (s *Source) span() (start, end uint64) {
	return s.code[0].Start, s.code[len(s.code)-1].End
}

// read returns the bytes from start to end, in a buffer that it may grow.
func (s *Source) read(buffer []byte, start, end uint64) []byte {
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	return buffer[:s.binary.Read(buffer, start)]
}

// Translate returns the copy, which begins with the given stubs.
func (s *Source) Translate(stubs []byte) (*Image, error) {
	start, end := s.span()
	if slices.ContainsFunc(s.binary.Dynamic().Pointers, func(p objfile.Pointer) bool { return start <= p.At && p.At < end }) {
		return nil, errors.New("the loader changes its code")
	}
	t := &translator{Source: s, entrances: map[uint64]uint32{}}
	t.out = append(make([]byte, 0, len(stubs)+5*int(end-start)), stubs...)
	t.places = make([]place, 0, (end-start)/4)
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
				return nil, errors.New("it was cut short while it was read")
			}
			t.function(at, bytes)
		}
	}
	t.link()
	if len(t.out) > math.MaxInt32 {
		return nil, errors.New("it has too much code")
	}
	return &Image{s, t.out, t.checks, t.places}, nil
}

// translator writes the copy of one file.
type translator struct {
	*Source
	assembler
	places    []place
	checks    []stretch
	links     []link
	entrances map[uint64]uint32 // where a direct call of each address leads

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

// link is a distance in the copy, which ends at an offset and is still to be filled in.
type link struct {
	end    uint32
	isCall bool
	target uint64
}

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

func (t *translator) branch(target uint64, isCall bool, opcode ...byte) {
	t.bytes(opcode...)
	t.word(0)
	t.links = append(t.links, link{t.here(), isCall, target})
}

// link fills in the distances, and adds the entrances and exits that they need.
func (t *translator) link() {
	for len(t.links) > 0 {
		l := t.links[0]
		t.links = t.links[1:]
		to, known := t.copyOf(l.target)
		if l.isCall {
			if to, known = t.entrances[l.target]; !known {
				to, t.entrances[l.target] = t.here(), t.here()
				t.entrance()
				t.branch(l.target, false, jump)
			}
		} else if !known {
			to = t.here()
			t.leaveFor(l.target)
		}
		le.PutUint32(t.out[l.end-4:], to-l.end)
	}
}

func (t *translator) copyOf(address uint64) (offset uint32, ok bool) {
	i, ok := slices.BinarySearchFunc(t.places, address, func(p place, address uint64) int { return cmp.Compare(uint64(p.original), address) })
	if ok {
		return t.places[i].copied, true
	}
	// Older libraries jump over the lock prefix while there is one thread. It does no harm then.
	var before [1]byte
	if i > 0 && uint64(t.places[i-1].original) == address-1 && t.binary.Read(before[:], address-1) == 1 && before[0] == 0xf0 {
		return t.places[i-1].copied, true
	}
	return 0, false
}

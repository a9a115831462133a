package supervise

import (
	"debug/elf"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"lockspy/disasm/x86"
	"lockspy/internal/list"
	"lockspy/internal/safefile"
	"lockspy/model"
	"lockspy/run/analysis"
	"lockspy/run/recorder"
)

// pointsOf returns the instructions that raced, and then others that may touch the same memory. The race
// detector tells only of a thread's first access between two synchronisations, and a bug may lie between later ones.
func pointsOf(racing []analysis.Instruction) (points []model.Point) {
	var others []model.Point
	for _, path := range list.Distinct(list.Map(racing, func(in analysis.Instruction) string { return in.Module })) {
		c := readCode(path)
		globals := map[uint64]bool{}
		for _, raced := range list.Filter(racing, func(in analysis.Instruction) bool { return in.Module == path }) {
			var in x86.Instruction
			if !in.Decode(c.from(raced.Address)) {
				continue
			}
			points = append(points, c.point(raced.Address, &in))
			if global, ok := globalOf(raced.Address, &in); ok {
				globals[global] = true
			} else if in.HasMemory {
				others = append(others, c.repeats(raced.Address, in.Memory)...)
			}
		}
		others = append(others, c.usersOf(globals)...)
	}
	for _, other := range others {
		isSame := func(p model.Point) bool { return p.Image == other.Image && p.Address == other.Address }
		if len(points) < recorder.MostPoints && !slices.ContainsFunc(points, isSame) {
			points = append(points, other)
		}
	}
	return points
}

// code is a file's instructions.
type code struct {
	name     string
	image    uint32
	segments map[uint64][]byte // by their addresses
}

// readCode returns none if the file cannot be read.
func readCode(path string) *code {
	c := &code{name: filepath.Base(path), segments: map[uint64][]byte{}}
	file, err := safefile.Open(path)
	if err != nil {
		return c
	}
	defer file.Close()
	object, err := elf.NewFile(file)
	if err != nil {
		return c
	}
	for i, segment := range list.Filter(object.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD }) {
		if i == 0 {
			c.image = recorder.ImageOf(segment.Open())
		}
		if segment.Flags&elf.PF_X != 0 {
			c.segments[segment.Vaddr], _ = io.ReadAll(segment.Open())
		}
	}
	return c
}

func (c *code) from(address uint64) []byte {
	for start, bytes := range c.segments {
		if address-start < uint64(len(bytes)) {
			return bytes[address-start:]
		}
	}
	return nil
}

// sweep yields the instructions from an address on, and passes over bytes that are none.
func (c *code) sweep(address uint64) iter.Seq2[uint64, *x86.Instruction] {
	return func(yield func(uint64, *x86.Instruction) bool) {
		var in x86.Instruction
		for rest, at := c.from(address), 0; at < len(rest); {
			switch {
			case !in.Decode(rest[at:]):
				at++
			case !yield(address+uint64(at), &in):
				return
			default:
				at += len(in.Bytes)
			}
		}
	}
}

func (c *code) point(address uint64, in *x86.Instruction) model.Point {
	return model.Point{File: c.name, Image: c.image, Address: model.Address(address), Code: slices.Clone(in.Bytes)}
}

// repeats returns the accesses at the same displacement from a pointer, up to the next return.
func (c *code) repeats(address uint64, first x86.Address) (points []model.Point) {
	const farthest, most, ret = 512, 8, 0xc3
	for at, in := range c.sweep(address) {
		if at > address+farthest || len(points) == most || in.Opcode == ret {
			break
		}
		if next := in.Memory; in.Access().Size > 0 && next.Displacement == first.Displacement && next.Base != x86.RIP && (next.Base != x86.RSP || first.Base == x86.RSP) {
			points = append(points, c.point(at, in))
		}
	}
	return points
}

// usersOf returns the accesses to some globals.
func (c *code) usersOf(globals map[uint64]bool) (points []model.Point) {
	if len(globals) == 0 {
		return nil
	}
	for _, start := range slices.Sorted(maps.Keys(c.segments)) {
		for at, in := range c.sweep(start) {
			if global, ok := globalOf(at, in); ok && globals[global] && in.Access().Size > 0 {
				points = append(points, c.point(at, in))
			}
		}
	}
	return points
}

func globalOf(address uint64, in *x86.Instruction) (global uint64, ok bool) {
	return address + uint64(len(in.Bytes)) + uint64(in.Memory.Displacement), in.HasMemory && in.Memory.Base == x86.RIP
}

// breakpointOf tells the scheduler's library what an instruction touches. If that is unknown, it counts as a store of no size.
func breakpointOf(point model.Point) recorder.Point {
	p := recorder.Point{Address: uint64(point.Address), Image: point.Image, Base: -1, Index: -1, Writes: true}
	var in x86.Instruction
	if !in.Decode(point.Code) {
		return recorder.Point{}
	}
	p.Length = uint8(copy(p.Code[:], in.Bytes))
	access, at := in.Access(), in.Memory
	if access.Size == 0 || at.Narrow || at.Segment == x86.GS {
		return p
	}
	p.Base, p.Index, p.Shift, p.Displacement, p.ThreadLocal = inContext(at.Base), inContext(at.Index), at.Scale, at.Displacement, at.Segment == x86.FS
	if at.Base == x86.RIP {
		p.Displacement += int32(p.Length)
	}
	p.Size, p.Reads, p.Writes = uint8(access.Size), !access.Writes || access.Manner == x86.Arithmetic, access.Writes
	return p
}

// inContext returns a register's place among those that the kernel saves for a signal handler.
func inContext(register x86.Register) int8 {
	if register == x86.None {
		return -1
	}
	return [...]int8{13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7, 16}[register]
}

// Package debuginfo tells from DWARF 2 to 5 which calls and local variables are at an
// address in the code, and which part of a variable is at one in the data.
//
// debug/dwarf wants every section unpacked and reads all units' abbreviations before it
// answers, and it cannot follow dwz's references. This reader touches only the
// units that it is asked about. It panics on bad bytes; objfile fences it.
package debuginfo

import (
	"iter"
	"slices"

	"lockspy/objfile/internal/ranges"
	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

// Data is the debug info of one file. It is not safe for concurrent use.
type Data struct {
	// Each is kept, for its bytes last only as long as it does.
	aranges, info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rangeLists unpack.Section
	// shared is the file into which dwz has moved what several files have in common.
	shared *Data
	// open gives the sections that few questions need, and opened keeps them.
	open   func(name string) unpack.Section
	opened map[string]unpack.Section

	starts  []uint64 // of the units seen so far, sorted
	units   map[uint64]*unit
	abbrevs map[abbrevKey]*abbrevTable

	code    ranges.Index[uint64] // the start of the unit for each range of code
	indexed map[uint64]bool      // the units that .debug_aranges has put in code
	scanned uint64               // the offset up to which the other units have been put there

	searches int // how many variables have been searched for
	globals  *globals
}

// New returns the debug info in the sections that open gives by name, without ".debug_".
// shared may be nil.
func New(open func(name string) unpack.Section, shared *Data) *Data {
	d := &Data{
		aranges: open("aranges"), info: open("info"), abbrev: open("abbrev"), line: open("line"),
		str: open("str"), lineStr: open("line_str"), strOffsets: open("str_offsets"),
		addr: open("addr"), ranges: open("ranges"), rangeLists: open("rnglists"),
		shared: shared, open: open,
		starts: []uint64{0}, units: map[uint64]*unit{}, abbrevs: map[abbrevKey]*abbrevTable{}, indexed: map[uint64]bool{},
	}
	d.readAranges(d.aranges.Bytes(0, d.aranges.Size()))
	unpack.Guide(d.info, d.landmarks)
	return d
}

func (d *Data) lazySection(name string) unpack.Section {
	if d.opened == nil {
		d.opened = map[string]unpack.Section{}
	}
	if _, ok := d.opened[name]; !ok {
		d.opened[name] = d.open(name)
	}
	return d.opened[name]
}

func (d *Data) readAranges(data []byte) {
	d.code.Grow(len(data) / 16)
	for sets := (wire.Reader{Data: data}); sets.More(); {
		start := sets.Pos
		r, offsetSize := sets.Record()
		r.Bytes(2) // the version
		unit := r.Uint(offsetSize)
		r.Bytes(2) // the sizes of an address and a segment
		r.Bytes(-(r.Pos - start) % 16)
		for len(r.Rest()) >= 16 {
			if low, size := r.Uint(8), r.Uint(8); isKept(low) {
				d.code.Add(low, low+size, unit)
			}
		}
		d.indexed[unit] = true
		d.starts = append(d.starts, unit)
	}
	slices.Sort(d.starts)
}

// isKept reports whether code at this address was linked. Linkers move the rest to 0 or 1.
func isKept(addr uint64) bool { return addr > 1 }

// unitFor returns the unit whose code covers addr, or nil, and the start of that range of its code.
// Units that .debug_aranges leaves out, as clang's are, are read only until it is found.
func (d *Data) unitFor(addr uint64) (u *unit, first uint64) {
	for r := range d.code.Covering(addr) {
		return d.unit(r.Value), r.Start
	}
	for d.scanned < d.info.Size() {
		start := d.scanned
		d.scanned = d.info.Size() // a bad length ends the scan for good
		d.scanned = start + recordSize(d.info, start)
		if d.indexed[start] {
			continue
		}
		u = d.readUnit(start)
		for low, high := range u.root.ranges() {
			d.code.Add(low, high, start)
			if low <= addr && addr < high {
				first = low
			}
		}
		if first != 0 {
			d.units[start] = u
			return u, first
		}
	}
	return nil, 0
}

// functionAt returns the function whose code covers addr, whichever unit it is in.
func (d *Data) functionAt(addr uint64) (entry, bool) {
	if u, _ := d.unitFor(addr); u != nil {
		return u.functionAt(addr)
	}
	return entry{}, false
}

// allUnits yields the start and size of every unit.
func (d *Data) allUnits() iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		for start := uint64(0); start < d.info.Size(); {
			size := recordSize(d.info, start)
			if !yield(start, size) {
				return
			}
			start += size
		}
	}
}

func (d *Data) unit(start uint64) *unit {
	if d.units[start] == nil {
		d.units[start] = d.readUnit(start)
	}
	return d.units[start]
}

// entryAt returns the entry at an offset in .debug_info, whichever unit it is in.
func (d *Data) entryAt(offset uint64) entry {
	i, found := slices.BinarySearch(d.starts, offset)
	if !found {
		i--
	}
	start := d.starts[i]
	var passed []uint64
	for {
		var size uint64
		if u := d.units[start]; u != nil {
			size = uint64(len(u.bytes))
		} else {
			size = recordSize(d.info, start)
		}
		if offset-start < size {
			d.starts = slices.Insert(d.starts, i+1, passed...)
			return d.unit(start).entryAt(offset - start)
		}
		start += size
		passed = append(passed, start)
	}
}

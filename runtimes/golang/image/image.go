// Package image reads the tables that Go's linker leaves even in a stripped binary: functions with their frames,
// lines and inlined calls, and the types that reflection needs. Those tell where the runtime keeps its state.
package image

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// The releases of Go 1 whose tables are understood.
const oldest, newest = 20, 26

// Image is the Go code of one module, at its addresses in a process. It is not safe for concurrent use.
type Image struct {
	Arch   *snapshot.Arch
	Module *objfile.Module
	// Release is 22 for Go 1.22.
	Release int
	// Constants has those whose pointers the loader sets, such as the types.
	Constants *Reader
	Layout

	// file has what the loader does not change.
	file   *Reader
	memory snapshot.Memory
	moduleData
	functions map[int]*Func
	byName    map[string]int
	indexed   int // how many functions byName has seen
	types     map[uint64]*Type
}

// moduleData is what is needed of runtime.moduledata.
type moduleData struct {
	names, units, files, values, funcs, index uint64
	count                                     int
	Text                                      Range
	// Data and BSS hold the variables that have pointers.
	Data, BSS Range
	// Variables is the address below which there are only code and constants.
	Variables          uint64
	descriptors        Range
	funcData           uint64
	typeLinks, typesIn uint64
}

// Range is a range of addresses.
type Range struct{ Start, End uint64 }

// Has reports whether addr is in the range.
func (r Range) Has(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Open reads the tables of a module. Its error says, as a clause, what is not understood.
func Open(p *snapshot.Process, m *objfile.Module) (*Image, error) {
	im, err := OpenFunctions(p, m)
	if err != nil {
		return nil, err
	}
	return im, im.findLayout()
}

// OpenFunctions is Open without the Layout.
func OpenFunctions(p *snapshot.Process, m *objfile.Module) (*Image, error) {
	im := &Image{
		Arch: p.Arch, Module: m, file: NewReader(overlay{m, p.Memory}), memory: p.Memory,
		functions: map[int]*Func{}, byName: map[string]int{}, types: map[uint64]*Type{},
	}
	info, _ := m.GoSection(".go.buildinfo")
	const versionAt = 32
	_, version, _ := strings.Cut(im.file.counted(info+versionAt), "go")
	if _, err := fmt.Sscanf(version, "1.%d", &im.Release); err != nil {
		return nil, errors.New("it does not say which Go built it")
	}
	if im.Release < oldest || im.Release > newest {
		return nil, fmt.Errorf("it was built with Go 1.%d, and lockspy knows 1.%d to 1.%d", im.Release, oldest, newest)
	}
	if im.Constants = im.file; m.Bias != 0 {
		im.Constants = NewReader(p.Memory)
	}
	if !im.readModuleData(im.findModuleData()) {
		return nil, errors.New("its table of functions was not found")
	}
	return im, nil
}

// IsConstant reports whether an address lies between the module's code and its variables.
func (im *Image) IsConstant(addr uint64) bool { return Range{im.Text.End, im.Data.Start}.Has(addr) }

// findModuleData looks for the pointers to the header of the function table and to the names that follow it.
func (im *Image) findModuleData() uint64 {
	if addr, size := im.Module.GoSection(".go.module"); size != 0 {
		return addr
	}
	const magic, longestHeader, longestSection = 0xfffffff1, 256, 256 << 20
	start, size := im.Module.GoSection(".noptrdata")
	for addr := start &^ 7; addr < start+min(size, longestSection); addr += 8 {
		header := im.Constants.U64(addr)
		if gap := im.Constants.U64(addr+8) - header; gap-1 < longestHeader && im.file.U32(header) == magic && im.file.U64(header+32) == gap {
			return addr
		}
	}
	return 0
}

func (im *Image) readModuleData(addr uint64) bool {
	var raw [384]byte
	if im.memory.Read(raw[:], addr) < len(raw) {
		return false
	}
	at := func(offset int) uint64 { return binary.LittleEndian.Uint64(raw[offset:]) }
	typeLinks := 352
	if im.Release >= 26 {
		typeLinks += 8
	}
	const mostFunctions, lowestHeap = 1 << 24, 1 << 32
	im.moduleData = moduleData{
		names: at(8), units: at(32), files: at(56), values: at(80), funcs: at(104), index: at(128), count: int(min(at(136), mostFunctions)) - 1,
		Text: Range{at(176), at(184)}, Variables: min(at(192), lowestHeap), Data: Range{at(208), at(216)}, BSS: Range{at(224), at(232)}, descriptors: Range{at(296), at(304)},
		funcData: at(320), typeLinks: at(typeLinks), typesIn: min(at(typeLinks+8), mostFunctions),
	}
	return im.count > 0 && im.Module.IsCode(im.Text.Start)
}

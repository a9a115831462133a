// Package image reads the tables that Go's linker leaves even in a stripped binary: functions with their frames,
// lines and inlined calls, and the types that reflection needs. Those tell where the runtime keeps its state.
//
// Any table may be garbage. What cannot be read is zero or empty, and every walk is bounded.
package image

import (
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
	Arch *snapshot.Arch
	// Release is 22 for Go 1.22.
	Release int
	// Constants reads those that have pointers, such as the types. In a PIE only the process has them right.
	Constants *Reader
	Layout
	moduleData

	// file reads what the loader does not change.
	file      *Reader
	functions map[int]*Func // by their places in the index
	types     map[uint64]*Type
	// wrapperID is the abi.FuncID of the functions that the compiler makes.
	wrapperID uint8
	// standardRoot is the folder that had the standard library. It is empty under -trimpath.
	standardRoot string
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
	if err := im.findLayout(p.Memory); err != nil {
		return nil, err
	}
	return im, nil
}

// OpenFunctions is Open for the functions' names and frames alone.
func OpenFunctions(p *snapshot.Process, m *objfile.Module) (*Image, error) {
	file := NewReader(fileFirst{m, p.Memory})
	im := &Image{Arch: p.Arch, Constants: file, file: file, functions: map[int]*Func{}, types: map[uint64]*Type{}}
	if m.Bias != 0 {
		im.Constants = NewReader(p.Memory)
	}
	if err := im.readRelease(m); err != nil {
		return nil, err
	}
	if !im.readModuleData(p.Memory, im.findModuleData(m)) || !m.IsCode(im.Text.Start) {
		return nil, errors.New("its table of functions was not found")
	}
	return im, nil
}

func (im *Image) readRelease(m *objfile.Module) error {
	const versionAt = 32
	info, _ := m.GoSection(".go.buildinfo")
	_, version, _ := strings.Cut(im.file.countedString(info+versionAt), "go")
	if _, err := fmt.Sscanf(version, "1.%d", &im.Release); err != nil {
		return errors.New("it does not say which Go built it")
	}
	if im.Release < oldest || im.Release > newest {
		return fmt.Errorf("it was built with Go 1.%d, and lockspy knows 1.%d to 1.%d", im.Release, oldest, newest)
	}
	return nil
}

// fileFirst reads a module's file where there is one, since that costs the target nothing.
type fileFirst struct{ file, memory snapshot.Memory }

func (f fileFirst) Read(p []byte, addr uint64) int {
	if n := f.file.Read(p, addr); n == len(p) {
		return n
	}
	return f.memory.Read(p, addr)
}

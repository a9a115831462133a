// Package image lays a binary out with its libraries, as the loader would, and finds which function calls which.
package image

import (
	"encoding/binary"
	"sort"
	"sync"
	"sync/atomic"

	"lockspy/disasm"
	"lockspy/objfile"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// Each module has an equal share of the addresses, and so has each symbol that no module defines.
const (
	moduleShift   = 36
	mostModules   = 1024
	firstImport   = (mostModules + 1) << moduleShift
	importSpacing = 4096
)

// Image is a binary and its libraries in one address space. It is a disasm.Image, and is safe for concurrent use.
type Image struct {
	Arch *snapshot.Arch
	// Modules has the binary first, and then its libraries in the order in which symbols are looked up.
	Modules []*Module
	// Missing are the libraries that were not found.
	Missing []string
	// Functions are the binary's, and those of the libraries that they lead to. Callees come before their callers.
	Functions []*Function

	targets map[uint64]*Function

	mu      sync.Mutex
	symbols map[string]uint64
	imports []string
}

// Function is a function, a part of one such as its .cold code, or an import without code.
type Function struct {
	Entry, End uint64
	Module     *Module // nil for an import
	// A call that is made by a part counts as its function's.
	Callers, Callees []*Function
	// InThreadLibrary is set if it belongs to the thread library, and UsesThreads if it is or may call such a one.
	InThreadLibrary, UsesThreads bool
	// Level is as in disasm.CallInfo.
	Level int

	isPart, visited bool
	lastCaller      *Function
	hasFrame        atomic.Pointer[bool] // once it is known
	// smallChain counts the small functions in the longest chain of such that begins with it.
	smallChain int
	// calls counts the calls of it, and lastCalls those after which their function has no more code.
	calls, lastCalls int
}

// Main returns the binary itself.
func (m *Image) Main() *Module { return m.Modules[0] }

// ModuleAt returns the module that has an address, or nil.
func (m *Image) ModuleAt(addr uint64) *Module {
	i := int(addr>>moduleShift) - 1
	if i < 0 && m.Main().Bias == 0 {
		i = 0
	}
	if i < 0 || i >= len(m.Modules) || !m.Modules[i].has(addr, func(*objfile.Segment) bool { return true }) {
		return nil
	}
	return m.Modules[i]
}

// FunctionAt returns the function or the part around pc, or nil.
func (m *Image) FunctionAt(pc uint64) *Function {
	module := m.ModuleAt(pc)
	if module == nil {
		return nil
	}
	all := module.allFunctions()
	if i := sort.Search(len(all), func(i int) bool { return all[i].End > pc }); i < len(all) && all[i].Entry <= pc {
		return &all[i]
	}
	return nil
}

func (m *Image) Read(p []byte, addr uint64) int {
	if module := m.ModuleAt(addr); module != nil {
		return module.Read(p, addr-module.Bias)
	}
	return 0
}

// Bounds implements disasm.Program.
func (m *Image) Bounds(pc uint64) (start, end uint64, ok bool) {
	if f := m.FunctionAt(pc); f != nil {
		return f.Entry, f.End, true
	}
	return 0, 0, false
}

// IsEntry implements disasm.Image.
func (m *Image) IsEntry(addr uint64) bool {
	f := m.FunctionAt(addr)
	return f != nil && f.Entry == addr
}

// IsPart implements disasm.Program.
func (m *Image) IsPart(pc uint64) bool {
	f := m.FunctionAt(pc)
	if f != nil && f.hasFrame.Load() == nil {
		f.hasFrame.Store(new(disasm.HasFrame(m.Arch, f.row())))
	}
	return f != nil && *f.hasFrame.Load()
}

func (f *Function) row() *cfi.Row { return f.Module.Row(f.Entry - f.Module.Bias) }

// Name implements disasm.Program. Of a library it knows only the exports, which spares looking for its debug file.
func (m *Image) Name(pc uint64) string {
	if pc >= firstImport {
		return m.importAt(pc)
	}
	switch module := m.ModuleAt(pc); {
	case module == nil:
		return ""
	case module != m.Main():
		return module.Export(pc)
	default:
		return module.SymbolAt(pc - module.Bias).Name
	}
}

// IsLibc implements disasm.Program. The C library is never loaded beside another file.
func (m *Image) IsLibc(uint64) bool { return false }

// Table implements disasm.Image.
func (m *Image) Table(addr uint64, size int64) (int64, bool) {
	var word [8]byte
	if module := m.ModuleAt(addr); module == nil || module.IsVariable(addr) || size < 1 || size > 8 || m.Read(word[:size], addr) < int(size) {
		return 0, false
	}
	if pointer, _, ok := m.Link(addr); ok && size == 8 {
		return int64(pointer), true
	}
	return int64(binary.LittleEndian.Uint64(word[:])) << (64 - 8*size) >> (64 - 8*size), true
}

// CallInfo implements disasm.Image.
func (m *Image) CallInfo(entry uint64) disasm.CallInfo {
	const rare, longestSmallChain = 8, 32
	f := m.targets[entry]
	if f == nil {
		return disasm.CallInfo{}
	}
	return disasm.CallInfo{
		Level: f.Level, UsesThreads: f.UsesThreads, IsSmall: 0 < f.smallChain && f.smallChain <= longestSmallChain, IsOutermost: len(f.Callers) == 0,
		// A compiler that knows so of an import often puts nothing after a call of it.
		NeverReturns: f.Module == nil && f.lastCalls > 0 && f.lastCalls*rare >= f.calls,
	}
}

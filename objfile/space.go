package objfile

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"lockspy/snapshot"
)

// VDSO is the Path of the module that the kernel maps into every process.
const VDSO = "[vdso]"

// Space is the ELF objects of one process.
type Space struct {
	store   *Store
	process *snapshot.Process
	modules func() []*Module
}

// Space returns the objects of a process. It opens nothing yet.
func (s *Store) Space(process *snapshot.Process) *Space {
	space := &Space{store: s, process: process}
	space.modules = sync.OnceValue(space.findModules)
	return space
}

// findModules groups the mappings by the object that they load.
func (s *Space) findModules() []*Module {
	var modules []*Module
	for rest := s.process.Mappings; len(rest) > 0; {
		length := 1
		if first := &rest[0]; !first.Shared && (first.Path == VDSO || strings.HasPrefix(first.Path, "/")) {
			length = objectLength(rest)
			if s.holdsCode(rest[:length]) {
				modules = append(modules, &Module{Path: first.Path, space: s, mappings: rest[:length]})
			}
		}
		rest = rest[length:]
	}
	return modules
}

// objectLength counts the mappings of the first one's file, and the anonymous ones between them.
func objectLength(mappings snapshot.Mappings) int {
	const maxAnonymous = 4
	last := 0
	for i := 1; i < len(mappings) && i-last <= maxAnonymous; i++ {
		m := &mappings[i]
		if m.Path == "" {
			continue
		}
		// Several segments may begin in a file's first page, but not after a later one.
		loadedAgain := m.Offset == 0 && mappings[last].Offset != 0
		if m.Path != mappings[0].Path || m.Inode != mappings[0].Inode || m.Shared || loadedAgain {
			break
		}
		last = i
	}
	return last + 1
}

// holdsCode tells a loaded object from a mapped data file, without opening it.
func (s *Space) holdsCode(mappings snapshot.Mappings) bool {
	first := &mappings[0]
	for i := range mappings {
		if m := &mappings[i]; m.Executable && m.Path != "" {
			return true
		}
	}
	if first.Offset != 0 || len(mappings) == 1 {
		return false
	}
	if !s.process.Dumped {
		return first.Path == s.process.Executable // its code may have been moved to huge pages
	}
	// gcore records no permissions for the ranges that it leaves out.
	magic, ok := snapshot.Uint32(s.process.Memory, first.Start)
	return !ok || magic == 0x464c457f
}

// Modules returns every mapped object in the order of their addresses, without opening any.
func (s *Space) Modules() []*Module { return s.modules() }

// Module returns the object whose image covers addr, its .bss included, or nil.
func (s *Space) Module(addr uint64) *Module {
	modules := s.modules()
	i := sort.Search(len(modules), func(i int) bool { return modules[i].mappings[0].Start > addr })
	// The vDSO and small files may lie in the hole between the loader's code and its data.
	if i > 1 && modules[i-1].Path == VDSO && addr >= modules[i-1].mappings[0].End {
		i--
	}
	if i == 0 {
		return nil
	}
	m := modules[i-1]
	end := m.mappings[len(m.mappings)-1].End
	if addr >= end {
		if bss := s.process.Mappings.At(addr); bss != nil && bss.Start > end && bss.Path != "" && bss.Path != m.Path {
			return nil
		}
	}
	switch f := m.open(); {
	case m.foreign:
		return nil
	case len(f.segments) == 0 && addr < end, f.segmentAt(addr-m.Bias) != nil:
		return m
	default:
		return nil
	}
}

// Function returns the raw name of the ELF symbol that covers pc, or "".
func (s *Space) Function(pc uint64) string {
	m := s.Module(pc)
	if m == nil {
		return ""
	}
	symbol := m.file.symbolAt(pc - m.Bias)
	if symbol.name == "" {
		symbol = m.source().symbolAt(pc - m.Bias)
	}
	if symbol.function {
		return symbol.name
	}
	if calls := m.file.goCalls(pc - m.Bias); calls != nil {
		return calls[0].Function
	}
	return ""
}

// Locate returns the calls at pc, the innermost inlined one first, or nil if nothing
// is known. The caller must not change the result.
func (s *Space) Locate(pc uint64) []Location {
	m := s.Module(pc)
	if m == nil {
		return nil
	}
	if !m.Interpreter.Load() {
		return m.source().locate(pc - m.Bias)
	}
	if name := s.Function(pc); name != "" {
		return []Location{{Function: ShortName(name)}}
	}
	return nil
}

// Variable names the global variable at addr, or returns "". With debug info the name
// is a path, such as bank.accounts[3].lock, that ends at the lock. size is the size
// of that lock, or 0 if it is not known.
func (s *Space) Variable(addr, size uint64) string {
	m := s.Module(addr)
	if m == nil {
		return ""
	}
	return m.source().variable(addr-m.Bias, size)
}

// Gaps returns what was needed so far and could not be read, by the paths of the modules.
func (s *Space) Gaps() []Gap {
	var gaps []Gap
	for _, m := range s.modules() {
		if m.opened.Load() {
			gaps = append(gaps, m.gaps()...)
		}
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.Kind, b.Kind)) })
	return slices.Compact(gaps)
}

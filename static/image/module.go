package image

import (
	"sync"

	"lockspy/internal/list"
	"lockspy/objfile"
)

// Module is one file of an image.
type Module struct {
	*objfile.Binary
	objfile.Dynamic
	// Bias is an address in the image less the same address in the file.
	Bias uint64

	segments []objfile.Segment
	// These are found when they are first needed.
	allFunctions func() []Function
	hasDebugInfo func() bool
	imports      func() map[string]bool
	names        func() map[uint64]string // of the exports
}

func (m *Module) has(addr uint64, test func(*objfile.Segment) bool) bool {
	for i := range m.segments {
		if s := &m.segments[i]; s.Start <= addr-m.Bias && addr-m.Bias < s.End && test(s) {
			return true
		}
	}
	return false
}

// HasDebugInfo is that of the binary, which is asked once.
func (m *Module) HasDebugInfo() bool { return m.hasDebugInfo() }

// IsVariable reports whether an address lies in memory that the program may write.
func (m *Module) IsVariable(addr uint64) bool {
	return !m.has(addr, func(s *objfile.Segment) bool { return s.IsFixed })
}

// Imports reports whether the module refers to a symbol through the loader.
func (m *Module) Imports(name string) bool { return m.imports()[name] }

// Export returns the name under which an address is exported, or "".
func (m *Module) Export(addr uint64) string { return m.names()[addr-m.Bias] }

func newModule(b *objfile.Binary) *Module {
	m := &Module{Binary: b, segments: b.Segments(), hasDebugInfo: sync.OnceValue(b.HasDebugInfo)}
	m.imports = sync.OnceValue(func() map[string]bool {
		imports := map[string]bool{}
		for _, p := range m.Pointers {
			if p.Symbol != "" {
				imports[p.Symbol] = true
			}
		}
		return imports
	})
	m.names = sync.OnceValue(func() map[uint64]string {
		names := make(map[uint64]string, len(m.Exports))
		for name, at := range m.Exports {
			names[at] = max(names[at], name)
		}
		return names
	})
	m.allFunctions = sync.OnceValue(func() []Function {
		return list.Map(m.Functions(), func(e objfile.Extent) Function {
			return Function{Entry: e.Start + m.Bias, End: e.End + m.Bias, Module: m}
		})
	})
	return m
}

// IsShared reports whether the module is a library.
func (m *Module) IsShared() bool { return m.Name != "" || !m.IsProgram }

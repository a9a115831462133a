package image

import (
	"cmp"
	"slices"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// Link implements disasm.Program. Every import is bound: if no module defines it, to an address of its own.
func (m *Image) Link(addr uint64) (pointer uint64, name string, ok bool) {
	module := m.ModuleAt(addr)
	if module == nil {
		return 0, "", false
	}
	isFixed := !module.IsVariable(addr)
	i, found := slices.BinarySearchFunc(module.Pointers, addr-module.Bias, func(p objfile.Pointer, at uint64) int { return cmp.Compare(p.At, at) })
	switch {
	case found && module.Pointers[i].Symbol != "":
		p := module.Pointers[i]
		return m.symbol(p.Symbol) + p.Addend, p.Symbol, isFixed || p.IsSlot
	case found:
		return module.Bias + module.Pointers[i].Addend, "", isFixed
	case isFixed: // it needs no relocation, or has a packed one
		word, _ := snapshot.Uint64(m, addr)
		const lowest = 4096
		return module.Bias + word, "", word >= lowest && m.ModuleAt(module.Bias+word) == module
	default:
		return 0, "", false
	}
}

func (m *Image) importAt(addr uint64) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := (addr - firstImport) / importSpacing; i < uint64(len(m.imports)) {
		return m.imports[i]
	}
	return ""
}

func (m *Image) symbol(name string) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	addr, known := m.symbols[name]
	if known {
		return addr
	}
	if module := m.definer(name); module != nil {
		addr = module.Bias + module.Exports[name]
	} else {
		addr, m.imports = firstImport+importSpacing*uint64(len(m.imports)), append(m.imports, name)
	}
	m.symbols[name] = addr
	return addr
}

func (m *Image) definer(name string) *Module {
	for _, module := range m.Modules {
		if _, ok := module.Exports[name]; ok {
			return module
		}
	}
	return nil
}

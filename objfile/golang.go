package objfile

import (
	"cmp"
	"debug/gosym"

	"lockspy/objfile/internal/debuginfo"
	"lockspy/objfile/internal/wire"
)

// goCalls looks addr up in the table that Go's runtime keeps even in a stripped binary.
func (f *file) goCalls(addr uint64) []debuginfo.Call {
	defer f.leave(f.enter())
	if !f.goRead {
		f.goRead = true
		f.goTable = f.readGoTable()
	}
	if f.goTable == nil {
		return nil
	}
	file, line, function := f.goTable.PCToLine(addr)
	if function == nil {
		return nil
	}
	return []debuginfo.Call{{Function: function.Name, File: file, Line: max(line, 0)}}
}

func (f *file) readGoTable() *gosym.Table {
	table := cmp.Or(f.section(".gopclntab"), f.section(".data.rel.ro.gopclntab")) // the second in a PIE, up to Go 1.25
	if table == nil {
		return nil
	}
	// gosym allocates by the header's counts. It has had this shape since Go 1.18.
	r := wire.Reader{Data: f.Fetch(table.data), Pos: 8}
	functions, files, text := r.Uint(8), r.Uint(8), r.Uint(8)
	if max(functions, files) > min(uint64(len(table.data))/32, maxSymbols/4) {
		return nil
	}
	if module := f.section(".go.module"); module != nil {
		const textField = 22 * 8 // of runtime.moduledata, which has a section of its own since Go 1.26
		text = (&wire.Reader{Data: f.Fetch(module.data), Pos: textField}).Uint(8)
	}
	if f.segmentAt(text) == nil || text == 0 {
		return nil
	}
	symbols, _ := gosym.NewTable(nil, gosym.NewLineTable(table.data, text))
	return symbols
}

// GoSection returns where one of the sections of Go's linker is in the process. Its size is 0 if there is none.
func (m *Module) GoSection(name string) (addr, size uint64) {
	f := m.open()
	defer f.leave(f.enter())
	if s := f.section(name); s != nil {
		return s.addr + m.Bias, uint64(len(s.data))
	}
	return 0, 0
}

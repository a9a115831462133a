package objfile

import (
	"debug/elf"

	"lockspy/objfile/cfi"
)

// row returns the unwind rules at addr, or nil.
func (f *file) row(addr uint64) (row *cfi.Row) {
	defer f.leave(f.enter())
	if row, ok := f.rows[addr]; ok {
		return row
	}
	if f.rows == nil {
		f.rows = map[uint64]*cfi.Row{}
		if header := f.segmentOf(elf.PT_GNU_EH_FRAME); header != nil && len(f.loaded(header.Vaddr)) > 0 {
			f.tables = append(f.tables, cfi.FromHeader(header.Vaddr, f.loaded))
		} else if s := f.section(".eh_frame"); s != nil {
			f.tables = append(f.tables, cfi.FromEHFrame(s.data, s.addr))
		}
	}
	f.rows[addr] = nil
	for _, table := range f.tables {
		if row = table.Row(addr); row != nil {
			break
		}
	}
	f.rows[addr] = row
	return row
}

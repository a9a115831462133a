package objfile

import (
	"debug/elf"

	"lockspy/objfile/cfi"
)

// rowCache is one unwind table of a file, and the rows found in it so far.
type rowCache struct {
	table *cfi.Table
	rows  map[uint64]*cfi.Row
}

func (c *rowCache) row(addr uint64, open func() *cfi.Table) *cfi.Row {
	if c.rows == nil {
		c.rows = map[uint64]*cfi.Row{}
		c.table = open()
	}
	if _, known := c.rows[addr]; !known && c.table != nil {
		c.rows[addr] = nil // in case of a panic
		c.rows[addr] = c.table.Row(addr)
	}
	return c.rows[addr]
}

// ehRow returns the rules that .eh_frame has for addr, or nil.
func (f *file) ehRow(addr uint64) *cfi.Row {
	defer f.leave(f.enter())
	return f.ehFrame.row(addr, func() *cfi.Table {
		if header := f.segmentOf(elf.PT_GNU_EH_FRAME); header != nil && len(f.loaded(header.Vaddr)) > 0 {
			return cfi.FromHeader(header.Vaddr, f.loaded)
		}
		if s := f.section(".eh_frame"); s != nil {
			return cfi.FromEHFrame(f.Fetch(s.data), s.addr)
		}
		return nil
	})
}

// debugRow returns the rules that .debug_frame has for addr, or nil.
func (f *file) debugRow(addr uint64) *cfi.Row {
	defer f.leave(f.enter())
	return f.debugFrame.row(addr, func() *cfi.Table {
		f.debugFrameBytes = f.debugSection("frame")
		return cfi.FromDebugFrame(f.debugFrameBytes.Bytes(0, f.debugFrameBytes.Size()))
	})
}

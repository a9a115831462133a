package image

import (
	"encoding/binary"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// moduleData is what is needed of runtime.moduledata, which says where the linker has put everything.
type moduleData struct {
	Text Range
	// Data and BSS hold the variables that have pointers.
	Data, BSS Range
	// constants lie between the code and the first variable. The types' descriptors are among them.
	constants, descriptors Range

	// These are the parts of the pclntab. A unit lists the files of one package, and values has the tables by PC.
	names, units, files, values, records uint64
	// index has the entry and the record of each function, in the order of their addresses.
	index         uint64
	functionCount int
	// funcData is where the offsets of the functions' further data start from.
	funcData uint64
	// typeLinks lists the types that have no name of their own, such as pointers.
	typeLinks     uint64
	typeLinkCount int
}

// IsConstant reports whether an address lies among the module's constants.
func (d *moduleData) IsConstant(addr uint64) bool { return d.constants.Has(addr) }

// findModuleData returns its address, or 0. Before Go 1.26 it has no section of its own. It
// starts with a pointer to the header of the pclntab, and one to the names that follow that header.
func (im *Image) findModuleData(m *objfile.Module) uint64 {
	if addr, size := m.GoSection(".go.module"); size != 0 {
		return addr
	}
	const magic, namesOffsetField, longestHeader, longestSection = 0xfffffff1, 32, 256, 256 << 20
	start, size := m.GoSection(".noptrdata")
	for addr := start &^ 7; addr < start+min(size, longestSection); addr += 8 {
		header := im.Constants.U64(addr)
		gap := im.Constants.U64(addr+8) - header
		if 0 < gap && gap <= longestHeader && im.file.U32(header) == magic && im.file.U64(header+namesOffsetField) == gap {
			return addr
		}
	}
	return 0
}

// readModuleData has the offsets of runtime/symtab.go in Go 1.20 to 1.26.
func (im *Image) readModuleData(memory snapshot.Memory, addr uint64) bool {
	var raw [384]byte
	if memory.Read(raw[:], addr) < len(raw) {
		return false
	}
	const longestSlice = 1 << 24
	at := func(offset int) uint64 { return binary.LittleEndian.Uint64(raw[offset:]) }
	rangeAt := func(offset int) Range { return Range{at(offset), at(offset + 8)} }
	lengthAt := func(slice int) int { return int(min(at(slice+8), longestSlice)) }
	typeLinks := 352
	if im.Release >= 26 {
		typeLinks += 8
	}
	im.moduleData = moduleData{
		names: at(8), units: at(32), files: at(56), values: at(80), records: at(104),
		index: at(128), functionCount: lengthAt(128) - 1, // the last entry only marks the end
		Text: rangeAt(176), constants: rangeAt(184), Data: rangeAt(208), BSS: rangeAt(224), descriptors: rangeAt(296),
		funcData: at(320), typeLinks: at(typeLinks), typeLinkCount: lengthAt(typeLinks),
	}
	return im.functionCount > 0
}

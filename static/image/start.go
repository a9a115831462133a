package image

import (
	"lockspy/disasm"
	"lockspy/snapshot"
)

// MainFunction returns the address that a program's start-up code hands to the C library, or 0. That finds main without symbols.
func (m *Image) MainFunction() uint64 {
	const magic, entryAt = 0x464c457f, 24 // of the ELF header, with which the first segment begins
	main := m.Main()
	header := main.Bias + main.segments[0].Start
	if first, _ := snapshot.Uint32(m, header); first != magic || main.IsShared() || !main.Imports("__libc_start_main") {
		return 0
	}
	entry, _ := snapshot.Uint64(m, header+entryAt)
	start := disasm.NewAnalyzer(m.Arch, m).Function(main.Bias + entry)
	if start == nil {
		return 0
	}
	for pc := range start.Sites() {
		if call := start.At(pc); call != nil {
			if address, ok := call.Argument(0).Constant(); ok && m.IsEntry(address) {
				return address
			}
		}
	}
	return 0
}

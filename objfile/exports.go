package objfile

import "bytes"

// HasSection reports whether the object has a section of this name.
func (m *Module) HasSection(name string) bool { return m.open().has(name) }

// MayExport reports whether a name occurs among the object's dynamic symbols. Unlike Lookup it
// reads neither the full symbol table nor a debug file, so it is cheap to ask of every program.
func (m *Module) MayExport(name string) bool {
	f := m.open()
	defer f.leave(f.enter())
	return bytes.Contains(f.Fetch(f.section(".dynstr").stored()), []byte(name+"\x00"))
}

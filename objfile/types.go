package objfile

import "lockspy/objfile/internal/debuginfo"

type (
	// Type is a type in a binary's debug info. Only that binary's methods can read it.
	Type = debuginfo.Type
	// Local is a function's variable that points to an object, or is one.
	Local = debuginfo.Local
	// Member is a lock or a pointer, and the way to it from the start of an object.
	Member = debuginfo.Member
)

// FrameAddress is the Register of a Local that is placed by the canonical frame address.
const FrameAddress = debuginfo.FrameAddress

// LocalsAt returns the variables that are in scope at pc, as far as their places are simple.
func (b *Binary) LocalsAt(pc uint64) (locals []Local) {
	b.source().withDWARF(func(d *debuginfo.Data) { locals = d.LocalsAt(pc) })
	return locals
}

// GlobalAt returns the type of the global variable that covers addr, and where that starts.
func (b *Binary) GlobalAt(addr uint64) (t Type, start uint64, ok bool) {
	if s := b.source().symbolAt(addr); s.name != "" && !s.function {
		start = s.addr
		b.source().withDWARF(func(d *debuginfo.Data) { t, ok = d.TypeAt(start) })
	}
	return t, start, ok
}

// LockIn returns the lock, condition variable, semaphore or thread ID at an offset in a type.
func (b *Binary) LockIn(t Type, offset uint64) (m Member, ok bool) {
	b.source().withDWARF(func(*debuginfo.Data) { m, ok = t.MemberAt(offset, false) })
	return m, ok
}

// PointerIn returns the pointer at an offset in a type.
func (b *Binary) PointerIn(t Type, offset uint64) (m Member, ok bool) {
	b.source().withDWARF(func(*debuginfo.Data) { m, ok = t.MemberAt(offset, true) })
	return m, ok
}

// PathThrough returns the way to a lock at some offset in what the global pointer at addr points to, such as ".accounts[3].mu", or "".
func (m *Module) PathThrough(addr, offset, size uint64) (path string) {
	m.source().withDWARF(func(d *debuginfo.Data) { path = d.PathThrough(addr-m.Bias, offset, size) })
	return path
}

// LocalTypes returns the types of the parameters and variables of the function at pc, if there is debug info.
func (m *Module) LocalTypes(pc uint64) (names []string) {
	m.source().withDWARF(func(d *debuginfo.Data) { names = d.LocalTypes(pc - m.Bias) })
	return names
}

// Unit is what a compilation unit tells of its source.
type Unit struct {
	Files []string
	// Atomics are the variables and members whose type is _Atomic. A pointer to one is there as "*name".
	Atomics map[string]bool
}

// UnitAt returns the unit that has the code at an address. It is empty without debug info.
func (s *Space) UnitAt(addr uint64) (unit Unit) {
	if m := s.Module(addr); m != nil {
		m.source().withDWARF(func(d *debuginfo.Data) { unit = Unit{d.FilesAt(addr - m.Bias), d.AtomicNames(addr - m.Bias)} })
	}
	return unit
}

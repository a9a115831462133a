package mutexstate

import (
	"bytes"

	"lockspy/objfile"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// Origin is the code that made a system call. It decides which decoders apply, for the
// same registers and bytes mean different things to each.
type Origin uint8

// The origins.
const (
	OtherCode Origin = iota // inline, or through syscall(2)
	Glibc
	Musl
)

// Libc is a process's C library.
type Libc struct {
	Flavour Origin
	Static  bool
}

func (t *Target) findLibc() Libc {
	switch t.Space.Libc() {
	case objfile.Glibc:
		return Libc{Flavour: Glibc}
	case objfile.Musl:
		return Libc{Flavour: Musl}
	case objfile.NoLibc:
	}
	// glibc's start-up code brings the note NT_GNU_ABI_TAG, and musl's does not.
	const abiTag = "\x04\x00\x00\x00\x10\x00\x00\x00\x01\x00\x00\x00GNU\x00"
	for _, m := range t.Mappings {
		if m.Path == t.Executable && m.Offset == 0 && bytes.Contains(t.Read(m.Start, 4096), []byte(abiTag)) {
			return Libc{Flavour: Glibc, Static: true}
		}
	}
	if program := t.Program(); program == nil || program.IsGo() && !hasSymbol(program, "pthread_create") {
		return Libc{Flavour: OtherCode, Static: true}
	}
	return Libc{Flavour: Musl, Static: true}
}

func hasSymbol(m *objfile.Module, name string) bool {
	_, _, ok := m.Lookup(name)
	return ok
}

// InLibc reports whether addr lies in a shared C library or its loader.
func (t *Target) InLibc(addr uint64) bool {
	m := t.Space.Module(addr)
	return m != nil && objfile.IsLibc(m.Path)
}

// LibcDepth returns how many of the innermost frames are in a shared C library.
func (t *Target) LibcDepth(frames []unwind.Frame) (depth int) {
	for depth < len(frames) && t.InLibc(frames[depth].Address()) {
		depth++
	}
	return depth
}

// TIDOffset is where the thread descriptor, to which a pthread_t points, keeps the TID.
func (t *Target) TIDOffset() int {
	switch onARM, isMusl := t.Arch == snapshot.ARM64, t.Libc().Flavour == Musl; {
	case isMusl && onARM:
		return snapshot.MuslTIDOnARM64
	case isMusl:
		return snapshot.MuslTIDOnAMD64
	case onARM:
		return snapshot.GlibcTIDOnARM64
	default:
		return snapshot.GlibcTIDOnAMD64
	}
}

// DescriptorTID returns the TID in the thread descriptor at addr, if there is one.
// Once its thread has exited, that is 0 or less.
func (t *Target) DescriptorTID(addr uint64) (tid int, ok bool) {
	offset := t.TIDOffset()
	b := t.Read(addr, offset+32)
	switch {
	case b == nil || addr%8 != 0:
	case t.Libc().Flavour == Musl:
		ok = b.U64(0) == addr
	case t.Arch == snapshot.AMD64:
		ok = b.U64(16) == addr
	default: // no pointer to itself, but the robust list's futex_offset is a constant
		ok = int64(b.U64(offset+snapshot.GlibcTIDToMark)) == snapshot.GlibcMark
	}
	if !ok {
		return 0, false
	}
	return int(int32(b.U32(offset))), true
}

// OriginOf tells which code made the system call that returns to pc.
func (t *Target) OriginOf(pc uint64) Origin {
	if t.Space.Module(pc-1) != nil && t.MayBeLibc(pc-1) && t.Space.Function(pc-1) != "syscall" {
		return t.Libc().Flavour
	}
	return OtherCode
}

// MayBeLibc is InLibc, but for a static libc, which cannot be told from the program, it is true of any address.
func (t *Target) MayBeLibc(addr uint64) bool {
	libc := t.Libc()
	return t.InLibc(addr) || libc.Static && libc.Flavour != OtherCode
}

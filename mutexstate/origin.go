package mutexstate

import (
	"bytes"

	"lockspy/objfile"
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

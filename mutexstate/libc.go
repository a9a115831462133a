package mutexstate

import (
	"bytes"
	"strings"

	"lockspy/objfile"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// origin is the code that made a system call. It decides which decoders apply, for the
// same registers and bytes mean different things to each.
type origin uint8

const (
	otherCode origin = iota // inline, or through syscall(2)
	glibc
	musl
	goRuntime
)

// library is a process's C library.
type library struct {
	flavour origin
	static  bool
}

func (t *Target) findLibc() library {
	switch t.Space.Libc() {
	case objfile.Glibc:
		return library{flavour: glibc}
	case objfile.Musl:
		return library{flavour: musl}
	case objfile.NoLibc:
	}
	// glibc's start-up code brings the note NT_GNU_ABI_TAG, and musl's does not.
	const abiTag = "\x04\x00\x00\x00\x10\x00\x00\x00\x01\x00\x00\x00GNU\x00"
	for _, m := range t.Mappings {
		if m.Path == t.Executable && m.Offset == 0 && bytes.Contains(t.read(m.Start, 4096), []byte(abiTag)) {
			return library{flavour: glibc, static: true}
		}
	}
	if program := t.program(); program == nil || program.IsGo() && !hasSymbol(program, "pthread_create") {
		return library{flavour: otherCode, static: true}
	}
	return library{flavour: musl, static: true}
}

func hasSymbol(m *objfile.Module, name string) bool {
	_, _, ok := m.Lookup(name)
	return ok
}

// inLibc reports whether addr lies in a shared C library or its loader.
func (t *Target) inLibc(addr uint64) bool {
	m := t.Space.Module(addr)
	return m != nil && objfile.IsLibc(m.Path)
}

// libcDepth returns how many of the innermost frames are in a shared C library.
func (t *Target) libcDepth(frames []unwind.Frame) (depth int) {
	for depth < len(frames) && t.inLibc(frames[depth].Address()) {
		depth++
	}
	return depth
}

func (t *Target) originOf(pc uint64) origin {
	m, libc := t.Space.Module(pc-1), t.libc()
	if m == nil {
		return otherCode
	}
	mayBeLibc := t.inLibc(pc-1) || libc.static && libc.flavour != otherCode
	switch name := t.Space.Function(pc - 1); {
	case m.IsGo() && (!mayBeLibc || strings.HasPrefix(name, "runtime.")):
		return goRuntime
	case mayBeLibc && name != "syscall":
		return libc.flavour
	default:
		return otherCode
	}
}

// tidOffset is where the thread descriptor, to which a pthread_t points, keeps the TID.
func (t *Target) tidOffset() int {
	switch onARM, isMusl := t.Arch == snapshot.ARM64, t.libc().flavour == musl; {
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

// descriptorTID returns the TID in the thread descriptor at addr, if there is one.
// Once its thread has exited, that is 0 or less.
func (t *Target) descriptorTID(addr uint64) (tid int, ok bool) {
	offset := t.tidOffset()
	b := t.read(addr, offset+32)
	switch {
	case b == nil || addr%8 != 0:
	case t.libc().flavour == musl:
		ok = b.u64(0) == addr
	case t.Arch == snapshot.AMD64:
		ok = b.u64(16) == addr
	default: // no pointer to itself, but the robust list's futex_offset is a constant
		ok = int64(b.u64(offset+snapshot.GlibcTIDToMark)) == snapshot.GlibcMark
	}
	if !ok {
		return 0, false
	}
	return int(int32(b.u32(offset))), true
}

package mutexstate

import (
	"lockspy/snapshot"
)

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

package corefile

import "lockspy/snapshot"

// On arm64 the descriptor ends at the thread pointer. musl's (1.2) has one size; glibc's
// depends on the release, so its mark is searched for.
const (
	muslSizeOnARM64  = 200
	glibcSpanOnARM64 = 3072
)

// descriptorTID returns the TID that libc keeps for the thread with this thread pointer.
func descriptorTID(p *snapshot.Process, pointer uint64) (int, bool) {
	locate := tidOnAMD64
	if p.Arch == snapshot.ARM64 {
		locate = tidOnARM64
	}
	tid := locate(p.Memory, pointer)
	return int(tid), tid > 0 && tid < snapshot.MaxTID
}

func tidOnAMD64(memory snapshot.Memory, pointer uint64) uint32 {
	var d [snapshot.GlibcTIDOnAMD64 + snapshot.GlibcTIDToMark + 8]byte
	n := memory.Read(d[:], pointer)
	switch {
	case n < snapshot.MuslTIDOnAMD64+4 || le.Uint64(d[:]) != pointer:
		return 0
	case int64(le.Uint64(d[snapshot.GlibcTIDOnAMD64+snapshot.GlibcTIDToMark:])) == snapshot.GlibcMark:
		return le.Uint32(d[snapshot.GlibcTIDOnAMD64:])
	case inMuslRing(memory, pointer, 16):
		return le.Uint32(d[snapshot.MuslTIDOnAMD64:])
	default:
		return 0
	}
}

func tidOnARM64(memory snapshot.Memory, pointer uint64) uint32 {
	if start := pointer - muslSizeOnARM64; inMuslRing(memory, start, 8) {
		tid, _ := snapshot.Uint32(memory, start+snapshot.MuslTIDOnARM64)
		return tid
	}
	// The main thread's descriptor may begin its mapping, so read downwards in steps.
	var word [snapshot.GlibcTIDToMark + 8]byte
	for below := uint64(1024); below < glibcSpanOnARM64; below += 16 {
		if memory.Read(word[:], pointer-below) == len(word) && int64(le.Uint64(word[snapshot.GlibcTIDToMark:])) == snapshot.GlibcMark {
			return le.Uint32(word[:])
		}
	}
	return 0
}

// inMuslRing reports whether start is a descriptor in musl's ring of threads, with
// the links to the previous and the next at this offset.
func inMuslRing(memory snapshot.Memory, start, links uint64) bool {
	self, _ := snapshot.Uint64(memory, start)
	previous, _ := snapshot.Uint64(memory, start+links)
	back, ok := snapshot.Uint64(memory, previous+links+8)
	return ok && self == start && back == start
}

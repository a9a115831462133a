package corefile

import "lockspy/snapshot"

// musl's struct pthread (1.2) begins with its own address. On arm64 it ends at the thread pointer.
const (
	muslTIDOnAMD64  = 48
	muslTIDOnARM64  = 32
	muslSizeOnARM64 = 200
)

// In glibc's struct pthread (2.17 to 2.43) the TID lies 24 bytes before
// robust_head.futex_offset, which is a constant. That finds it on arm64 too, where
// the structure ends at the thread pointer and its size depends on the release.
const (
	glibcTIDOnAMD64  = 720
	glibcTIDToMark   = 24
	glibcMark        = -32
	glibcSpanOnARM64 = 3072
)

const maxTID = 1 << 22 // PID_MAX_LIMIT

// descriptorTID returns the TID that libc keeps for the thread with this thread pointer.
func descriptorTID(p *snapshot.Process, pointer uint64) (int, bool) {
	locate := tidOnAMD64
	if p.Arch == snapshot.ARM64 {
		locate = tidOnARM64
	}
	tid := locate(p.Memory, pointer)
	return int(tid), tid > 0 && tid < maxTID
}

func tidOnAMD64(memory snapshot.Memory, pointer uint64) uint32 {
	var d [glibcTIDOnAMD64 + glibcTIDToMark + 8]byte
	n := memory.Read(d[:], pointer)
	switch {
	case n < muslTIDOnAMD64+4 || le.Uint64(d[:]) != pointer:
		return 0
	case int64(le.Uint64(d[glibcTIDOnAMD64+glibcTIDToMark:])) == glibcMark:
		return le.Uint32(d[glibcTIDOnAMD64:])
	case inMuslRing(memory, pointer, 16):
		return le.Uint32(d[muslTIDOnAMD64:])
	default:
		return 0
	}
}

func tidOnARM64(memory snapshot.Memory, pointer uint64) uint32 {
	if start := pointer - muslSizeOnARM64; inMuslRing(memory, start, 8) {
		tid, _ := snapshot.Uint32(memory, start+muslTIDOnARM64)
		return tid
	}
	// The main thread's descriptor may begin its mapping, so read downwards in steps.
	var word [glibcTIDToMark + 8]byte
	for below := uint64(1024); below < glibcSpanOnARM64; below += 16 {
		if memory.Read(word[:], pointer-below) == len(word) && int64(le.Uint64(word[glibcTIDToMark:])) == glibcMark {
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

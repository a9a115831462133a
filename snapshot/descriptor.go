package snapshot

// Where libc's thread descriptor, to which a pthread_t points, keeps the TID:
// glibc's struct pthread from 2.17 to 2.43, and musl's from 1.2.
const (
	GlibcTIDOnAMD64, GlibcTIDOnARM64 = 720, 208
	MuslTIDOnAMD64, MuslTIDOnARM64   = 48, 32
)

// In glibc's descriptor the TID lies GlibcTIDToMark bytes before robust_head.futex_offset,
// which is always GlibcMark.
const GlibcTIDToMark, GlibcMark = 24, -32

// MaxTID is the kernel's PID_MAX_LIMIT.
const MaxTID = 1 << 22

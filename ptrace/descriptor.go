package ptrace

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// robustList returns the address of a thread's list of robust mutexes, or 0. glibc registers one for
// every thread. Its head is in the thread's descriptor, which but for the leader's is at the top of its stack.
func robustList(tid int) uint64 {
	var head, size uint64
	_, _, _ = unix.Syscall(unix.SYS_GET_ROBUST_LIST, uintptr(tid), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	return head
}

// recordedTID returns the TID in glibc's descriptor of a thread, which is the one that
// its locks record, or 0 if there is no such descriptor.
func (t *target) recordedTID(tid int) int {
	const headToMark = 8
	var fields [snapshot.GlibcTIDToMark + 8]byte
	head := robustList(tid)
	if head == 0 || t.Read(fields[:], head+headToMark-snapshot.GlibcTIDToMark) != len(fields) {
		return 0
	}
	inner, mark := binary.NativeEndian.Uint32(fields[:]), binary.NativeEndian.Uint64(fields[snapshot.GlibcTIDToMark:])
	if int64(mark) != snapshot.GlibcMark || inner > snapshot.MaxTID {
		return 0
	}
	return int(inner)
}

// inOtherPIDNamespace reports whether the process's TIDs differ from those that lockspy sees.
func (t *target) inOtherPIDNamespace(leader *procfs.Status) bool {
	if leader.HasNamespaceIDs {
		return len(leader.IDs) > 1
	}
	theirs, _ := t.self.Link("ns/pid")
	ours, _ := procfs.Root.Link("/proc/self/ns/pid")
	return theirs != ours
}

package ptrace

import (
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

// innerTID returns the TID as the thread itself knows it, or 0 if that cannot be found.
func (t *target) innerTID(tid int, status *procfs.Status) int {
	if !t.hidesInnerTIDs {
		return status.InnerID()
	}
	head := robustList(tid)
	markAt := head + 8
	mark, _ := snapshot.Uint64(t, markAt)
	inner, _ := snapshot.Uint32(t, markAt-snapshot.GlibcTIDToMark)
	if head == 0 || int64(mark) != snapshot.GlibcMark || inner > snapshot.MaxTID {
		return 0
	}
	return int(inner)
}

// inOtherPIDNamespace reports whether the process's TIDs differ from those that lockspy sees.
func (t *target) inOtherPIDNamespace() bool {
	theirs, _ := t.self.Link("ns/pid")
	ours, _ := procfs.Root.Link("/proc/self/ns/pid")
	return theirs != ours
}

package recorder

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// robustList is the kernel's struct robust_list_head.
type robustList struct {
	first   *robustList
	offset  int64
	pending *atomic.Uint32
}

// showPresence keeps a thread's ID in word until leave is called. The word is a robust futex, so the kernel takes
// the ID out if lockspy is killed. The recorded program sees that at once, and without a system call.
func showPresence(word *atomic.Uint32) (leave func()) {
	step := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var pinned runtime.Pinner
		defer pinned.Unpin()
		list := &robustList{pending: word}
		list.first = list
		pinned.Pin(list)
		setRobustList(list)
		word.Store(uint32(unix.Gettid()))
		step <- struct{}{}

		<-step
		word.Store(0)
		setRobustList(nil)
		close(step)
	}()
	<-step
	return func() {
		step <- struct{}{}
		<-step
	}
}

// If the kernel refuses, a program that has lost lockspy still gives up when the log has long been full.
func setRobustList(list *robustList) {
	_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list), 0)
}

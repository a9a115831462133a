// Package warm spares a small look a tenth of its time, which would go to growing the heap and the stacks.
//
// Go initialises a package soon after those that it imports. This one imports next to nothing, so that it is among the first.
package warm

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	heapBytes = 1536 << 10 // what a small look allocates
	step      = 128 << 10  // the address space stays locked for this much
	// MADV_POPULATE_WRITE changes no byte. It fails where nothing is mapped yet, and before Linux 5.14.
	populateWrite = 23
)

// top is too large for a size class, so it lies where the heap grows.
var top *[40 << 10]byte

// init has the kernel fill in the heap's next pages on a spare processor, while other packages are initialised.
func init() {
	if runtime.GOMAXPROCS(0) > 1 {
		top = new([len(top)]byte)
		const largestPage = 64 << 10
		go populate(uintptr(unsafe.Pointer(top))&^(largestPage-1), heapBytes)
	}
	Stack()
}

func populate(start, size uintptr) {
	for at := start; at < start+size; at += step {
		_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, at, step, populateWrite)
	}
}

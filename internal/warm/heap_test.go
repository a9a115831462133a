package warm

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestPopulateFillsPagesInAndChangesNoByte(t *testing.T) {
	memory, err := unix.Mmap(-1, 0, 3*step, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(memory) }()
	// The heap's mapped part can end within reach.
	if err := unix.Mprotect(memory[2*step:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	copy(memory, "in use")
	start := uintptr(unsafe.Pointer(&memory[0]))

	populate(start, 3*step)

	resident := make([]byte, 2*step/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, start, 2*step, uintptr(unsafe.Pointer(&resident[0]))); errno != 0 {
		t.Fatal(errno)
	}
	if page := bytes.IndexByte(resident, 0); page >= 0 && unix.Madvise(memory[:step], unix.MADV_POPULATE_WRITE) == nil {
		t.Errorf("page %d is not resident", page)
	}
	if got := bytes.TrimRight(memory[:2*step], "\x00"); string(got) != "in use" {
		t.Errorf("the memory holds %q", got)
	}
}

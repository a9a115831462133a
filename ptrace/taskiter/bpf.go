package taskiter

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// bpf makes the system call, for a command that returns a descriptor. attributes is that command's part of union bpf_attr.
func bpf[T any](command uintptr, attributes *T) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attributes)), unsafe.Sizeof(*attributes))
	if errno != 0 {
		return -1, fmt.Errorf("bpf command %d: %w", command, errno)
	}
	return int(fd), nil
}

// loadProgram gives the kernel a program for the iterator that has this ID in its BTF.
func loadProgram(code []instruction, iterator uint32) (int, error) {
	// The kernel lets only programs under a licence that agrees with its own read its memory.
	licence := []byte("Dual MIT/GPL\x00")
	return bpf(unix.BPF_PROG_LOAD, &struct {
		kind, length  uint32
		code          *instruction
		licence       *byte
		_             [24]byte
		name          [16]byte
		_, attachKind uint32
		_             [36]byte
		attachTo      uint32
	}{
		kind: unix.BPF_PROG_TYPE_TRACING, length: uint32(len(code)), code: &code[0], licence: &licence[0],
		name: [16]byte([]byte("lockspy_threads\x00")), attachKind: unix.BPF_TRACE_ITER, attachTo: iterator,
	})
}

// iterate returns a file that has what a program writes for each thread of a process.
// A kernel that cannot keep to one process, as before Linux 6.1, refuses.
func iterate(program, pid int) (int, error) {
	only := &struct{ _, pid uint32 }{pid: uint32(pid)}
	link, err := bpf(unix.BPF_LINK_CREATE, &struct {
		program, _, attachKind, _ uint32
		only                      unsafe.Pointer
		onlySize, _               uint32
	}{program: uint32(program), attachKind: unix.BPF_TRACE_ITER, only: unsafe.Pointer(only), onlySize: uint32(unsafe.Sizeof(*only))})
	if err != nil {
		return -1, err
	}
	defer unix.Close(link)
	return bpf(unix.BPF_ITER_CREATE, &struct{ link, _ uint32 }{link: uint32(link)})
}

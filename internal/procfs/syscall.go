package procfs

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// Syscall is what a thread's syscall file says.
type Syscall struct {
	Running bool // then nothing else is known
	Number  int  // -1 if it is off the processor but in no system call
	Args    [6]uint64
	SP, PC  uint64
}

// Syscall reads a syscall file below d.
func (d Dir) Syscall(name string) (Syscall, error) {
	fd, err := d.OpenFile(name)
	if err != nil {
		return Syscall{}, err
	}
	defer unix.Close(fd)
	return ReadSyscall(fd)
}

// ReadSyscall reads an open syscall file, which each read fills anew.
func ReadSyscall(fd int) (Syscall, error) {
	var text [256]byte
	size, err := unix.Pread(fd, text[:], 0)
	if err != nil {
		return Syscall{}, err
	}
	var words [9]uint64
	n := 0
	for field := range bytes.FieldsSeq(text[:size]) {
		words[n%len(words)] = hexadecimal(field)
		n++
	}
	switch n {
	case 9:
		return Syscall{Number: int(decimal(text[:])), Args: [6]uint64(words[1:7]), SP: words[7], PC: words[8]}, nil
	case 3:
		return Syscall{Number: -1, SP: words[1], PC: words[2]}, nil
	default:
		return Syscall{Running: true}, nil
	}
}

// Package safefile opens files whose names an untrusted process chose. It looks
// before it opens, so a FIFO cannot block the caller and a device is never opened.
package safefile

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// ErrNotRegular is the error for anything but a regular file with contents.
var ErrNotRegular = errors.New("not a regular file, or empty")

// locate finds a file without opening it.
const locate = unix.O_PATH | unix.O_CLOEXEC

// Open opens a regular file for reading. It follows links, those of /proc too.
func Open(path string) (*os.File, error) {
	located, err := unix.Open(path, locate, 0)
	return reopen(path, located, err)
}

// OpenRoot opens a directory for OpenIn.
func OpenRoot(path string) (*os.File, error) {
	return os.OpenFile(path, locate|unix.O_DIRECTORY, 0)
}

// OpenIn is Open as if root were "/": neither ".." nor a link leads out of it.
func OpenIn(root *os.File, path string) (*os.File, error) {
	dir := int(root.Fd())
	located, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: locate, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
	// Kernels before 5.6 lack the call, seccomp may refuse it, and a rename anywhere can fail it.
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EAGAIN) {
		located, err = walk(dir, path)
	}
	return reopen(path, located, err)
}

// reopen trades the result of locating a file for a descriptor that can be read.
func reopen(path string, located int, err error) (*os.File, error) {
	if err == nil {
		defer func() { _ = unix.Close(located) }()
		var fd int
		if fd, err = openRegular(located); err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
	}
	return nil, &os.PathError{Op: "open", Path: path, Err: err}
}

func openRegular(located int) (int, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(located, &stat); err != nil {
		return -1, err
	}
	// The kernel's endless files, such as /proc/kmsg, are regular and claim to be empty.
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size == 0 {
		return -1, ErrNotRegular
	}
	// Without O_NONBLOCK, a lease on the file would hold the call up.
	return unix.Open("/proc/self/fd/"+strconv.Itoa(located), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

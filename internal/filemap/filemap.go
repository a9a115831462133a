// Package filemap puts a file's bytes in memory without risking a page fault that never ends.
//
// A dead NFS or FUSE server is a common cause of hangs. A goroutine that waits for
// it in a page fault cannot be preempted, so the next garbage collection would stop
// lockspy for good, deadline and all. One that waits in a system call holds up nothing.
package filemap

import (
	"errors"
	"io"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	chunk     = 128 << 10
	maxCopied = 2 << 30 // of one file
)

// Map is a file in memory. A nil Map stands for bytes that are all there already.
type Map struct {
	// Data is the whole file. Pass a part to Fetch before reading it.
	Data []byte

	remote  *os.File // nil if Data is mapped from the file
	mu      sync.Mutex
	fetched map[int]bool // by chunk
}

// Open maps a local file, and prepares to copy from any other. The caller may close file.
func Open(file *os.File, size int64) (*Map, error) {
	if !isLocal(file) {
		return Copy(file, size)
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	return &Map{Data: data}, err
}

// Copy is Open for a file that must not be mapped.
func Copy(file *os.File, size int64) (*Map, error) {
	data, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	own, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(data))
	}
	return &Map{Data: data, remote: os.NewFile(uintptr(own), file.Name()), fetched: map[int]bool{}}, nil
}

func isLocal(file *os.File) bool {
	const zfs = 0x2fc12fc1
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return false
	}
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfs,
		unix.OVERLAYFS_SUPER_MAGIC, unix.SQUASHFS_MAGIC, unix.EROFS_SUPER_MAGIC_V1, unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return true
	default:
		return false
	}
}

// Fetch makes a part of Data readable, and returns it. If the file cannot be read it
// panics, as reading a mapping would.
func (m *Map) Fetch(part []byte) []byte {
	if m == nil || m.remote == nil || len(part) == 0 {
		return part
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	start := m.offsetOf(part)
	for i := start / chunk; i*chunk < start+len(part); i++ {
		if !m.fetched[i] {
			if len(m.fetched) == maxCopied/chunk {
				panic("too much of a remote file is needed")
			}
			room := m.Data[i*chunk : min((i+1)*chunk, len(m.Data))]
			if n, err := m.remote.ReadAt(room, int64(i*chunk)); n < len(room) {
				panic(errors.Join(io.ErrUnexpectedEOF, err))
			}
			m.fetched[i] = true
		}
	}
	return part
}

// Release takes a mapped part of Data out of this process's memory. It stays readable.
func (m *Map) Release(part []byte) {
	if m == nil || m.remote != nil || len(part) == 0 {
		return
	}
	page, start := os.Getpagesize(), m.offsetOf(part)
	if first, end := (start+page-1)&^(page-1), (start+len(part))&^(page-1); first < end {
		_ = unix.Madvise(m.Data[first:end], unix.MADV_DONTNEED)
	}
}

func (m *Map) offsetOf(part []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.Data))))
}

// Close makes Data invalid.
func (m *Map) Close() {
	_ = unix.Munmap(m.Data)
	if m.remote != nil {
		go m.remote.Close() // which may wait for the server too
	}
}

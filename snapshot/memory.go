package snapshot

import (
	"encoding/binary"
	"sort"
)

// Memory reads a process's address space. It is safe for concurrent use.
type Memory interface {
	// Read fills p from addr on and returns how many bytes it could read. It
	// never invents zeros for what is absent: to a decoder, zero is a free lock.
	Read(p []byte, addr uint64) int
}

// Uint32 reads a 32-bit word, and reports whether it could.
func Uint32(m Memory, addr uint64) (uint32, bool) {
	var word [4]byte
	ok := m.Read(word[:], addr) == len(word)
	return binary.LittleEndian.Uint32(word[:]), ok
}

// Uint64 reads a 64-bit word, and reports whether it could.
func Uint64(m Memory, addr uint64) (uint64, bool) {
	var word [8]byte
	ok := m.Read(word[:], addr) == len(word)
	return binary.LittleEndian.Uint64(word[:]), ok
}

// Mapping is one range of an address space.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file
	// Path is a file's path, a kernel label such as [heap] or [vdso], or empty.
	Path string
	// Device and Inode identify the file. A core file records neither.
	Device, Inode uint64

	Readable, Writable, Executable bool
	Shared                         bool
	Deleted                        bool // the file has since been removed or replaced
}

// IsAnonymous reports whether a shared mapping has no name, so that only fork can pass it on.
func (m *Mapping) IsAnonymous() bool { return m.Path == "/dev/zero" }

// Mappings are ordered by address and do not overlap.
type Mappings []Mapping

// At returns the mapping that contains addr, or nil.
func (ms Mappings) At(addr uint64) *Mapping {
	i := sort.Search(len(ms), func(i int) bool { return ms[i].End > addr })
	if i == len(ms) || ms[i].Start > addr {
		return nil
	}
	return &ms[i]
}

// Package capture saves what a look reads of one process, and replays it, so that a bug seen in the
// field becomes a test that needs neither the program nor its libraries. The command in record makes one.
package capture

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// pageSize is the unit in which bytes are kept, so that a decoder can come to read a little more than it did.
const pageSize = 4096

// Capture is a process as far as one look read it.
type Capture struct {
	// Process lacks its Arch, Memory and Files, and its threads' general registers.
	Process   snapshot.Process
	ARM64     bool
	Registers map[int]map[int]uint64 // by TID and DWARF number
	// Memory has pages by address. The others cannot be read.
	Memory map[uint64][]byte
	// Files are the mapped ELF files by path.
	Files map[string]*File

	// source supplies the pages that Memory lacks, while the capture is being recorded.
	source func(addr uint64) []byte
	mu     sync.Mutex
}

// File is a file whose pages are zero unless they are listed.
type File struct {
	Size  int64
	Pages map[int64][]byte // by offset
}

// Load reads a capture that Save wrote.
func Load(path string) (*Capture, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(saved))
	c := new(Capture)
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is no capture: %w", path, err)
	}
	return c, nil
}

// Save writes the capture as compressed JSON.
func (c *Capture) Save(path string) error {
	var saved bytes.Buffer
	packed := gzip.NewWriter(&saved)
	if err := json.NewEncoder(packed).Encode(c); err != nil {
		return err
	}
	if err := packed.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, saved.Bytes(), 0o600)
}

// Replay returns the process, for diagnose.Dump.
func (c *Capture) Replay() *snapshot.Process {
	p := c.Process
	p.Arch, p.Memory, p.Files, p.Threads = snapshot.AMD64, memory{c}, files{c}, nil
	if c.ARM64 {
		p.Arch = snapshot.ARM64
	}
	for _, saved := range c.Process.Threads {
		t := *saved
		for number, value := range c.Registers[t.TID] {
			t.Regs.Set(number, value)
		}
		p.Threads = append(p.Threads, &t)
	}
	return &p
}

type memory struct{ *Capture }

func (m memory) Read(p []byte, addr uint64) (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for n < len(p) {
		at := addr + uint64(n)
		start := at &^ (pageSize - 1)
		if m.Memory[start] == nil && m.source != nil {
			if page := m.source(start); len(page) > 0 {
				m.Memory[start] = page
			}
		}
		page := m.Memory[start]
		if at-start >= uint64(len(page)) {
			break
		}
		n += copy(p[n:], page[at-start:])
	}
	return n
}

type files struct{ *Capture }

func (files) Open(string) (*os.File, error) { return nil, fs.ErrNotExist }

func (f files) OpenMapped(m *snapshot.Mapping) (*os.File, error) {
	saved := f.Files[m.Path]
	if saved == nil {
		return nil, fs.ErrNotExist
	}
	fd, err := unix.MemfdCreate("capture", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), m.Path)
	err = file.Truncate(saved.Size)
	for offset, page := range saved.Pages {
		if err == nil {
			_, err = file.WriteAt(page, offset)
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Package objfile reads the ELF files that a process has mapped: symbols, lines,
// variables and unwind tables, with their separate debug files.
//
// Everything is lazy, memory-mapped and safe for concurrent use. A file may be
// garbage, or be truncated while it is read: that loses answers, and nothing else.
package objfile

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"lockspy/internal/filemap"
)

// maxAge is how long Sweep keeps a file that is in use. Reading it afresh frees its
// caches, and finds debug files that were installed since.
const maxAge = time.Hour

// Options say where debug files are, beyond the usual places.
type Options struct {
	// DebugDirs are .build-id trees, or folders of unstripped binaries and debug files.
	DebugDirs []string
	// KeepsUnpacked trades memory for time, for one who asks about most of a file's debug info.
	KeepsUnpacked bool
}

// Store caches parsed files, for all processes and for repeated looks.
type Store struct {
	options Options

	mu    sync.Mutex
	files map[fileKey]*storedFile

	indexMu sync.Mutex
	index   map[string][]string // the paths under DebugDirs by build ID, once needed
}

// fileKey identifies a file on disk, or by its build ID an image that was read from memory.
type fileKey struct {
	device, inode uint64
	size          int64
	modified      syscall.Timespec
	buildID       string
}

type storedFile struct {
	load  func() (*file, error)
	added time.Time
	used  bool
}

// NewStore returns an empty store.
func NewStore(options Options) *Store {
	return &Store{options: options, files: map[fileKey]*storedFile{}}
}

// Sweep lets go of the files that no Space has asked for since the last Sweep.
// Spaces that exist stay usable: a file is unmapped once nothing refers to it.
func (s *Store) Sweep() {
	s.indexMu.Lock()
	s.index = nil
	s.indexMu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	for key, stored := range s.files {
		if !stored.used || time.Since(stored.added) > maxAge {
			delete(s.files, key)
		}
		stored.used = false
	}
}

// cached returns the file with this key, calling load if it is new.
func (s *Store) cached(key fileKey, load func() (*file, error)) (*file, error) {
	s.mu.Lock()
	stored := s.files[key]
	if stored == nil {
		stored = &storedFile{load: sync.OnceValues(load), added: time.Now()}
		s.files[key] = stored
	}
	stored.used = true
	s.mu.Unlock()
	return stored.load()
}

// adopt takes the result of opening a file, and returns that file parsed. It closes it.
func (s *Store) adopt(opened *os.File, err error) (*file, error) {
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	key := fileKey{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim}
	return s.cached(key, func() (*file, error) {
		f, err := mapFile(opened, stat.Size)
		if err == nil {
			runtime.AddCleanup(f, (*filemap.Map).Close, f.Map)
		}
		return f, err
	})
}

func mapFile(opened *os.File, size int64) (*file, error) {
	if size == 0 {
		return nil, errNotELF
	}
	mapping, err := filemap.Open(opened, size)
	if err != nil {
		return nil, err
	}
	f, err := parseFile(mapping.Data, mapping)
	if err != nil {
		mapping.Close()
		return nil, err
	}
	return f, nil
}

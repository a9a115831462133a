package recorder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// preload is the library at a path that the loader can open.
type preload struct {
	path   string
	memory *os.File // nil if it is on disk
}

// newPreload prefers a temporary file. The loader complains on stderr of a library that it
// cannot open, and a path in /proc fails for a child that changes user or outlives lockspy.
func newPreload() (*preload, error) {
	if path, err := writeTemporary(); err == nil {
		return &preload{path: path}, nil
	}
	memory, err := newMemoryFile(LibraryName)
	if err != nil {
		return nil, err
	}
	if _, err := memory.Write(library); err != nil {
		memory.Close()
		return nil, err
	}
	return &preload{procPath(memory), memory}, nil
}

func writeTemporary() (string, error) {
	var mount unix.Statfs_t
	dir := os.TempDir()
	if err := unix.Statfs(dir, &mount); err != nil || mount.Flags&unix.ST_NOEXEC != 0 || !filepath.IsAbs(dir) || strings.ContainsAny(dir, " :$") {
		return "", errors.New("no library can be preloaded from the temporary folder")
	}
	file, err := os.CreateTemp(dir, LibraryName+"-*.so")
	if err != nil {
		return "", err
	}
	_, err = file.Write(library)
	if err = errors.Join(err, file.Chmod(0o444), file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

func (p *preload) close(keep bool) {
	if p.memory != nil {
		p.memory.Close()
	} else if !keep {
		_ = os.Remove(p.path)
	}
}

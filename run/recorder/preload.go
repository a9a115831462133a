package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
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

// newPreload prefers a file that all of a user's runs share, and that stays. The loader complains on stderr
// of a library that it cannot open, and a path in /proc fails for a child that changes user or outlives lockspy.
func newPreload(library []byte) (*preload, error) {
	name := fmt.Sprintf("%s-%d-%08x.so", LibraryName, os.Geteuid(), crc32.ChecksumIEEE(library))
	var failures []error
	for _, dir := range temporaryFolders() {
		path := filepath.Join(dir, name)
		err := install(path, library)
		if err == nil {
			return &preload{path: path}, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", dir, err))
	}
	memory, err := newMemoryFile(LibraryName)
	if err != nil {
		return nil, fmt.Errorf("%w; nor will memory do: %w; it needs a folder such as /tmp that may be written and executed", errors.Join(failures...), err)
	}
	if _, err := memory.Write(library); err != nil {
		memory.Close()
		return nil, err
	}
	return &preload{procPath(memory), memory}, nil
}

func install(path string, library []byte) error {
	var mount unix.Statfs_t
	dir := filepath.Dir(path)
	switch err := unix.Statfs(dir, &mount); {
	case err != nil:
		return err
	case mount.Flags&unix.ST_NOEXEC != 0:
		return errors.New("it is mounted noexec")
	case !filepath.IsAbs(dir) || strings.ContainsAny(dir, " :$"):
		return errors.New("LD_PRELOAD cannot name it")
	case isInstalled(path, library):
		return nil
	}
	file, err := os.CreateTemp(dir, LibraryName+"-*")
	if err != nil {
		return err
	}
	_, err = file.Write(library)
	if err = errors.Join(err, file.Chmod(0o444), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// isInstalled trusts no file that another user could change, for anyone can foresee its name.
func isInstalled(path string, library []byte) bool {
	file, stat, err := openOwn(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content := make([]byte, len(library))
	_, err = io.ReadFull(file, content)
	return err == nil && stat.Mode&0o7777 == 0o444 && stat.Size == int64(len(library)) && bytes.Equal(content, library)
}

func (p *preload) close() {
	if p.memory != nil {
		p.memory.Close()
	}
}

// Package races is lockspy's side of a search for data races. It gives each process the checked copies
// of its code, and judges the unordered accesses that the process finds. See docs/races.md.
package races

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/run/races/translate"
)

// imageSuffix ends the name of each copy, on disk and among a process's mappings.
const imageSuffix = ".lockspy-copy"

// cache is the folder that keeps copies from one run to the next. Processes run what is in it, so it is the user's alone.
type cache struct {
	*os.Root
	path string
}

func openCache() (*cache, error) {
	own := fmt.Sprintf("lockspy-races-%d", os.Geteuid())
	folders := []string{filepath.Join(os.TempDir(), own), "/var/tmp/" + own}
	// Under sudo the home may be another user's, who is not to be left with root's folders.
	if home, err := os.UserCacheDir(); err == nil && (isOwn(home) || isOwn(filepath.Dir(home))) {
		folders = slices.Insert(folders, 0, filepath.Join(home, "lockspy", "races"))
	}
	var failures []error
	for _, folder := range folders {
		c, err := openFolder(folder)
		if err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", folder, err))
	}
	return nil, fmt.Errorf("there is no folder for translated code: %w; set XDG_CACHE_HOME to one of yours that may be written and executed", errors.Join(failures...))
}

func isOwn(path string) bool {
	info, err := os.Stat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

func openFolder(path string) (*cache, error) {
	const longest = 1000 // see recorder/c/races/code.h
	if !filepath.IsAbs(path) || len(path) > longest {
		return nil, errors.New("its path is relative or too long")
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	var mount unix.Statfs_t
	switch err := errors.Join(unix.Lstat(path, &stat), unix.Statfs(path, &mount), unix.Access(path, unix.W_OK)); {
	case err != nil:
		return nil, err
	case stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != os.Geteuid() || stat.Mode&0o077 != 0:
		return nil, errors.New("it is not a folder of yours alone")
	case mount.Flags&unix.ST_NOEXEC != 0:
		return nil, errors.New("it is mounted noexec")
	}
	root, err := os.OpenRoot(path)
	return &cache{root, path}, err
}

// has also marks the copy as used.
func (c *cache) has(name string) bool {
	file, err := c.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && translate.IsWhole(file, info.Size()) && c.Chtimes(name, time.Time{}, time.Now()) == nil
}

// put shows a file under its name only once all of it is on disk, since a hole would be run as code.
func (c *cache) put(name string, write func(*os.File) error) error {
	file, err := os.CreateTemp(c.path, "new-*")
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = c.Rename(filepath.Base(file.Name()), name)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// scratch returns a file without a name.
func (c *cache) scratch() (*os.File, error) {
	file, err := os.CreateTemp(c.path, "new-*")
	if err == nil {
		_ = os.Remove(file.Name()) // else trim will
	}
	return file, err
}

// trim removes what was used longest ago, but nothing that a run of the last hour may still need.
func (c *cache) trim() {
	const most = 2 << 30
	entries, _ := os.ReadDir(c.path)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, file := range files {
		if size += file.Size(); size > most && time.Since(file.ModTime()) > time.Hour {
			_ = c.Remove(file.Name())
		}
	}
}

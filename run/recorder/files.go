package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// sharedFile is memory that every descendant can open by its path, even one that has closed all its descriptors.
type sharedFile struct {
	*os.File
	path  string
	named bool
}

// newSharedFile prefers a file without a name, of which nothing is left if lockspy is killed.
func newSharedFile(name string, size int64) (*sharedFile, error) {
	file, err := newMemoryFile(name)
	if err == nil {
		if err := file.Truncate(size); err != nil {
			file.Close()
			return nil, err
		}
		return &sharedFile{File: file, path: procPath(file)}, nil
	}
	failures := []error{err}
	for _, dir := range append([]string{"/dev/shm"}, temporaryFolders()...) {
		removeAbandoned(dir, name)
		file, err := newNamedFile(dir, name, size)
		if err == nil {
			return file, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", dir, err))
	}
	return nil, fmt.Errorf("%w; it needs %d MB in /dev/shm or /tmp", errors.Join(failures...), size>>20+1)
}

func (f *sharedFile) close() {
	if f.named {
		_ = os.Remove(f.path)
	}
	f.Close()
}

// newMemoryFile makes a file that descendants can open by its procPath.
func newMemoryFile(name string) (*os.File, error) {
	// To open /proc/PID/fd to the user would hand over the capabilities with it.
	if isPrivileged() {
		return nil, errors.New("lockspy has capabilities or is setuid, so its children cannot open its descriptors")
	}
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("memfd_create, which needs Linux 3.17: %w", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

func procPath(file *os.File) string {
	self, _ := os.Readlink("/proc/self")
	return fmt.Sprintf("/proc/%s/fd/%d", self, file.Fd())
}

// newNamedFile makes a file that is locked for as long as it is in use.
func newNamedFile(dir, name string, size int64) (*sharedFile, error) {
	const longestFolder = 200 // c/environment.c has room for 255 bytes
	if !filepath.IsAbs(dir) || len(dir) > longestFolder {
		return nil, errors.New("its path is relative or too long")
	}
	file, err := os.CreateTemp(dir, name+"-*")
	if err != nil {
		return nil, err
	}
	f := &sharedFile{file, file.Name(), true}
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX); err == nil {
		// A hole would be SIGBUS for the program once the file system is full.
		_, err = f.Write(make([]byte, size))
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// removeAbandoned removes the named files of this user's runs that were killed.
func removeAbandoned(dir, name string) {
	paths, _ := filepath.Glob(filepath.Join(dir, name+"-[0-9]*"))
	for _, path := range paths {
		file, _, err := openOwn(path)
		if err != nil {
			continue
		}
		magic := make([]byte, len(logMagic))
		_, _ = file.ReadAt(magic, magicAt)
		if string(magic) == logMagic && unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.Remove(path)
		}
		file.Close()
	}
}

// openOwn opens a regular file of this user's, in a folder where others may have put anything.
func openOwn(path string) (*os.File, *unix.Stat_t, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || int(stat.Uid) != os.Geteuid() {
		file.Close()
		return nil, nil, os.ErrPermission
	}
	return file, &stat, nil
}

// temporaryFolders leaves out $TMPDIR if lockspy is privileged, as libc does: through
// /proc/PID/root it could lead to a folder that only CAP_SYS_PTRACE can reach.
func temporaryFolders() []string {
	folders := []string{"/tmp", "/var/tmp"}
	if isPrivileged() {
		return folders
	}
	return slices.Compact(append([]string{os.TempDir()}, folders...))
}

// isPrivileged reports whether exec gave lockspy rights that its user lacks.
func isPrivileged() bool {
	const atSecure = 23
	vector, _ := unix.Auxv()
	return slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == atSecure && entry[1] != 0 })
}

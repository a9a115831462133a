// Package recorder preloads the library in c/ into a command, and reads what it logs.
//
// The library is embedded ready-built, so that lockspy installs without a C compiler.
package recorder

//go:generate c/build

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Parts of the paths that a recorded process has mapped.
const (
	LibraryName = "lockspy-recorder"
	LogName     = "lockspy-log"
)

// Recorder records one run of a command, with all its descendants.
type Recorder struct {
	log     *log
	library *preload
}

// New prepares a recording. With a plan, the threads are steered by it.
func New(plan *Plan) (*Recorder, error) {
	log, err := newLog(plan.encode())
	if err != nil {
		return nil, fmt.Errorf("cannot make the recorder's log: %w", err)
	}
	library, err := newPreload()
	if err != nil {
		log.close()
		return nil, fmt.Errorf("cannot unpack the recorder: %w", err)
	}
	return &Recorder{log, library}, nil
}

// Environment returns env with what makes a process record itself.
func (r *Recorder) Environment(env []string) []string {
	// Other preloaded libraries keep their places, but for the recorder of an outer lockspy.
	preloads := strings.FieldsFunc(lookup(env, "LD_PRELOAD"), func(c rune) bool { return c == ':' || c == ' ' })
	preloads = slices.DeleteFunc(preloads, func(path string) bool {
		return strings.Contains(path, LibraryName) || filepath.Dir(path) == filepath.Dir(lookup(env, "LOCKSPY_LOG")) && filepath.IsAbs(path)
	})
	// AddressSanitizer refuses to come second, lest its allocator be replaced. The recorder has none.
	asan := strings.TrimPrefix(lookup(env, "ASAN_OPTIONS")+":verify_asan_link_order=0", ":")

	env = set(slices.Clone(env), "LD_PRELOAD", strings.Join(append(preloads, r.library.path), ":"))
	return set(set(env, "ASAN_OPTIONS", asan), "LOCKSPY_LOG", procPath(r.log.file))
}

// Close ends the recording. Processes that outlive it run on unrecorded, and their
// children will look for the library: for their sake, keep leaves it in place.
func (r *Recorder) Close(keep bool) {
	r.log.close()
	r.library.close(keep)
}

func lookup(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func set(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

func newMemoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// procPath lets a descendant open a file of ours, even one that has closed all its descriptors.
func procPath(file *os.File) string {
	self, _ := os.Readlink("/proc/self")
	return fmt.Sprintf("/proc/%s/fd/%d", self, file.Fd())
}

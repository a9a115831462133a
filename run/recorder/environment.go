package recorder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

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
	env = set(set(env, "ASAN_OPTIONS", asan), r.variable, r.log.file.path)
	// Filters that lockspy itself lives under, such as a container's, are taken to allow the recorder's few calls.
	// c/verdict.h has the format.
	if filters := seccompFilters(); filters > 0 {
		env = set(env, "LOCKSPY_FILTERS", fmt.Sprintf("%08x%08x", filters, 0))
	}
	return env
}

// Behind is Environment for one that has the race detector already. That then sees each call before the scheduler does.
func (s *Scheduler) Behind(env []string) []string {
	return set(set(slices.Clone(env), "LD_PRELOAD", lookup(env, "LD_PRELOAD")+":"+s.library.path), s.variable, s.log.file.path)
}

// seccompFilters counts lockspy's own. Before Linux 5.9 the kernel tells only whether there are any.
func seccompFilters() (count int) {
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		if line == "Seccomp:\t2\n" {
			count = 1
		} else if number, ok := strings.CutPrefix(line, "Seccomp_filters:"); ok {
			count, _ = strconv.Atoi(strings.TrimSpace(number))
		}
	}
	return count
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

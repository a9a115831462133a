package peers

import (
	"maps"
	"slices"
	"strings"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

const ringName = "anon_inode:[io_uring]"

// ring is an io_uring, as its fdinfo shows it (io_uring/fdinfo.c).
type ring struct {
	openFile
	pending bool
	// files are those registered with it, which need be in no descriptor table. Older
	// kernels give no name for a pipe, and at most the protocol for a socket.
	files []string
}

func readRing(f openFile) ring {
	info, _ := procfs.Root.Text(f.path("fdinfo"))
	return parseRing(f, info)
}

func parseRing(f openFile, info string) ring {
	r, values, section := ring{openFile: f}, map[string]string{}, ""
	for line := range strings.Lines(info) {
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); {
		case line[0] <= '9': // an entry of a list starts with a space or its index
			if section == "UserFiles" {
				r.files = append(r.files, value)
			}
			r.pending = r.pending || section == "PollList"
		default:
			section, values[key] = key, value
		}
	}
	taken := values["SqHead"]
	if thread := values["SqThread"]; thread != "" && thread != "-1" {
		taken = values["SqTail"] // a kernel thread will take the rest
	}
	// Without the counters, as on older kernels or while the ring is locked, nothing says that it is idle.
	r.pending = r.pending || taken == "" || taken != values["CqTail"]
	return r
}

// HasPendingIO implements snapshot.Kernel.
func (k *Kernel) HasPendingIO(pid int) bool {
	if rings := k.descriptors().rings[pid]; len(rings) > 0 {
		return slices.ContainsFunc(rings, func(r ring) bool { return r.pending })
	}
	// A ring lives on in its mapping when its descriptor is closed, and then nothing says that it is idle.
	return remember(&k.closedRings, pid, func() bool {
		mappings, _ := procfs.Root.Text(procfs.Path(pid, "maps"))
		return strings.Contains(mappings, " "+ringName+"\n")
	})
}

// registered returns the rings that hold a pipe or socket. Which end they have is not told.
func (index *descriptorIndex) registered(target string) (found []snapshot.Descriptor) {
	for _, pid := range slices.Sorted(maps.Keys(index.rings)) {
		for _, r := range index.rings[pid] {
			if slices.Contains(r.files, target) {
				found = append(found, snapshot.Descriptor{PID: pid, TID: r.via, FD: r.fd, Target: target, Reads: true, Writes: true})
			}
		}
	}
	return found
}

// usersOfUnnamedFiles returns the processes with a registered file that could be any pipe or socket.
func (index *descriptorIndex) usersOfUnnamedFiles() (pids []int) {
	for pid, rings := range index.rings {
		if slices.ContainsFunc(rings, func(r ring) bool { return slices.ContainsFunc(r.files, isUnnamed) }) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isUnnamed(file string) bool {
	return file == "" || strings.HasPrefix(file, "UNIX") || strings.HasPrefix(file, "TCP")
}

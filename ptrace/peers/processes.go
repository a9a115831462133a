package peers

import (
	"strconv"
	"strings"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
)

// eachProcess reads every process in parallel and then collects the results in order.
// A process may hand what it has to a new child and then exit, so it goes on until there
// is nothing new, and reports whether it came to that.
func eachProcess[T any](read func(pid int) T, collect func(pid int, result T)) (settled bool) {
	const mostListings = 4
	start, seen := kernelSetting("ns_last_pid"), map[int]bool{}
	for range mostListings {
		all, _ := procfs.Root.Numbers("/proc")
		var pids []int
		for _, pid := range all {
			if !seen[pid] {
				seen[pid] = true
				pids = append(pids, pid)
			}
		}
		if len(pids) == 0 {
			return true
		}
		results := make([]T, len(pids))
		parallel.For(len(pids), 16, func(i int) { results[i] = read(pids[i]) })
		for i, pid := range pids {
			collect(pid, results[i])
		}
	}
	return catchUp(start, func(pid int) {
		if seen[pid] {
			return
		}
		if status, err := procfs.Root.Status(procfs.Path(pid, "status")); err == nil && status.PID == pid {
			collect(pid, read(pid))
		}
	})
}

// catchUp visits each ID that the kernel has given out since the one named, and reports whether it
// reached the newest. A busy machine forks faster than /proc can be listed, but not faster than
// this. And as a child comes after its parent, no chain of forks and exits slips through.
func catchUp(id int, visit func(id int)) bool {
	const mostVisits = 1 << 16
	newest, limit := id, kernelSetting("pid_max")
	for visits := 0; id > 0 && visits < mostVisits; visits++ {
		if id == newest {
			if newest = kernelSetting("ns_last_pid"); id == newest {
				return true
			}
		}
		if id++; id >= limit {
			id = 1
		}
		visit(id)
	}
	return false
}

// kernelSetting returns a number from /proc/sys/kernel, or 0.
func kernelSetting(name string) int {
	text, _ := procfs.Root.Text("/proc/sys/kernel/" + name)
	value, _ := strconv.Atoi(strings.TrimSpace(text))
	return value
}

package supervise

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"lockspy/run/recorder"
)

// unrecorded collects the names of the programs that ran without the recorder.
type unrecorded struct {
	names []string
	// polls counts the times that each process of the tree has been seen.
	polls map[int]int
}

// check reads each process at its second poll: at its first, it may still be loading.
func (u *unrecorded) check(tree []int) {
	polls := map[int]int{}
	for _, pid := range tree {
		if polls[pid] = u.polls[pid] + 1; polls[pid] == 2 {
			u.read(pid)
		}
	}
	u.polls = polls
}

func (u *unrecorded) read(pid int) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if os.IsPermission(err) || len(maps) > 0 && !bytes.Contains(maps, []byte(recorder.LogName)) {
		if name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); err == nil {
			u.add(strings.TrimSuffix(string(name), "\n"))
		}
	}
}

func (u *unrecorded) add(name string) {
	const mostNames, commLength = 8, 15
	if name = name[:min(len(name), commLength)]; len(u.names) < mostNames && !slices.Contains(u.names, name) {
		u.names = append(u.names, name)
	}
}

func (u *unrecorded) String() string { return strings.Join(u.names, ", ") }

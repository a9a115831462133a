package ptrace

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
)

// Listed is a process as a list of processes shows it.
type Listed struct {
	PID, Threads int
	Name, User   string
}

// List returns every live user process but lockspy itself, by PID.
func List() ([]Listed, error) {
	pids, err := procfs.Root.Numbers("/proc")
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w; is /proc mounted?", err)
	}
	users, self := userNames(), os.Getpid()
	list := make([]Listed, len(pids))
	parallel.For(len(pids), 32, func(i int) {
		status, err := procfs.Root.Status(procfs.Path(pids[i], "status"))
		if err == nil && pids[i] != self && (status.HasMemory || status.Threads > 1) {
			list[i] = Listed{PID: pids[i], Threads: status.Threads, Name: status.Name, User: users.of(status.UID)}
		}
	})
	return slices.DeleteFunc(list, func(l Listed) bool { return l.PID == 0 }), nil
}

// users maps user IDs, in decimal, to names. Package os/user would link the C library.
type users map[string]string

func userNames() users {
	names := users{}
	passwd, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && names[fields[2]] == "" {
			names[fields[2]] = fields[0]
		}
	}
	return names
}

func (u users) of(uid int) string {
	number := strconv.Itoa(uid)
	if name, ok := u[number]; ok {
		return name
	}
	return number
}

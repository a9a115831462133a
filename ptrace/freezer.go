package ptrace

import (
	"path"
	"strings"

	"lockspy/internal/procfs"
)

// isFrozen tells from a process's cgroup file whether the freezer holds it.
func isFrozen(cgroups string) bool {
	says := func(mount, group, file, what string) bool {
		text, _ := procfs.Root.Text(path.Join("/sys/fs/cgroup", mount, group, file))
		return strings.Contains(text, what)
	}
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 || strings.HasPrefix(fields[2], "/..") { // outside our cgroup namespace
			continue
		}
		switch controllers, group := fields[1], fields[2]; {
		case controllers == "freezer" && group != "/" && says("freezer", group, "freezer.state", "FROZEN"),
			controllers == "" && says("", group, "cgroup.events", "frozen 1"),
			controllers == "" && group != "/" && says("unified", group, "cgroup.events", "frozen 1"):
			return true
		}
	}
	return false
}

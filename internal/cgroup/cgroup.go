// Package cgroup tells from a process's control group where it runs.
package cgroup

import (
	"slices"
	"strings"
)

// shortID is how many digits of a container's ID docker, podman and crictl show and accept.
const shortID = 12

// Owner returns the container or, outside one, the systemd unit of a cgroup.
// It takes one path, or all of /proc/PID/cgroup (v1 or v2).
func Owner(cgroup string) (container, unit string) {
	for line := range strings.Lines(cgroup) {
		_, path, _ := strings.Cut(strings.TrimSpace(line), "/")
		names := strings.Split(path, "/")
		if container = containerIn(names); container != "" {
			return container, ""
		}
		// v1 has a line for each controller, and only systemd's own is sure to reach the unit.
		if found := unitIn(names); found != "" && (unit == "" || strings.Contains(line, ":name=systemd:")) {
			unit = found
		}
	}
	return "", unit
}

// containerIn returns the outermost container, which is the one that the host's tools know.
func containerIn(names []string) string {
	for i, name := range names {
		if lxc, ok := strings.CutPrefix(name, "lxc.payload."); ok {
			return lxc
		}
		if i > 0 && names[i-1] == "lxc" {
			return name
		}
		// ID, docker-ID.scope, cri-containerd-ID.scope, crio-ID, libpod-ID.scope, POD.slice:cri-containerd:ID.
		name = strings.TrimSuffix(name, ".scope")
		start := strings.LastIndexAny(name, "-:") + 1
		runtime, id := name[:start], name[start:]
		// conmon watches a container from outside it.
		if len(id) == 64 && strings.Trim(id, "0123456789abcdef") == "" && !strings.HasSuffix(runtime, "conmon-") {
			return id[:shortID]
		}
	}
	return ""
}

// unitIn returns the innermost unit: a user's own service, not the user@.service above it.
func unitIn(names []string) string {
	for _, name := range slices.Backward(names) {
		if strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".scope") {
			return strings.TrimPrefix(name, "_") // systemd's escape for names that the kernel reserves
		}
	}
	return ""
}

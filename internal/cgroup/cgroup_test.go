package cgroup

import (
	"strings"
	"testing"
)

func TestOwner(t *testing.T) {
	const short = "0123456789ab"
	id := short + strings.Repeat("f", 52)
	for _, c := range []struct{ cgroup, container, unit string }{
		{"", "", ""},
		{"0::/\n", "", ""},
		{"/system.slice/nginx.service", "", "nginx.service"},
		{"0::/system.slice/system-postgresql.slice/postgresql@15-main.service\n", "", "postgresql@15-main.service"},
		{"/system.slice/systemd-udevd.service/udev", "", "systemd-udevd.service"},
		{"/user.slice/user-1000.slice/user@1000.service/app.slice/sync.service", "", "sync.service"},
		{"/user.slice/user-1000.slice/session-3.scope", "", "session-3.scope"},
		{"4:pids:/user.slice/user@1.service\n3:cpu:/\n1:name=systemd:/user.slice/user@1.service/a.service\n", "", "a.service"},
		{"/docker/" + id, short, ""},
		{"5:cpuset:/\n4:memory:/docker/" + id + "\n0::/system.slice/containerd.service\n", short, ""},
		{"/system.slice/docker-" + id + ".scope", short, ""},
		{"/system.slice/docker-" + id + ".scope/system.slice/cron.service", short, ""},
		{"/machine.slice/libpod-" + id + ".scope/container", short, ""},
		{"/machine.slice/libpod-conmon-" + id + ".scope", "", "libpod-conmon-" + id + ".scope"},
		{"/kubepods/burstable/pod5f2c1d9e-0b1a-4c57-9f0e-3d1f6a7b8c9d/" + id, short, ""},
		{"/kubepods.slice/kubepods-pod5f2c_0b1a.slice/cri-containerd-" + id + ".scope", short, ""},
		{"/kubepods.slice/kubepods-pod5f2c_0b1a.slice/crio-" + id + ".scope", short, ""},
		{"/system.slice/containerd.service/kubepods-pod5f2c.slice:cri-containerd:" + id, short, ""},
		{"0::/../../kubepods-pod5f2c.slice/cri-containerd-" + id + ".scope", short, ""}, // seen from another container
		{"/lxc.payload.web/system.slice/cron.service", "web", ""},
		{"/lxc/104/ns/init.scope", "104", ""},
	} {
		if container, unit := Owner(c.cgroup); container != c.container || unit != c.unit {
			t.Errorf("%q: got %q and %q, want %q and %q", c.cgroup, container, unit, c.container, c.unit)
		}
	}
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

// cluster is hosts made of namespaces, on a network that has no way out. Their PIDs collide.
type cluster struct {
	t       testing.TB
	dir     string
	service string
	hub     *fixture.Process
	hosts   []*clusterHost
}

type clusterHost struct {
	*cluster
	name   string
	number int
	init   string // its first process, by the PID that it has outside
}

func (h *clusterHost) address() string { return fmt.Sprintf("192.0.2.%d", h.number) }

// newCluster joins hosts named h1 and so on by a bridge or, given a delay in milliseconds and a loss in percent, by a bad wire.
func newCluster(t testing.TB, count int, delayAndLoss ...string) *cluster {
	t.Helper()
	fixture.NeedRoot(t)
	fixture.Need(t, "ip", "nsenter", "unshare")
	c := &cluster{t: t, dir: t.TempDir(), service: fixture.Build(t, "hosts/service.c")}
	if len(delayAndLoss) == 0 {
		c.hub = fixture.Start(t, "unshare", "--net", "sh", "-ec", "ip link add hub up type bridge; ip address add 192.0.2.254/24 dev hub; echo ready; read _")
	} else {
		c.hub = fixture.Start(t, append([]string{"unshare", "--net", fixture.Build(t, "hosts/wire.c"), strconv.Itoa(count)}, delayAndLoss...)...)
	}
	c.write("enter", fmt.Sprintf("#!/bin/sh\nread init <\"%s/$1.init\" || exit 255\nshift\nPATH=%[1]s:$PATH exec nsenter -t $init -n -u -p -m \"$@\"\n", c.dir))
	if err := os.Symlink(fixture.Lockspy(t), filepath.Join(c.dir, "lockspy")); err != nil {
		t.Fatal(err)
	}
	for number := 1; number <= count; number++ {
		h := &clusterHost{cluster: c, name: "h" + strconv.Itoa(number), number: number}
		p := fixture.Start(t, "unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", "hostname "+h.name+"; echo ready; read _")
		h.init, c.hosts = strconv.Itoa(p.Family()[1]), append(c.hosts, h)
		c.write(h.name+".init", h.init+"\n")
		c.plug(h.init, number, len(delayAndLoss) > 0)
	}
	return c
}

// plug gives the network namespace of a process a device on the cluster's network.
func (c *cluster) plug(pid string, number int, isTap bool) {
	device := fmt.Sprintf("ip link add v%d up master hub type veth peer name eth0 netns %s", number, pid)
	if isTap {
		device = fmt.Sprintf("ip link set tap%d netns %s name eth0", number, pid)
	}
	inNetwork(c.t, c.hub.Arg(), device)
	inNetwork(c.t, pid, fmt.Sprintf("ip address add 192.0.2.%d/24 dev eth0; ip address add 2001:db8::%[1]d/64 dev eth0 nodad; ip link set eth0 up; ip link set lo up", number))
}

func inNetwork(t testing.TB, pid, script string) {
	t.Helper()
	fixture.Run(t, "nsenter", "-t", pid, "-n", "sh", "-ec", script)
}

func (c *cluster) write(name, text string) string {
	return fixture.WriteProgram(c.t, filepath.Join(c.dir, name), []byte(text))
}

// command returns the arguments that run a command on the host.
func (h *clusterHost) command(argv ...string) []string {
	return append([]string{filepath.Join(h.dir, "enter"), h.name}, argv...)
}

// serve starts a service on port 7000 that calls another there.
func (h *clusterHost) serve(mode, next string) *fixture.Process {
	return fixture.Start(h.t, h.command(h.service, mode, "7000", next, "7000")...)
}

// ring gives each host a service that calls the next one's.
func (c *cluster) ring(modes ...string) (services []*fixture.Process) {
	for i, mode := range modes {
		services = append(services, c.hosts[i].serve(mode, c.hosts[(i+1)%len(modes)].address()))
	}
	for i, s := range services {
		if modes[i] != "relay" { // which calls only when it is called
			s.Line()
		}
	}
	return services
}

// innerPID returns the PID that a service has on its host.
func innerPID(t testing.TB, service *fixture.Process) string {
	family := service.Family()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", family[len(family)-1]))
	if err != nil {
		t.Fatal(err)
	}
	_, ids, _ := strings.Cut(string(status), "NSpid:")
	ids, _, _ = strings.Cut(ids, "\n")
	return ids[strings.LastIndexByte(ids, '\t')+1:]
}

func (c *cluster) via() string { return filepath.Join(c.dir, "enter") + " {host}" }

func (c *cluster) names() string {
	return strings.Join(list.Map(c.hosts, func(h *clusterHost) string { return h.name }), ",")
}

// lockspy returns the arguments of a command that may ask some hosts.
func (c *cluster) lockspy(command, hosts string, more ...string) []string {
	return slices.Concat([]string{fixture.Lockspy(c.t), command, "--timeout", "1m", "--via", c.via(), "--hosts", hosts}, more)
}

// eventually runs a command until its report passes a test, and returns that report.
func eventually(t testing.TB, argv []string, what string, holds func(*model.Report) bool) (r *model.Report) {
	t.Helper()
	defer func() {
		if r != nil && t.Failed() {
			_ = r.WriteJSON(t.Output())
		}
	}()
	fixture.Until(t, what, func() bool {
		r = fixture.Exec(t, slices.Concat(argv, []string{"--format", "json"})...).Report(t)
		return holds(r)
	})
	return r
}

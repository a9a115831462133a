package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestHostsThatGiveNoObservation(t *testing.T) {
	c := newCluster(t, 1)
	for name, test := range map[string]struct{ script, reason string }{
		"down":     {"echo 'ssh: connect to host: No route to host' >&2; exit 255", "No route to host"},
		"silent":   {"sleep 600", "no answer for"},
		"endless":  {"while echo; do sleep 0.1; done", "had not finished"},
		"bare":     {"PATH=/nonexistent; lockspy", "lockspy was not found"},
		"old":      {"echo 'lockspy: flag provided but not defined: -timeout' >&2; exit 2", "another version"},
		"new":      {"echo observation by lockspy 99.0", "version 99.0"},
		"wordy":    {"yes", "more than the limit"},
		"foreign":  {"echo '{}'", "not from lockspy"},
		"damaged":  {c.dir + `/enter h1 "$@" | head -n 1; echo '{"format":1,"verdict":"clear","threads":[{"tid":1,"stack":7}]}'`, "stack 7 is missing"},
		"coloured": {`printf '\033[2Jgone' >&2; exit 1`, `\x1b[2Jgone`},
	} {
		t.Run(name, func(t *testing.T) {
			c.write(name+".via", "#!/bin/sh\n"+test.script)
			timeout := "1m"
			if name == "silent" || name == "endless" {
				timeout = "500ms"
			}
			result := fixture.Exec(t, fixture.Lockspy(t), "scan", "--timeout", timeout, "--hosts", name, "--via", c.dir+"/{host}.via")
			if expectText(t, result.Stdout, "INCOMPLETE", "Host "+name+" counts as able to proceed", test.reason); result.Status != 2 {
				t.Errorf("exit status %d", result.Status)
			}
		})
	}
}

func TestAHangIsFoundThoughAHostIsDown(t *testing.T) {
	c := newCluster(t, 2)
	c.ring("flood", "flood")
	argv := []string{fixture.Lockspy(t), "scan", "--timeout", "1m", "--via", c.via(), "--hosts-file", c.write("hosts", "# the ring\nh1\nh2\n\nh3\n")}
	eventually(t, argv, "the cycle is found", cycleOn(model.Deadlock, 2, 2))
	result := fixture.Exec(t, argv...)
	if expectText(t, result.Stdout, "DEADLOCK", "1 host gave no observation (h3)"); result.Status != 1 {
		t.Errorf("exit status %d", result.Status)
	}
}

func TestAHostsNameStaysOneArgument(t *testing.T) {
	via := writeScript(t, "#!/bin/sh\necho \"<$1><$2><$3>\" >&2; exit 1\n")
	scan := func(hosts, via string) fixture.Result {
		return fixture.Exec(t, fixture.Lockspy(t), "scan", "--hosts="+hosts, "--via", via)
	}
	expectText(t, scan("a b; $(c) 'd", via+" 'two words' at={host}").Stdout, "<two words><at=a b; $(c) 'd><lockspy>")
	expectText(t, scan("a,-v", via+" {host}").Stderr, "cannot start with '-'")
	expectText(t, scan("a", via).Stderr, "must say where the host's name goes")
	expectText(t, scan(",", via+" {host}").Stderr, "names no host")
	expectText(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--via", via+" {host}", "--", "-v:12").Stderr, "cannot start with '-'")
}

// startSSH gives each host a real sshd, and returns a --via that reaches them from the cluster's hub.
func (c *cluster) startSSH() (via string) {
	fixture.Need(c.t, "ssh", "ssh-keygen", "/usr/sbin/sshd")
	key := filepath.Join(c.dir, "key")
	fixture.Run(c.t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	public, err := os.ReadFile(key + ".pub")
	if err != nil {
		c.t.Fatal(err)
	}
	server := c.write("sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %[1]s.pub\nStrictModes no\nPidFile none\nPermitUserRC no\nSetEnv PATH=%s:/usr/bin:/bin HOME=%[2]s\n", key, c.dir))
	client := fmt.Sprintf("IdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %s\n", key, c.write("known_hosts", "* "+string(public)))
	for _, h := range c.hosts {
		client += fmt.Sprintf("Host %s\nHostName %s\n", h.name, h.address())
		fixture.Start(c.t, h.command("sh", "-ec", "mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd; /usr/sbin/sshd -f "+server+"; echo ready")...)
	}
	via = fmt.Sprintf("nsenter -t %d -n ssh -F %s {host}", c.hub.PID, c.write("ssh_config", client))
	for _, h := range c.hosts {
		fixture.Until(c.t, "sshd answers", func() bool {
			return fixture.Exec(c.t, append(strings.Fields(strings.ReplaceAll(via, "{host}", h.name)), "true")...).Status == 0
		})
	}
	return via
}

func TestThroughSSH(t *testing.T) {
	c := newCluster(t, 2)
	via := c.startSSH()
	first := c.hosts[0].serve("locked", "2001:db8::2")
	c.hosts[1].serve("locked", "192.0.2.1")
	flags := []string{"--timeout", "1m", "--stalled-after", "300ms", "--via", via, "--hosts", c.names()}
	eventually(t, append([]string{fixture.Lockspy(t), "scan"}, flags...), "the ring is found", cycleOn(model.Stalled, 2, 4))
	eventually(t, append([]string{fixture.Lockspy(t), "snapshot", "h1:" + innerPID(t, first)}, flags...), "the ring is found", cycleOn(model.Stalled, 2, 4))
}

func TestNothingRunsOnAfterTheAsker(t *testing.T) {
	c := newCluster(t, 1)
	h, via := c.hosts[0], c.startSSH()
	// Only watching can tell whether this lock stalls, so the host has an hour's work.
	pid := innerPID(t, fixture.Start(t, h.command(c.service, "polling", "7000", "::1", "7000")...))
	isObserving := func() bool {
		commands, _ := filepath.Glob(fmt.Sprintf("/proc/%s/root/proc/[0-9]*/cmdline", h.init))
		for _, path := range commands {
			if command, _ := os.ReadFile(path); strings.HasPrefix(string(command), "lockspy\x00observe") {
				return true
			}
		}
		return false
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		asker := exec.CommandContext(t.Context(), fixture.Lockspy(t), "snapshot", "--timeout", "1m", "--stalled-after", "1h", "--via", via, "h1:"+pid)
		if err := asker.Start(); err != nil {
			t.Fatal(err)
		}
		fixture.Until(t, "the host is at work", isObserving)
		_ = asker.Process.Signal(signal)
		if _ = asker.Wait(); signal == syscall.SIGINT && asker.ProcessState.ExitCode() != 2 {
			t.Errorf("after Ctrl-C: %v", asker.ProcessState)
		}
		fixture.Until(t, "the host has stopped", func() bool { return !isObserving() })
	}
}

// BenchmarkFiftyHosts asks hosts that take up to half a second to reach. To compare, it gives the time of
// the slowest alone, and that of all without their delays, which is the work that they share on this machine.
func BenchmarkFiftyHosts(b *testing.B) {
	c := newCluster(b, 50)
	for _, h := range c.hosts {
		h.serve("idle", h.address())
	}
	distant := c.write("distant", fmt.Sprintf("#!/bin/sh\nsleep $(printf 0.%%02d ${1#h})\nexec %s/enter \"$@\"\n", c.dir)) + " {host}"
	scan := func(hosts, via string) float64 {
		began := time.Now()
		fixture.Run(b, fixture.Lockspy(b), "scan", "--hosts", hosts, "--via", via)
		return float64(time.Since(began).Milliseconds())
	}
	slowest, shared := scan("h50", distant), scan(c.names(), c.via())
	for b.Loop() {
		scan(c.names(), distant)
	}
	b.ReportMetric(slowest, "slowest-ms")
	b.ReportMetric(shared, "shared-ms")
}

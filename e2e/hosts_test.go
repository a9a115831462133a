package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// cycleOn is a test for a report with one finding, whose causes wait for each other on so many hosts.
func cycleOn(kind model.Verdict, hosts, threads int) func(*model.Report) bool {
	return func(r *model.Report) bool {
		if len(r.Findings) != 1 || r.Verdict != kind {
			return false
		}
		x := model.NewIndex(r)
		path, backTo := x.Follow(x.Actor(r.Findings[0].Actors[0]))
		return backTo == 0 && len(path) == threads && len(list.Distinct(list.Map(path, func(a *model.Actor) string { return a.Host }))) == hosts
	}
}

func expectText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestHostsThatFloodEachOther(t *testing.T) {
	c := newCluster(t, 3)
	services := c.ring("flood", "flood", "flood")
	r := eventually(t, c.lockspy("scan", c.names()), "the cycle is found", cycleOn(model.Deadlock, 3, 3))
	if doubt := r.Findings[0].Doubt.Kind; doubt == model.SeparateLooks {
		t.Errorf("two rounds have left the doubt %s", doubt)
	}
	expectText(t, reporttest.Text(r, false), "on 3 hosts", "flood_next", "(pid h3:", "no byte moved in two looks", "would free the most: 2 threads")
	expectText(t, fixture.Exec(t, c.lockspy("scan", c.names(), "--format", "dot")...).Stdout, "pid h1:", "pid h2:")

	t.Run("from one process", func(t *testing.T) {
		eventually(t, c.lockspy("snapshot", "h2,h3", "h1:"+innerPID(t, services[0])), "the cycle is found", cycleOn(model.Deadlock, 3, 3))
	})
	t.Run("with a host under two names", func(t *testing.T) {
		c.write("twin.init", c.hosts[0].init+"\n")
		r := eventually(t, c.lockspy("scan", "h1,h2,h3,twin"), "the cycle is found once", cycleOn(model.Deadlock, 3, 3))
		expectText(t, reporttest.Text(r, false), "Host twin has the same processes as h1")
	})
	t.Run("with a host not listed", func(t *testing.T) {
		r := eventually(t, c.lockspy("scan", "h1,h2"), "the peer is named", func(r *model.Report) bool { return len(r.Notes) > 0 })
		expectText(t, reporttest.Text(r, false), "CLEAR", "waits for 192.0.2.3:7000", "add its host to --hosts")
	})
	t.Run("from saved reports", func(t *testing.T) {
		argv := []string{fixture.Lockspy(t), "snapshot"}
		for i, h := range c.hosts {
			argv = append(argv, c.write(h.name+".json", fixture.Exec(t, h.command("lockspy", "snapshot", "--format", "json", innerPID(t, services[i]))...).Stdout))
		}
		r := fixture.Exec(t, append(argv, "--format", "json")...).Report(t)
		if !cycleOn(model.Deadlock, 3, 3)(r) || r.Findings[0].Certainty != model.Likely || r.Findings[0].Doubt.Kind != model.SeparateLooks {
			t.Errorf("got:\n%s", reporttest.Text(r, false))
		}
	})
}

func TestHostsThatCallBeforeTheyAccept(t *testing.T) {
	c := newCluster(t, 2)
	c.ring("serial", "serial")
	r := eventually(t, c.lockspy("scan", c.names()), "the cycle is found", cycleOn(model.Deadlock, 2, 2))
	expectText(t, reporttest.Text(r, false), "has not accepted it", "no thread left to take the request")
}

func TestStalledRingOfServers(t *testing.T) {
	c := newCluster(t, 3)
	services := c.ring("locked", "relay", "locked")
	limit := []string{"--stalled-after", "300ms"}
	r := eventually(t, c.lockspy("scan", c.names(), limit...), "the ring is found", cycleOn(model.Stalled, 3, 5))
	expectText(t, reporttest.Text(r, false), "call_next", "handle_client", "accounts_lock", "has sent nothing since", "in service on h3", "To restart service (pid h2:")
	if len(r.Findings[0].Blocked) != 2 {
		t.Errorf("the other waiters are not behind it: %v", r.Findings[0])
	}
	if r = fixture.Exec(t, c.lockspy("scan", c.names(), "--format", "json")...).Report(t); len(r.Findings) > 0 {
		t.Errorf("live threads might answer, but:\n%s", reporttest.Text(r, false))
	}

	t.Run("from one process", func(t *testing.T) {
		eventually(t, c.lockspy("snapshot", c.names(), append(limit, "h1:"+innerPID(t, services[0]))...), "the ring is found", cycleOn(model.Stalled, 3, 5))
	})
	t.Run("from saved reports", func(t *testing.T) {
		argv := []string{fixture.Lockspy(t), "snapshot", "--format", "json"}
		for i, h := range c.hosts {
			argv = append(argv, c.write(h.name+".json", fixture.Exec(t, h.command("lockspy", "snapshot", limit[0], limit[1], "--format", "json", innerPID(t, services[i]))...).Stdout))
		}
		if r := fixture.Exec(t, argv...).Report(t); !cycleOn(model.Stalled, 3, 5)(r) || r.Findings[0].Certainty != model.Likely {
			t.Errorf("got:\n%s", reporttest.Text(r, false))
		}
	})
	t.Run("in the UI", func(t *testing.T) {
		ui := startOnTerminal(t, c.lockspy("attach", c.names(), append(limit, "h1:"+innerPID(t, services[0]))...)...)
		ui.expect("", "STALLED", "h1:", "h2:", "h3:")
		if !strings.Contains(ui.Output(), "Round 1: 0 of 1 host done; waiting for h1") {
			t.Error("no progress was shown")
		}
		ui.expect("3r", "moved")
		ui.Type("q")
		ui.ends(1)
	})
}

func TestStalledRingOnOneHost(t *testing.T) {
	h := newCluster(t, 1).hosts[0]
	fixture.Start(t, h.command(h.service, "locked", "7000", "127.0.0.1", "7001")...)
	fixture.Start(t, h.command(h.service, "locked", "7001", "::1", "7000")...)
	r := eventually(t, h.command("lockspy", "scan", "--stalled-after", "300ms"), "the ring is found", cycleOn(model.Stalled, 1, 4))
	expectText(t, reporttest.Text(r, false), "The evidence for each hop", "for accounts_lock")
}

func TestStallThatEndsOnAnotherHost(t *testing.T) {
	for mode, root := range map[string]string{"sleepy": "holds accounts_lock", "slow": "h2:"} {
		t.Run(mode, func(t *testing.T) {
			c := newCluster(t, 2)
			c.hosts[1].serve(mode, c.hosts[0].address())
			c.hosts[0].serve("locked", c.hosts[1].address())
			r := eventually(t, c.lockspy("scan", c.names(), "--stalled-after", "300ms"), "the far end is found", func(r *model.Report) bool {
				x := model.NewIndex(r)
				return slices.ContainsFunc(x.Hung(), func(a *model.Actor) bool {
					path, _ := x.Follow(a)
					return a.Name == "auditor" && len(path) > 2 && path[2].Host == "h2" && (mode == "slow" || len(path) == 4)
				})
			})
			if expectText(t, reporttest.Text(r, false), "STALLED", root); strings.Contains(reporttest.Text(r, false), "come back round") {
				t.Error("that is no ring")
			}
		})
	}
}

func TestStallOnAStoppedProcessOfAnotherHost(t *testing.T) {
	c := newCluster(t, 2)
	server := c.hosts[1].serve("idle", c.hosts[0].address())
	fixture.Run(t, c.hosts[1].command("sh", "-c", "kill -STOP "+innerPID(t, server))...)
	c.hosts[0].serve("serial", c.hosts[1].address())
	r := eventually(t, c.lockspy("scan", c.names(), "--stalled-after", "300ms"), "the stall is found", func(r *model.Report) bool { return len(r.Findings) == 1 })
	expectText(t, reporttest.Text(r, false), "STALLED", "(pid h2:", "is stopped", "on h1")
}

func TestHowConnectionsAreMatched(t *testing.T) {
	const nat = "nft add table ip t; nft 'add chain ip t c { type %s hook %s priority %d; }'; nft add rule ip t c %s"
	const reachService = "ip route add 198.51.100.9 via 192.0.2.2; "
	for name, test := range map[string]struct{ next, onClient, onServer, evidence string }{
		"IPv6":               {"2001:db8::2", "true", "true", "[2001:db8::2]:7000"},
		"DNAT at the client": {"198.51.100.9", reachService + fmt.Sprintf(nat, "nat", "output", -100, "ip daddr 198.51.100.9 dnat to 192.0.2.2"), "true", "matched through NAT"},
		"DNAT at the server": {"198.51.100.9", reachService + "true", fmt.Sprintf(nat, "nat", "prerouting", -100, "ip daddr 198.51.100.9 dnat to 192.0.2.2"), "matched through NAT"},
		"NAT at both": {
			"198.51.100.9", reachService + fmt.Sprintf(nat, "nat", "postrouting", 100, "ip daddr 198.51.100.9 tcp dport 7000 snat to 192.0.2.1:999"),
			fmt.Sprintf(nat, "nat", "prerouting", -100, "ip daddr 198.51.100.9 dnat to 192.0.2.2"), "matched through NAT",
		},
		// Packets are rewritten without a record, as it seems from inside a pod.
		"DNAT out of sight": {
			"198.51.100.9", reachService + fmt.Sprintf(nat, "filter", "prerouting", -300, "tcp sport 7000 ip saddr set 198.51.100.9"),
			fmt.Sprintf(nat, "filter", "prerouting", -300, "ip daddr 198.51.100.9 ip daddr set 192.0.2.2"), "matched by the client's address",
		},
	} {
		t.Run(name, func(t *testing.T) {
			fixture.Need(t, "nft")
			c := newCluster(t, 2)
			inNetwork(t, c.hosts[0].init, test.onClient)
			inNetwork(t, c.hosts[1].init, test.onServer)
			first := c.hosts[0].serve("locked", test.next)
			c.hosts[1].serve("locked", "2001:db8::1")
			for _, argv := range [][]string{c.lockspy("scan", c.names()), c.lockspy("snapshot", "h2", "h1:"+innerPID(t, first))} {
				r := eventually(t, append(argv, "--stalled-after", "300ms"), "the ring is found", cycleOn(model.Stalled, 2, 4))
				expectText(t, reporttest.Text(r, false), test.evidence)
			}
		})
	}
}

func TestContainersWithNetworksOfTheirOwn(t *testing.T) {
	c := newCluster(t, 2)
	contain := func(h *clusterHost, port string, number, next int) {
		p := fixture.Start(t, h.command("unshare", "--net", h.service, "flood", port, fmt.Sprintf("192.0.2.%d", next), port)...)
		c.plug(fmt.Sprint(p.Family()[1]), number, false)
	}
	contain(c.hosts[0], "7000", 11, 12)
	contain(c.hosts[1], "7000", 12, 11)
	eventually(t, c.lockspy("scan", c.names()), "the cycle between hosts is found", cycleOn(model.Deadlock, 2, 2))
	contain(c.hosts[0], "7001", 13, 14)
	contain(c.hosts[0], "7001", 14, 13)
	eventually(t, c.hosts[0].command("lockspy", "scan"), "the cycle on one host is found", cycleOn(model.Deadlock, 1, 2))
}

func TestRingsThatATimeoutOrAnAnswerWillEnd(t *testing.T) {
	for _, mode := range []string{"impatient", "slow"} {
		t.Run(mode, func(t *testing.T) {
			c := newCluster(t, 2)
			services := c.ring(mode, mode)
			limit := []string{"--stalled-after", "200ms"}
			r := eventually(t, c.lockspy("snapshot", "h2", append(limit, "h1:"+innerPID(t, services[0]))...), "both calls are old", func(r *model.Report) bool {
				return len(list.Filter(r.Threads, func(a model.Actor) bool { return a.TID == a.PID && a.Wait != nil && a.Wait.Age > r.StalledAfter })) == 2
			})
			for _, r := range []*model.Report{r, fixture.Exec(t, c.lockspy("scan", c.names(), append(limit, "--format", "json")...)...).Report(t)} {
				if r.Verdict != model.Clear {
					t.Errorf("got:\n%s", reporttest.Text(r, false))
				}
			}
		})
	}
}

var healthyScans = flag.Int("healthy-scans", 25, "how often to scan each healthy ring of hosts")

func TestHealthyRingsOfHosts(t *testing.T) {
	for name, wire := range map[string][]string{"bridge": nil, "delay and loss": {"60", "10"}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 3, wire...)
			c.ring("first-token", "token", "token")
			for i, h := range c.hosts {
				fixture.Start(t, h.command(c.service, "busy", "7001", c.hosts[(i+1)%len(c.hosts)].address(), "7001")...)
			}
			for i := range *healthyScans {
				argv := c.lockspy("scan", c.names())
				if i%5 == 0 {
					argv = append(argv, "--stalled-after", "1m")
				}
				if result := fixture.Exec(t, argv...); result.Status != 0 {
					t.Fatalf("scan %d exited %d:\n%s%s", i, result.Status, result.Stdout, result.Stderr)
				}
			}
		})
	}
}

func TestAHealthyHostSendsLittle(t *testing.T) {
	c := newCluster(t, 2)
	for _, service := range c.ring("crowd", "crowd") {
		for range 299 {
			service.Line()
		}
	}
	h := c.hosts[0]
	fixture.Start(t, h.command(c.service, "slow", "7001", "192.0.2.2", "7001")...)
	fixture.Start(t, c.hosts[1].command(c.service, "slow", "7001", "192.0.2.1", "7001")...).Line()
	answer := ""
	fixture.Until(t, "it tells of the old call", func() bool {
		answer = fixture.Exec(t, h.command("lockspy", "observe", "--timeout", "1m", "--stalled-after", "100ms")...).Stdout
		return strings.Contains(answer, "192.0.2.2:7001")
	})
	if t.Logf("%d bytes", len(answer)); len(answer) > 8<<10 || strings.Contains(answer, "call_next") {
		t.Errorf("a host with 300 idle connections and threads sent:\n%s", answer)
	}
}

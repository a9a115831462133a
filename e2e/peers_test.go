package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
)

// An island is a PID namespace with its own /proc, so that a search finds only what the test started.
type island struct {
	*fixture.Process
	lockspy string
}

// peerPrograms returns the fixture and lockspy, where any user can run them.
func peerPrograms(t *testing.T) (waysOut, lockspy string) {
	fixture.NeedRoot(t)
	waysOut = fixture.Build(t, "peers/ways_out.c")
	folder := filepath.Dir(waysOut)
	fixture.Run(t, "cp", fixture.Lockspy(t), folder)
	fixture.Run(t, "chmod", "755", folder, filepath.Dir(folder))
	return waysOut, filepath.Join(folder, "lockspy")
}

// newIsland starts a command as process 2.
func newIsland(t *testing.T, lockspy string, argv ...string) island {
	unshare := []string{"unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", `"$@"; exit`, "init"}
	return island{fixture.Start(t, append(unshare, argv...)...), lockspy}
}

func (i island) enter(argv ...string) []string {
	init, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", i.PID))
	return append([]string{"nsenter", "--pid", "--mount", "--target", strings.TrimSpace(string(init))}, argv...)
}

// look takes a snapshot, with lockspy run by a wrapper if there is one, and checks whether it finds a hang.
func (i island) look(t *testing.T, pid string, hung bool, wrapper ...string) (text string) {
	t.Helper()
	r := fixture.Exec(t, i.enter(slices.Concat(wrapper, []string{i.lockspy}, snapshotArgs, []string{pid})...)...).Report(t)
	if text = reporttest.Text(r, true); (len(r.Findings) > 0) != hung {
		t.Fatalf("want hung: %t, got:\n%s", hung, text)
	}
	return strings.Join(strings.Fields(text), " ")
}

func TestWaysOutOfAWait(t *testing.T) {
	waysOut, lockspy := peerPrograms(t)
	for scenario, hung := range map[string]bool{
		"tcp_writers": true, "tcp_writers_with_timeout": false, "tcp_readers_with_timeout": true, "tcp_peer_with_timeout": false,
		"own_ring_idle": true, "own_ring_pending": false, "peer_ring_idle": true, "peer_ring_pending": false,
		"futex_ring_idle": true, "futex_ring_pending": false, "own_ring_closed": false,
		"registered_other_file": true, "registered_end": false,
		"own_pipe": true, "sent_to_stranger": false, "sent_and_hung_up": false, "sent_before_accept": false, "sent_as_datagram": false,
		"sent_plain_message": true, "harmless_timers": true, "fatal_timer": false,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, lockspy, waysOut, scenario)
			i.Settle()
			if hung && strings.HasPrefix(scenario, "tcp_w") { // the last acknowledgements come late
				fixture.Until(t, "both queues are full", func() bool {
					return fixture.Exec(t, i.enter(slices.Concat([]string{lockspy}, snapshotArgs, []string{"2"})...)...).Status == 1
				})
				return
			}
			i.look(t, "2", hung)
		})
	}
}

func TestBystandersDoNotHideAHang(t *testing.T) {
	waysOut, lockspy := peerPrograms(t)
	t.Run("forks", func(t *testing.T) {
		i := newIsland(t, lockspy, fixture.Build(t, "locks/processes.c"), "ofd_locks")
		i.Settle()
		fixture.Start(t, i.enter(waysOut, "churn")...)
		for range 20 {
			i.look(t, "2", true)
		}
	})
	t.Run("forks that pass the other end on", func(t *testing.T) {
		i := newIsland(t, lockspy, waysOut, "relayed_end")
		for range 20 {
			i.look(t, "2", false)
		}
	})
	t.Run("a sibling's descriptors in flight", func(t *testing.T) {
		i := newIsland(t, lockspy, waysOut, "sibling_with_own_queue")
		i.Settle()
		i.look(t, "4", true)
	})
}

func TestHiddenProcesses(t *testing.T) {
	waysOut, lockspy := peerPrograms(t)
	user := confined(appUser, "")
	for scenario, hung := range map[string]bool{"hidden_writer": false, "own_pipe": true, "awaits_hidden_child": false, "awaits_hung_child": true} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, lockspy, slices.Concat(user, []string{waysOut, scenario})...)
			i.Settle()
			for _, option := range []string{"hidepid=0", "hidepid=1", "hidepid=2"} {
				fixture.Run(t, i.enter("mount", "-o", "remount,"+option, "/proc")...)
				i.look(t, "2", hung, user...)
			}
		})
	}
}

func TestOldKernelsAndRefusals(t *testing.T) {
	waysOut, lockspy := peerPrograms(t)
	refuse := fixture.Build(t, "peers/refuse.c")
	without := func(call int) []string { return []string{refuse, fmt.Sprint(call)} }
	oldRelease := []string{"setarch", "--uname-2.6"}
	for _, c := range []struct {
		lacking, scenario string
		wrapper           []string
		hung              bool
		says              string
	}{
		{"statx", "lock_queue", without(unix.SYS_STATX), false, ""},
		{"statx", "lock_cycle", without(unix.SYS_STATX), true, ""},
		{"a listed holder", "lock_kept_by_mapping", nil, false, "no readable process lists it"},
		{"pidfd_getfd", "unix_readers", without(unix.SYS_PIDFD_GETFD), true, "pidfd_getfd"},
		{"getxattr", "unix_readers", without(unix.SYS_GETXATTR), true, ""},
		{"getxattr", "tcp_readers_with_timeout", without(unix.SYS_GETXATTR), true, ""},
		{"sock_diag", "unix_readers", without(unix.SYS_SOCKET), false, "sock_diag"},
		{"kcmp", "end_in_private_table", without(unix.SYS_KCMP), false, ""},
		{"kcmp", "unix_readers", without(unix.SYS_KCMP), true, ""},
		{"scm_fds", "sent_plain_message", oldRelease, false, ""},
		{"scm_fds", "unix_readers", oldRelease, true, ""},
	} {
		t.Run(c.scenario+" without "+c.lacking, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, lockspy, waysOut, c.scenario)
			i.Settle()
			if text := i.look(t, "2", c.hung, c.wrapper...); !strings.Contains(text, c.says) {
				t.Errorf("the report does not say %q:\n%s", c.says, text)
			}
		})
	}
	t.Run("lock_cycle without NSpid", func(t *testing.T) {
		i := newIsland(t, lockspy, "unshare", "--pid", "--kill-child", waysOut, "lock_cycle")
		i.Settle()
		for _, status := range []string{"/proc/3/status", "/proc/4/status"} {
			old := filepath.Join(t.TempDir(), "status")
			text := regexp.MustCompile(`NSpid:.*\n`).ReplaceAllString(fixture.Run(t, i.enter("cat", status)...), "")
			if err := os.WriteFile(old, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			fixture.Run(t, i.enter("mount", "--bind", old, status)...)
		}
		i.look(t, "3", true)
	})
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

const (
	appUser   = 1000
	bothCaps  = "+sys_ptrace,+dac_read_search"
	ledgerLib = "libledger.so"
)

// confined runs a command as a user, with no capability but those named.
func confined(user int, capabilities string) []string {
	all := strings.TrimSuffix("-all,"+capabilities, ",")
	return []string{
		"setpriv", "--no-new-privs", "--clear-groups", fmt.Sprint("--reuid=", user), fmt.Sprint("--regid=", user),
		"--bounding-set=" + all, "--inh-caps=" + all, "--ambient-caps=" + all,
	}
}

// contained runs a command in a mount namespace whose root is a folder that holds these files.
func contained(t *testing.T, files ...string) (root string, argv []string) {
	root = t.TempDir()
	fixture.Run(t, append([]string{"install", "-t", root}, files...)...)
	fixture.Run(t, "chmod", "755", root)
	return root, []string{"unshare", "--mount", fixture.Path("container/contain"), root}
}

// hungContainer starts a deadlocked app as PID 1 of a container. Its library's lines are in a separate debug file.
func hungContainer(t *testing.T) (root, pid string) {
	fixture.NeedRoot(t)
	library := filepath.Join(t.TempDir(), ledgerLib)
	fixture.Run(t, "cp", fixture.Build(t, "container/ledger.c", "-shared", "-fPIC"), library)
	fixture.Run(t, "objcopy", "--only-keep-debug", library, library+".debug")
	fixture.Run(t, "objcopy", "--strip-all", "--add-gnu-debuglink", library+".debug", library)
	app := fixture.Build(t, "container/app.c", "-L", filepath.Dir(library), "-lledger", "-Wl,-rpath,/")
	root, contain := contained(t, app, library, library+".debug")
	p := fixture.Start(t, slices.Concat([]string{"unshare", "--pid", "--net", "--kill-child"}, contain, confined(appUser, ""), []string{"/app"})...)
	return root, fmt.Sprint(p.Settle().Family()[1])
}

var snapshotArgs = []string{"snapshot", "--format", "json", "--timeout", "1m"}

// expectLedgerDeadlock returns whether the report has the library's source lines.
func expectLedgerDeadlock(t *testing.T, result fixture.Result) (hasLines bool) {
	t.Helper()
	r := result.Report(t)
	if result.Status != 1 || r.TimedOut || len(r.Findings) != 1 || r.Findings[0].Certainty != proven || len(r.Findings[0].Blocked) != 1 {
		t.Fatalf("exit status %d, want a proven deadlock with one thread behind it:\n%s", result.Status, result.Stdout)
	}
	return slices.ContainsFunc(slices.Concat(r.Stacks...), func(f model.Frame) bool { return strings.HasSuffix(f.File, "ledger.c") })
}

// The capabilities that docs/production.md names are enough, and each is needed.
func TestLeastCapabilities(t *testing.T) {
	t.Parallel()
	_, pid := hungContainer(t)
	places := map[string]struct {
		enter  []string
		target string
	}{
		"on the node":    {[]string{"unshare", "--net", "--cgroup"}, pid},
		"inside its pod": {[]string{"nsenter", "--pid", "--net", "--target", pid}, "1"},
	}
	for where, place := range places {
		for _, c := range []struct {
			user                  int
			capabilities, refusal string
		}{
			{0, bothCaps, ""},
			{2000, bothCaps, ""},
			{appUser, "", ""},
			{0, "+sys_ptrace", "CAP_DAC_READ_SEARCH"},
			{0, "+dac_read_search", "CAP_SYS_PTRACE"},
			{2000, "", "another user"},
		} {
			t.Run(fmt.Sprint(where, " as ", c.user, c.capabilities), func(t *testing.T) {
				_, contain := contained(t, fixture.Lockspy(t))
				result := fixture.Exec(t, slices.Concat(place.enter, contain, confined(c.user, c.capabilities),
					[]string{"/lockspy"}, snapshotArgs, []string{place.target})...)
				if c.refusal != "" {
					checkRefusal(t, result, c.refusal)
				} else if !expectLedgerDeadlock(t, result) {
					t.Errorf("the report has no lines:\n%s", result.Stdout)
				}
			})
		}
	}
}

// A container can put anything where lockspy will look for a file. That must neither block
// lockspy nor lead it out of the container, where the real file lies.
func TestHostileContainer(t *testing.T) {
	t.Parallel()
	traps := map[string]func(path, outside string) []string{
		"FIFO":             func(path, _ string) []string { return []string{"mkfifo", path} },
		"endless device":   func(path, _ string) []string { return []string{"mknod", path, "c", "1", "5"} },
		"absolute symlink": func(path, outside string) []string { return []string{"ln", "-s", outside, path} },
		"climbing symlink": func(path, outside string) []string {
			return []string{"ln", "-s", strings.Repeat("../", 16) + outside, path}
		},
	}
	for trap, set := range traps {
		for _, file := range []string{ledgerLib, ledgerLib + ".debug"} {
			t.Run(trap+" as "+file, func(t *testing.T) {
				root, pid := hungContainer(t)
				path, outside := filepath.Join(root, file), filepath.Join(t.TempDir(), file)
				fixture.Run(t, "cp", path, outside)
				fixture.Run(t, "rm", path)
				fixture.Run(t, set(path, outside)...)
				look := slices.Concat([]string{fixture.Lockspy(t)}, snapshotArgs, []string{pid})
				// Root reaches the library that is really mapped, whatever lies at its path.
				if got, want := expectLedgerDeadlock(t, fixture.Exec(t, look...)), file == ledgerLib; got != want {
					t.Errorf("as root: has lines: %t, want %t", got, want)
				}
				expectLedgerDeadlock(t, fixture.Exec(t, append(confined(0, bothCaps), look...)...))
			})
		}
	}
}

func TestLivenessProbe(t *testing.T) {
	t.Parallel()
	mutexes := fixture.Build(t, "locks/mutexes.c")
	scenario := func(name string) string { return fixture.Start(t, mutexes, name).Settle().Arg() }
	for name, c := range map[string]struct {
		pid    string
		status int
	}{
		"proven hang": {scenario("ring"), 1},
		"likely hang": {scenario("inherit"), 0},
		"contention":  {scenario("slow_holder"), 0},
		"cannot look": {"2147483647", 0},
	} {
		t.Run(name, func(t *testing.T) {
			message := filepath.Join(t.TempDir(), "termination-log")
			result := fixture.Exec(t, "env", "LOCKSPY_GRACE=50ms", "PATH="+filepath.Dir(fixture.Lockspy(t))+":"+os.Getenv("PATH"),
				fixture.Path("../deploy/lockspy-probe"), c.pid, message)
			text, err := os.ReadFile(message)
			if result.Status != c.status || (err == nil) != (c.status == 1) {
				t.Fatalf("exit status %d, want %d; message %q; %s", result.Status, c.status, text, result.Stderr)
			}
			if c.status == 1 && (!strings.HasPrefix(string(text), "DEADLOCK") || len(text) >= 4096) {
				t.Errorf("want the whole report as the message, got:\n%s", text)
			}
		})
	}
}

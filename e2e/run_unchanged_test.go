package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
	"lockspy/model"
	"lockspy/report"
)

// expectSame runs a command behind a launcher, with lockspy between them and without. It returns what the command printed.
func expectSame(t *testing.T, launcher []string, command ...string) string {
	t.Helper()
	want := fixture.Exec(t, slices.Concat(launcher, command)...)
	got := fixture.Exec(t, slices.Concat(launcher, []string{fixture.Lockspy(t), "run", "-o", os.DevNull}, command)...)
	if got != want || want.Stdout == "" {
		t.Errorf("%q %q:\n%+v, want\n%+v", launcher, command, got, want)
	}
	return got.Stdout
}

func writeScript(t *testing.T, text string) string {
	t.Helper()
	return fixture.WriteProgram(t, filepath.Join(t.TempDir(), "script"), []byte(text))
}

func TestRunHandsOnWhatItInherited(t *testing.T) {
	state := []string{"grep", "-hE", "^Sig(Ign|Blk)|open files", "/proc/self/status", "/proc/self/limits"}
	for _, launcher := range []string{
		"env", "env --ignore-signal=PIPE", "env --ignore-signal", "env --block-signal",
		"env --ignore-signal=CHLD,TSTP,PROF --block-signal=TERM,URG,USR1,RTMAX", "prlimit --nofile=200:",
	} {
		expectSame(t, strings.Fields(launcher), state...)
	}
	expectSame(t, []string{"sh", "-c", `exec "$@" 3</dev/null 9</dev/zero`, "sh"}, "ls", "/proc/self/fd")
}

func TestRunGivesAScriptWithoutAnInterpreterToTheShell(t *testing.T) {
	expectSame(t, []string{"env"}, writeScript(t, `echo "$0" "$@"; exit 3`), "one", "-x")
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "run", writeScript(t, "\x7fELF\x00\x00\necho ran")), 126, "exec format error")
}

func TestRunSurvivesSeccomp(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "run/confined.c")
		for how, recorded := range map[string]bool{
			"prctl": true, "syscall": true, "libseccomp": true, "strict": true, "refused": true, "as-go": true,
			"prctl SELF none": true, "syscall SELF prctl": true, "read-only SELF none": false, "bare SELF none": false, "bare SELF prctl": false,
			"no-files SELF none": false,
		} {
			if (how == "libseccomp" || how == "as-go") && compiler != "cc" || how == "no-files SELF none" && compiler == "cc" {
				continue
			}
			t.Run(compiler+" "+how, func(t *testing.T) {
				result := underRun(t, strings.Fields(strings.ReplaceAll("SELF "+how, "SELF", program))...)
				if result.Stderr != "survived\n" {
					t.Fatalf("%+v", result)
				}
				if !recorded {
					expectOutput(t, result, 0, "Nothing was recorded")
					return
				}
				r := expectPotential(t, result, 1, model.Likely)
				x, pid, steps := report.NewView(r), r.Processes[0].PID, r.Findings[0].Schedule
				if !slices.ContainsFunc(steps, func(step model.Step) bool { return step.TID == pid }) {
					t.Errorf("no step is the main thread's: %+v", steps)
				}
				const firstAfterWrap = 300
				for _, step := range steps {
					if site := x.Stack(step.Stack).Site(); site.Function != "take_both" || step.TID < min(pid, firstAfterWrap) {
						t.Errorf("thread %d locks at %+v", step.TID, site)
					}
				}
			})
		}
	}
}

func TestRunBindsEachReferenceAsLibcWould(t *testing.T) {
	t.Setenv("SCRIPT", writeScript(t, "exit 7"))
	check := func(t *testing.T, compiler string, flags []string, libraryFlags ...string) string {
		library := fixture.BuildWith(t, compiler, "run/versions.c", slices.Concat(flags, libraryFlags, []string{"-shared", "-fPIC"})...)
		return expectSame(t, nil, fixture.BuildWith(t, compiler, "run/empty.c", slices.Concat([]string{"-Wl,--no-as-needed", library}, flags)...))
	}
	t.Run("musl", func(t *testing.T) { check(t, "musl-gcc", nil) })
	t.Run("this glibc", func(t *testing.T) { check(t, "cc", nil) })
	for _, version := range []string{"2.17", "2.28", "2.39"} {
		t.Run(version, func(t *testing.T) {
			flags := withGlibc(t, version).flags
			for flag, layout := range map[string]string{"-DNEW": "old layout: 0", "-DOLD": "old layout: 1", "-nostdlib": "old layout: 1"} {
				if got := check(t, "cc", flags, flag); !strings.Contains(got, layout) {
					t.Errorf("%s lacks %q:\n%s", flag, layout, got)
				}
			}
		})
	}
}

func TestRunLeavesALibraryItsOwnBindAndAccept(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		library := fixture.BuildWith(t, compiler, "run/namesakes.c", "-shared", "-fPIC", "-std=c11")
		got := expectSame(t, nil, fixture.BuildWith(t, compiler, "run/empty.c", "-Wl,--no-as-needed", library))
		if want := "name 0 2.5 3298534883328 77\n"; got != want {
			t.Errorf("%s: %q, want %q", compiler, got, want)
		}
	}
}

func TestALibraryKeepsItsOwnVariableNamedShutdown(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		library := fixture.BuildWith(t, compiler, "run/variables.c", "-DLIBRARY", "-shared", "-fPIC", "-std=c11")
		// The one copies the variables, and the other points to them.
		for _, code := range []string{"-fno-PIC -no-pie", "-fPIC"} {
			program := fixture.BuildWith(t, compiler, "run/variables.c", append(strings.Fields(code), "-std=c11", library)...)
			for _, command := range []string{"run", "run --races", "explore"} {
				if command != "run" && (compiler != "cc" || runtime.GOARCH != "amd64") {
					continue
				}
				got := fixture.Exec(t, slices.Concat([]string{fixture.Lockspy(t)}, strings.Fields(command), []string{"-o", os.DevNull, program})...)
				if got.Status != 0 {
					t.Errorf("%s %s, %s: %+v", compiler, code, command, got)
				}
			}
		}
	}
}

func TestRunKnowsWriterPreferenceInEveryGlibc(t *testing.T) {
	for _, version := range []string{"2.17", "2.28"} {
		program := fixture.Build(t, "run/preference.c", withGlibc(t, version).flags...)
		for kind, deadlocks := range map[string]int{"0": 0, "1": 0, "2": 1, "static": 1} {
			expectPotential(t, underRun(t, program, kind), deadlocks, model.Likely)
		}
	}
}

func TestRunKilledHoldsNothingUpAndPilesNothingUp(t *testing.T) {
	lockspy, program, dir := fixture.Lockspy(t), fixture.Build(t, "run/bereaved.c"), t.TempDir()
	for range 3 {
		if got := fixture.Exec(t, "env", "TMPDIR="+dir, lockspy, "run", program); got.Stdout != "slept hardly\na child\n" || got.Stderr != "" {
			t.Errorf("%+v", got)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRunNeedsNoCallAfterLinux310(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		fixture.Unavailable(t, "only x86-64 numbers its system calls by age")
	}
	run := slices.Concat([]string{fixture.Build(t, "run/ancient.c"), fixture.Lockspy(t)}, strings.Fields(runFlags))
	log := strings.TrimSpace(fixture.Exec(t, append(run, "-o", os.DevNull, "sh", "-c", "echo $LOCKSPY_LOG; kill -KILL $PPID")...).Stdout)
	expectInversion(t, expectPotential(t, fixture.Exec(t, append(run, fixture.Build(t, "run/shapes.c"), "inversion")...), 1, model.Likely))
	if _, err := os.Stat(log); !strings.HasPrefix(log, "/dev/shm/") || !os.IsNotExist(err) {
		t.Errorf("the log %q of a killed run is still there: %v", log, err)
	}
}

func TestRunWithACapabilityRecordsAndLendsItToNobody(t *testing.T) {
	fixture.NeedRoot(t)
	// Another user cannot reach the test's own folders.
	public, err := os.MkdirTemp("", "lockspy-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(public) })
	lockspy := filepath.Join(public, "lockspy")
	fixture.Run(t, "cp", fixture.Lockspy(t), fixture.Build(t, "run/shapes.c"), public)
	fixture.Run(t, "chmod", "-R", "a+rX", public)
	fixture.Run(t, "setcap", "cap_sys_ptrace+ep", lockspy)
	run := slices.Concat([]string{"setpriv", "--reuid=61003", "--regid=61003", "--clear-groups", "env", "-u", "GOTRACEBACK", lockspy}, strings.Fields(runFlags))

	expectInversion(t, expectPotential(t, fixture.Exec(t, append(run, filepath.Join(public, "shapes"), "inversion")...), 1, model.Likely))
	rights := `grep -h CapPrm /proc/$PPID/status /proc/self/status; test -r /proc/$PPID/mem || echo closed $GOTRACEBACK; rm $LD_PRELOAD`
	want := "CapPrm:\t0000000000080000\nCapPrm:\t0000000000000000\nclosed\n"
	if got := fixture.Exec(t, append(run, "-o", os.DevNull, "sh", "-c", rights)...); got != (fixture.Result{Stdout: want}) {
		t.Errorf("%+v", got)
	}
}

// The numbers of system calls, and the code that starts the command, are each architecture's own.
func TestRunChangesNothingOnArm64(t *testing.T) {
	t.Parallel()
	g := guest.Boot(t)
	const signals = "grep -E '^Sig(Ign|Blk)' /proc/self/status"
	want, got := g.Sh(t, "(trap '' PIPE TERM; "+signals+")"), g.Sh(t, "(trap '' PIPE TERM; lockspy run -o /dev/null "+signals+")")
	if got != want || want.Stdout == "" {
		t.Errorf("%+v, want %+v", got, want)
	}
	confined := g.Build(t, "run/confined.c")
	for _, how := range []string{"prctl", "syscall", "strict", "prctl " + confined + " none"} {
		expectPotential(t, g.Sh(t, "lockspy "+runFlags+" "+confined+" "+how), 1, model.Likely)
	}
	streams := g.Build(t, "run/streams.c", "-O2", "-D_FORTIFY_SOURCE=2")
	for args, bugs := range map[string]int{"pipe read after": 0, "pipe read twice": 1, "eventfd epoll after": 0, "unix message after": 0} {
		expectPotential(t, g.Sh(t, "lockspy "+runFlags+" "+streams+" "+args), bugs, model.Likely)
	}
	expectPotential(t, g.Sh(t, "lockspy "+runFlags+" "+g.Build(t, "run/spinlocks.c")+" inversion"), 1, model.Likely)
	expectOutput(t, g.Sh(t, "lockspy "+runFlags+" "+confined+" bare "+confined+" none"), 0, "Nothing was recorded")
}

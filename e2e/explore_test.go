package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// explore bounds a search by its runs, so that a slow machine gives the same answer.
func explore(t *testing.T, args ...string) fixture.Result {
	t.Helper()
	return fixture.Exec(t, slices.Concat([]string{fixture.Lockspy(t), "explore", "--time", "5m", "--runs", "400", "--grace", "100ms", "--format", "json"}, args)...)
}

func expectExplored(t *testing.T, result fixture.Result, want model.Verdict) *model.Report {
	t.Helper()
	r := result.Report(t)
	if r.Verdict != want || (result.Status == 1) != (want != model.Clear) || result.Status > 1 {
		t.Fatalf("exit status %d, want the verdict %s:\n%s%s", result.Status, want, reporttest.Text(r, false), result.Stderr)
	}
	return r
}

func hasNote(r *model.Report, kind model.NoteKind) bool {
	return slices.ContainsFunc(r.Notes, func(n model.Note) bool { return n.Kind == kind })
}

func save(t *testing.T, result fixture.Result) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	if err := os.WriteFile(path, []byte(result.Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectFoundAndReplayed(t *testing.T, want model.Verdict, command ...string) {
	t.Helper()
	result := explore(t, command...)
	if r := expectExplored(t, result, want); !hasNote(r, model.FoundSchedule) || hasNote(r, model.NotRepeated) || len(r.Findings[0].Schedule) == 0 {
		t.Errorf("the schedule is not blamed:\n%s", reporttest.Text(r, false))
	}
	for range 2 {
		if r := expectExplored(t, explore(t, append([]string{"--replay", save(t, result)}, command...)...), want); hasNote(r, model.ReplayStrayed) {
			t.Error("the replay has strayed")
		}
	}
}

// The verdict of each mode of testdata/explore/schedules.c that has a bug.
var rareBugs = map[string]model.Verdict{
	"lost_wakeup": model.Stuck, "wrong_waiter": model.Stuck, "rare_branch": model.Deadlock, "writers_first": model.Deadlock, "last_token": model.Stuck,
	"lost_update": model.Failure, "after_unlock": model.Failure, "barrier": model.Failure, "timeout": model.Failure,
}

func TestExploreFindsRareSchedules(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "explore/schedules.c")
		for mode, want := range rareBugs {
			t.Run(compiler+" "+mode, func(t *testing.T) {
				t.Parallel()
				if compiler == "cc" || mode != "writers_first" {
					expectFoundAndReplayed(t, want, program, mode)
				}
				if r := expectExplored(t, explore(t, program, mode, "fixed"), model.Clear); r.Exploration.Runs < 300 {
					t.Errorf("its twin had only %d runs", r.Exploration.Runs)
				}
			})
		}
	}
}

func TestExploreBesideBystanders(t *testing.T) {
	program := fixture.Build(t, "explore/schedules.c")
	for _, mode := range []string{"lost_wakeup", "rare_branch", "after_unlock"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			expectFoundAndReplayed(t, rareBugs[mode], "sh", "-c", "$0 $1 bystanders; exit", program, mode)
			expectExplored(t, explore(t, "--runs", "60", program, mode, "fixed", "bystanders"), model.Clear)
		})
	}
}

func TestExploreIsNeitherWedgedNorFooled(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "explore/schedules.c")
		for _, mode := range []string{"spin_and_read", "polling", "child", "alarm_posts", "cancel", "long_sleep", "held_early", "overlap"} {
			t.Run(compiler+" "+mode, func(t *testing.T) {
				t.Parallel()
				if r := expectExplored(t, explore(t, "--runs", "60", program, mode), model.Clear); r.Exploration.Runs != 60 {
					t.Errorf("%d runs passed", r.Exploration.Runs)
				}
			})
		}
	}
}

func TestExploreForgivesAssertionsOnTime(t *testing.T) {
	t.Parallel()
	if r := expectExplored(t, explore(t, "--runs", "60", fixture.Build(t, "explore/schedules.c"), "stopwatch"), model.Clear); !hasNote(r, model.FailsByTiming) {
		t.Error(reporttest.Text(r, false))
	}
}

func TestExploreKeepsSleepsIfAskedTo(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/schedules.c")
	if r := expectExplored(t, explore(t, program, "timeout"), model.Failure); !hasNote(r, model.ThreadDelayed) {
		t.Error(reporttest.Text(r, false))
	}
	expectExplored(t, explore(t, "--punctual", "--runs", "60", program, "timeout"), model.Clear)
}

func TestExploreCPlusPlus(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/schedules.cc", "-std=c++20")
	expectFoundAndReplayed(t, model.Stuck, program, "unguarded_flag")
	expectFoundAndReplayed(t, model.Deadlock, program, "future_under_lock")
	expectExplored(t, explore(t, "--jobs", "3", program, "healthy"), model.Clear)
}

func TestExploreRust(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "futexes")
	fixture.Run(t, "rustc", "--edition", "2021", "-O", "-o", program, fixture.Path("explore/futexes.rs"))
	expectFoundAndReplayed(t, model.Stuck, program)
	expectExplored(t, explore(t, "--runs", "60", program, "fixed"), model.Clear)
}

func TestExploreProcessesThatShareLocks(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "explore/processes.c")
		for mode, want := range map[string]model.Verdict{"lost_wakeup": model.Stuck, "inversion": model.Deadlock, "lost_update": model.Failure} {
			t.Run(compiler+" "+mode, func(t *testing.T) {
				t.Parallel()
				if compiler != "cc" && want == model.Deadlock { // musl's mutex does not tell who holds it
					want = model.Stuck
				}
				expectFoundAndReplayed(t, want, "--runs", "40", program, mode)
				expectExplored(t, explore(t, "--runs", "40", program, mode, "fixed"), model.Clear)
				for _, unsteerable := range []string{"named", "late"} {
					if r := expectExplored(t, explore(t, "--runs", "10", program, mode, "fixed", unsteerable), model.Clear); r.Exploration.Distinct > 0 {
						t.Errorf("%s: %s", unsteerable, reporttest.Text(r, false))
					}
				}
			})
		}
	}
}

// Most runs are copies of one process, unless a library's constructor could tell.
func TestExploreStartsEachRunAfresh(t *testing.T) {
	t.Parallel()
	library := fixture.Build(t, "explore/census.c", "-shared", "-fPIC")
	input := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(input, []byte("first\nsecond\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, with := range [][]string{{fixture.Path("explore/census.c")}, {"-Wl,--no-as-needed", library}} {
		program, census := fixture.Build(t, "explore/schedules.c", with...), filepath.Join(t.TempDir(), "census")
		result := fixture.Exec(t, "sh", "-c", `CENSUS=$0 "$1" explore --time 5m --runs 20 --format json "$2" polling <"$3"`, census, fixture.Lockspy(t), program, input)
		expectExplored(t, result, model.Clear)
		// One more run is recorded.
		if got, _ := os.ReadFile(census); string(got) != strings.Repeat("first\n", 21) {
			t.Errorf("%v: the runs have read %q", with, got)
		}
	}
}

func TestExploreCountsDistinctSchedules(t *testing.T) {
	t.Parallel()
	// Either thread takes the spinlock first.
	r := expectExplored(t, explore(t, fixture.Build(t, "explore/schedules.c"), "lost_update", "fixed"), model.Clear)
	if text := reporttest.Text(r, false); !strings.Contains(text, "all 2 distinct schedules pass") || !hasNote(r, model.AllSchedules) {
		t.Error(text)
	}
}

func TestExploreShowsTheShortestSchedule(t *testing.T) {
	t.Parallel()
	r := expectExplored(t, explore(t, fixture.Build(t, "explore/schedules.c"), "lost_wakeup"), model.Stuck)
	x, f := model.NewIndex(r), r.Findings[0]
	var got []string
	for _, step := range f.Schedule {
		if step.Operation == model.OpSignal || step.Operation == model.OpWait {
			_, remark, _ := strings.Cut(sourceLine(t, x.Stack(step.Stack).Site()), "// ")
			got = append(got, fmt.Sprintf("%s %s %s: %s", x.Actor(step.ID()).Name, step.Action, x.Resource(step.Resource).Name, remark))
		}
	}
	if want := []string{"main signals changed: signals too early", "other waits on changed: sleeps for ever"}; !slices.Equal(got, want) {
		t.Errorf("schedule %q, want %q", got, want)
	}
	if threads := list.Map(f.Turns, func(turn model.Turn) int { return turn.Thread }); !slices.Equal(threads, []int{0, 1, 0, 1}) || !r.Exploration.Fewest {
		t.Errorf("the turns are those of %v, and fewest is %v", threads, r.Exploration.Fewest)
	}
}

func TestExploreTellsHowARunFailed(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/schedules.c")
	r := expectExplored(t, explore(t, program, "after_unlock"), model.Failure)
	x, f := model.NewIndex(r), r.Findings[0]
	if line := sourceLine(t, x.Stack(x.Actor(f.Actors[0]).Stack).Site()); f.Exit.Signal != "SIGSEGV" || !strings.HasSuffix(line, "// crashes") {
		t.Errorf("%+v at %q", f.Exit, line)
	}
	saved := save(t, explore(t, program, "lost_update"))
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", saved), 1, "FAILURE", "exits with status 3", "the sum is 1", "The schedule that fails")
	expectExplored(t, explore(t, "--replay", saved, program, "lost_update", "fixed"), model.Clear)
}

func TestExploreDoesNotBlameTheScheduleForEverything(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/schedules.c")
	for _, command := range [][]string{{program, "always"}, {"false"}} {
		if r := expectExplored(t, explore(t, command...), model.Failure); !hasNote(r, model.EverySchedule) {
			t.Error(reporttest.Text(r, false))
		}
	}
	r := expectExplored(t, explore(t, "env", "LEFTOVER="+filepath.Join(t.TempDir(), "file"), program, "leftover"), model.Failure)
	if f := r.Findings[0]; f.Certainty != model.Likely || f.Doubt.Kind != model.NoLongerPasses {
		t.Error(reporttest.Text(r, false))
	}
}

// The run that is shown is a copy of the fork server, which is no fork of the program's.
func TestExploreBlamesAThreadThatHasEnded(t *testing.T) {
	t.Parallel()
	r := expectExplored(t, explore(t, fixture.Build(t, "explore/schedules.c"), "abandoned"), model.Stuck)
	if r.Processes[0].Forked || !strings.Contains(r.Findings[0].Cause, "ended without releasing") {
		t.Error(reporttest.Text(r, false))
	}
}

func TestExploreLeavesAHangForAnotherLook(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/schedules.c")
	r := expectExplored(t, explore(t, "--replay", save(t, explore(t, program, "rare_branch")), "--keep", program, "rare_branch"), model.Deadlock)
	pid := r.Processes[0].PID
	defer syscall.Kill(pid, syscall.SIGKILL) //nolint:errcheck // it only tidies up
	if again := fixture.Snapshot(t, fmt.Sprint(pid)); again.Verdict != model.Deadlock || !hasNote(r, model.LeftHung) {
		t.Error(reporttest.Text(again, false))
	}
}

func TestExploreLeavesACrashForADebugger(t *testing.T) {
	t.Parallel()
	command := []string{"sh", "-c", "$0 after_unlock; exit", fixture.Build(t, "explore/schedules.c")}
	r := expectExplored(t, explore(t, append([]string{"--replay", save(t, explore(t, command...)), "--keep"}, command...)...), model.Failure)
	i := slices.IndexFunc(r.Notes, func(n model.Note) bool { return n.Kind == model.LeftCrashed })
	if i < 0 {
		t.Fatal(reporttest.Text(r, false))
	}
	defer syscall.Kill(-r.Notes[i].Total, syscall.SIGKILL) //nolint:errcheck // it only tidies up
	expectOutput(t, fixture.Exec(t, "gdb", "-batch", "-nx", "-p", fmt.Sprint(r.Notes[i].Number), "-ex", "thread apply all backtrace"), 0, "<signal handler called>", "use_buffer")
}

func TestExploreRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	lockspy, clear := fixture.Lockspy(t), save(t, explore(t, "true"))
	for want, args := range map[string][]string{
		"name a command":        {},
		"no run came to an end": {"--time", "300ms", "sleep", "3600"},
		"has no finding":        {"--replay", clear, "true"},
		"would overwrite":       {"--replay", clear, "--output", clear, "true"},
		"link it dynamically":   {"--races", fixture.Build(t, "explore/schedules.c", "-static"), "polling"},
		"could not be read":     {fixture.Build(t, "explore/schedules.c", "-static"), "polling"},
	} {
		if result := fixture.Exec(t, append([]string{lockspy, "explore"}, args...)...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: exit status %d, want %q: %s", args, result.Status, want, result.Stderr)
		}
	}
}

func TestExploreOnOtherGlibcReleases(t *testing.T) {
	for _, version := range []string{"2.17", "2.39"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			program := fixture.Build(t, "explore/schedules.c", withGlibc(t, version).flags...)
			for _, mode := range []string{"wrong_waiter", "writers_first", "barrier"} {
				expectExplored(t, explore(t, program, mode), rareBugs[mode])
				expectExplored(t, explore(t, "--runs", "30", program, mode, "fixed"), model.Clear)
			}
		})
	}
}

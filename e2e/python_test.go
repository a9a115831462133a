package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// forEachPython runs a test with the system's interpreter, and with those that .ci/prepare installs.
func forEachPython(t *testing.T, test func(t *testing.T, python []string)) {
	t.Parallel()
	for _, version := range []string{"system", "3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			python := "/usr/bin/python3"
			if version != "system" {
				python = filepath.Join(fixture.Prepared(t, "python-"+version), "bin/python3")
			}
			test(t, []string{python, "-B", "-W", "ignore"})
		})
	}
}

// A pythonCase is a scenario, its finding or "", and lines that pythonFacts must give. In these a * stands for anything.
type pythonCase struct {
	scenario, finding string
	facts             []string
}

var pythonThreadCases = []pythonCase{
	{"crossed", "deadlock: left right", []string{"left: mutex fares, held by right, at take_both"}},
	{"bare_calls", "deadlock: left right", []string{"left: mutex other.guard, held by right, at pay"}},
	{"wrapped", "deadlock: left right", []string{"left: mutex seats, held by right, at seated", "right: mutex self.inner, held by left, at __enter__"}},
	{"taken_twice", "deadlock: left", []string{"queued: mutex self.token_lock, held by left, at token"}},
	{"nested_with", "deadlock: left", []string{"left: mutex seats, held by left, at book"}},
	{"slow_holder", "", []string{"left: mutex seats, held by right, at wait"}},
	{"timed", "", []string{"left: mutex fares, held by right, at take_both", "right: mutex seats, held by left, timed, at try_both"}},
	{"as_signal", "", []string{"left: semaphore Lock seats, at await_change"}},
	{"logging_under_rlock", "deadlock: left right", []string{"left: mutex FileHandler.lock, held by right, at restock", "right: mutex stock, held by left, at __str__"}},
	{"owner_ended", "stuck: left", []string{"left: mutex stock, held by a thread, at wait"}},
	{"condition_releases", "", []string{"left: condvar Condition changed, at await_change", "queued: mutex seats, held by right, at take_both"}},
	{"join_under_lock", "deadlock: left right", []string{"left: join *, held by right, at stop"}},
	{"idle", "", []string{
		"consumer: condvar Queue jobs, at *", "producer: condvar Queue full, at *", "reader: condvar SimpleQueue mail, at *",
		"stopper: condvar Event stopping, at *", "taker: semaphore Semaphore permits, at *", "lonely: barrier Barrier gate, at *",
	}},
	{"nested_permits", "deadlock: left right", []string{"left: semaphore BoundedSemaphore second, held by left right, at take_both"}},
	{"own_pool", "deadlock: pool_0 pool_1", []string{"*: future Future *, held by pool_0 pool_1, at by_result", "*: future 2 futures, held by pool_0 pool_1, at by_wait"}},
	{"busy_pool", "", []string{"*: future Future *, held by pool_0 pool_1, at <lambda>"}},
	{"result_under_lock", "deadlock: left pool_0", []string{"left: future Future answer, held by pool_0, at ask"}},
	{"import_lock", "deadlock: left right", []string{"right: mutex the import lock of eager, held by left, at *"}},
	{"fork_lock", "stuck: fork_lock", []string{"*: mutex seats, at fork_while_held"}},
	{"fork_rlock", "stuck: fork_rlock", []string{"*: mutex lock, held by a thread of the parent process, at fork_while_held"}},
	{"lone_full_queue", "deadlock: QueueFeederThread lone_full_queue lone_full_queue", []string{"*: join *, held by QueueFeederThread, at *"}},
	{"shared_locks", "deadlock: left right", []string{"left: mutex second, held by right, at take_both"}},
	{"killed_holder", "", []string{"left: mutex first, at take_both"}},
	{"idle_processes", "", []string{"left: future ApplyResult *, held by idle_processes, at <lambda>"}},
	{"shared_apart", "deadlock: left shared_apart", []string{"left: mutex second, held by shared_apart, at take_across"}},
	{"lost_job", "stuck: left", []string{"left: future ApplyResult *, held by a worker, at <lambda>"}},
	{"own_thread_pool", "deadlock: right", []string{"left: future ApplyResult *, held by right, at <lambda>"}},
	{"forked_executor", "deadlock: forked_executor", []string{"left: future Future *, held by forked_executor, at <lambda>"}},
	{"subscripts", "deadlock: left right", []string{`left: mutex self.forks\[far\], held by right, at dine`, `right: mutex *, held by left, at serve`}},
	{"transactions", "deadlock: left right", []string{"left: mutex self.guard, held by right, at begin", "right: mutex self.guard, held by left, at entries"}},
	{"event_under_lock", "deadlock: left right", []string{"left: condvar Event loaded, held by right, at await_under_lock"}},
	{"event_set_later", "", []string{"right: mutex seats, held by left, at set_under_lock"}},
	{"full_ring", "deadlock: left right", []string{"left: condvar Queue sink, held by right, at double"}},
	{"back_pressure", "", []string{"left: condvar Queue sink, at double", "right: condvar Queue sink, at double"}},
	{"full_file", "", []string{"*: stdio log, held by *, at <lambda>"}},
	{"through_native", "deadlock: left right", []string{"left: mutex *, held by right, at compare"}},
	{"lone_until_interrupted", "", []string{"*: condvar Event *, at lone_until_interrupted"}},
	{"lone_never_set", "stuck: lone_never_set", []string{"*: condvar Event done, at lone_never_set"}},
}

var pythonTaskCases = []pythonCase{
	{"crossed", "deadlock: left right", []string{
		"left: mutex self.peers, held by right, at reroute", "right: mutex self.routes, held by left, at look_up",
		"queued: mutex self.routes, held by left, at look_up", "Task-1: join 3 tasks, held by left queued right, at crossed",
	}},
	{"with_deadline", "", []string{"left: mutex self.peers, held by right, at reroute", "right: mutex self.routes, held by left, timed, at look_up"}},
	{"cancelled_later", "", []string{"left: mutex self.peers, held by right, at reroute", "right: mutex self.routes, held by left, timed, at look_up"}},
	{"child_under_lock", "deadlock: left right", []string{"left: join 1 task, held by right, at parent"}},
	{"slow_holder", "", []string{"left: mutex self.routes, held by right, at look_up", "consumer: condvar Queue jobs, at consume"}},
	{"shielded", "deadlock: left right", []string{"left: join 1 task, held by right, at watch_under_lock"}},
	{"waited", "deadlock: left right", []string{"left: join 1 task, held by right, at watch_under_lock"}},
	{"waited_briefly", "", []string{"left: join 1 task, held by right, timed, at watch_under_lock"}},
	{"full_under_lock", "deadlock: left right", []string{"left: condvar Queue outbox, held by right, at publish"}},
	{"nested_permits", "deadlock: left right", []string{"left: semaphore Semaphore permits, held by left right, at crawl"}},
	{"condition_releases", "", []string{"left: condvar Condition changed, at await_change", "queued: mutex self.routes, held by right, at look_up"}},
	{"held_across_await", "deadlock: held_across_awa", []string{"*: mutex cache_lock, held by held_across_awa, at fill", "sleeper: future the event loop, held by *"}},
	{"own_loop", "deadlock: own_loop", []string{"own_loop: future Future *, held by own_loop, at own_loop"}},
	{"through_a_thread", "deadlock: left pool_0 right", []string{"left: future an executor's result, held by pool_0, at offload"}},
}

// pythonFacts sums up the findings and the waits of the actors that keep accepts.
func pythonFacts(r *model.Report, keep func(*model.Actor) bool) (findings string, facts []string) {
	x := model.NewIndex(r)
	name := func(a *model.Actor) string { return cmp.Or(a.Label, a.Name) }
	sorted := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }
	for _, f := range r.Findings {
		if actors := x.ActorsOf(f.Actors); keep(actors[0]) {
			findings += fmt.Sprintf("%s: %s", f.Kind, sorted(list.Map(actors, name)))
		}
	}
	for a := range r.Actors() {
		if a.Wait == nil || !keep(a) {
			continue
		}
		resource := x.Resource(a.Wait.Resource)
		fact := fmt.Sprintf("%s: %s %s", name(a), resource.Kind, resource.Name)
		if len(resource.Holders) > 0 {
			fact += ", held by " + sorted(list.Map(resource.Holders, func(h model.Holder) string {
				if h.Gone || !x.Has(h.ID()) {
					return h.Name
				}
				return name(x.Actor(h.ID()))
			}))
		}
		if a.Wait.Timed {
			fact += ", timed"
		}
		function := r.Stacks[a.Stack].Site().Function
		facts = append(facts, fact+", at "+function[strings.LastIndexByte(function, '.')+1:])
	}
	return findings, facts
}

func (c pythonCase) mismatch(r *model.Report, keep func(*model.Actor) bool) string {
	findings, facts := pythonFacts(r, keep)
	missing := list.Filter(c.facts, func(want string) bool {
		return !slices.ContainsFunc(facts, func(fact string) bool { matches, _ := filepath.Match(want, fact); return matches })
	})
	if findings == c.finding && len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("%s: found %q, want %q; missing %q among:\n\t%s\n", c.scenario, findings, c.finding, missing, strings.Join(facts, "\n\t"))
}

// expectPython looks at a process until mismatch finds no fault with the report, which it returns.
func expectPython(t *testing.T, p *fixture.Process, mismatch func(*model.Report) string) (r *model.Report) {
	t.Helper()
	var wrong string
	defer func() {
		if wrong != "" {
			t.Log(wrong)
		}
	}()
	fixture.Until(t, "the report is right", func() bool {
		r = fixture.Snapshot(t, "--tree", p.Arg())
		wrong = mismatch(r)
		return wrong == ""
	})
	return r
}

func anyActor(*model.Actor) bool { return true }

// runPythonCases runs all the scenarios at once, each in a process that has its name.
func runPythonCases(t *testing.T, python []string, script string, cases []pythonCase) {
	p := fixture.Start(t, slices.Concat(python, []string{fixture.Path(script)}, list.Map(cases, func(c pythonCase) string { return c.scenario }))...)
	expectPython(t, p.Settle(), func(r *model.Report) (wrong string) {
		x := model.NewIndex(r)
		for _, c := range cases {
			wrong += c.mismatch(r, func(a *model.Actor) bool { return x.Process(a.Process()).Name == c.scenario[:min(len(c.scenario), 15)] })
		}
		return wrong
	})
}

func TestPythonThreads(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/threads.py", pythonThreadCases)
	})
}

func TestPythonTasks(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/tasks.py", pythonTaskCases)
	})
}

func TestPythonCores(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		for script, c := range map[string]pythonCase{"python/threads.py": pythonThreadCases[0], "python/tasks.py": pythonTaskCases[0]} {
			p := fixture.Start(t, append(python, fixture.Path(script), c.scenario)...)
			expectPython(t, p, func(r *model.Report) string { return c.mismatch(r, anyActor) })
			if wrong := c.mismatch(fixture.Snapshot(t, fixture.KernelCore(t, p.PID)), anyActor); wrong != "" {
				t.Error(wrong)
			}
		}
	})
}

func TestPythonFramesLieAmongNativeOnes(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		p := fixture.Start(t, append(python, fixture.Path("python/threads.py"), "through_native")...)
		r := expectPython(t, p, func(r *model.Report) string { return pythonCase{finding: "deadlock: left right"}.mismatch(r, anyActor) })
		left := r.Threads[slices.IndexFunc(r.Threads, func(a model.Actor) bool { return cmp.Or(a.Label, a.Name) == "left" })]
		rest := r.Stacks[left.Stack]
		for _, want := range []string{"pthread_mutex_lock", "compare", "qsort", "sort", "_bootstrap"} {
			i := slices.IndexFunc(rest, func(f model.Frame) bool {
				return strings.Contains(f.Function, want) && (want != "sort" || f.Module == "")
			})
			if i < 0 {
				t.Fatalf("%s is not in its place:\n%s", want, reporttest.Text(r, true))
			}
			rest = rest[i+1:]
		}
	})
}

func TestASubInterpretersOwnGIL(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3.12", "3.13", "3.14"} {
		t.Run(version, func(t *testing.T) {
			python := filepath.Join(fixture.Prepared(t, "python-"+version), "bin/python3")
			c := pythonCase{"own_gil", "", []string{"left: gil the GIL of interpreter 1, held by right, at *"}}
			expectPython(t, fixture.Start(t, python, "-B", fixture.Path("python/threads.py"), c.scenario), func(r *model.Report) string { return c.mismatch(r, anyActor) })
		})
	}
}

func TestPythonsCommunicateUnderAFileLock(t *testing.T) {
	t.Parallel()
	p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/threads.py"), "lone_communicate")
	expectPython(t, p, func(r *model.Report) string {
		return pythonCase{finding: "deadlock: MainThread flock"}.mismatch(r, anyActor)
	})
}

func TestPythonFramesAgreeWithTheInterpreter(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		p := fixture.Start(t, append(python, fixture.Path("python/threads.py"), "self_dump")...).Settle()
		r := fixture.Snapshot(t, p.Arg())
		var seen []string
		for _, thread := range list.Filter(r.Threads, func(a model.Actor) bool { return a.TID != p.PID }) {
			line := fmt.Sprint(thread.TID)
			for _, f := range list.Filter(r.Stacks[thread.Stack], func(f model.Frame) bool { return f.Module == "" && f.File != "" }) {
				line += fmt.Sprintf("|%s:%d:%s", f.File, f.Line, f.Function[strings.LastIndexByte(f.Function, '.')+1:])
			}
			seen = append(seen, line)
		}
		dumped := strings.Split(strings.TrimSuffix(p.Ask(""), ";"), ";")
		if slices.Sort(seen); !slices.Equal(seen, slices.Sorted(slices.Values(dumped))) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(seen, "\n"), strings.Join(dumped, "\n"))
		}
	})
}

func TestAnUnknownPythonIsSaidToBe(t *testing.T) {
	t.Parallel()
	python := filepath.Join(fixture.Prepared(t, "python-3.8"), "bin/python3")
	r := fixture.Snapshot(t, fixture.Start(t, python, "-B", fixture.Path("python/threads.py"), "crossed").Settle().Arg())
	expectHeadline(t, r, "this Python's frames and locks cannot be read")
}

// A core file does not record which signals are caught, but Python does.
func TestPythonsHandlersCountInACore(t *testing.T) {
	t.Parallel()
	for scenario, want := range map[string]model.Verdict{"lone_never_set": model.Stuck, "lone_until_terminated": model.Clear} {
		p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/threads.py"), scenario).Settle()
		if r := fixture.Snapshot(t, fixture.KernelCore(t, p.PID)); r.Verdict != want {
			t.Errorf("%s: %s, want %s", scenario, r.Verdict, want)
		}
	}
}

// Package java tests lockspy on real JVMs. They are slow to start, so each holds many independent hangs and their healthy look-alikes.
package java

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// expected is what a report must say. A finding is its kind, its certainty and the sorted names of its causes.
// A wait is a pattern for the kind, name and holders of the resource.
type expected struct {
	findings []string
	waits    map[string]string
}

func (e expected) and(other expected) expected {
	waits := maps.Clone(e.waits)
	maps.Copy(waits, other.waits)
	return expected{slices.Concat(e.findings, other.findings), waits}
}

const long = "a-monitor-thread-with-a-long-name-α"

var hung = expected{
	[]string{
		"deadlock proven " + long + "-a " + long + "-b", "deadlock proven lock-a lock-b", "deadlock proven transfer-a transfer-b",
		"deadlock proven tax zone", "deadlock proven upgrader", "stuck proven heir", "deadlock proven later-reader route-writer",
		"deadlock likely inner-reader outer-reader tariff-writer", "deadlock proven notified notifier", "deadlock proven signalled signaller",
		"deadlock likely joined joiner", "deadlock likely pool-1 pool-2", "deadlock likely stages-1", "deadlock likely getter runner",
	},
	map[string]string{
		long + "-a":    `monitor Hung\$Account.class: ` + long + "-b",
		long + "-b":    "monitor Hung.SHELF: " + long + "-a",
		"lock-a":       "mutex Hung.STOCK: lock-b",
		"transfer-a":   `mutex Hung\$Account@\w+\.guard: transfer-b`,
		"tax":          `once class Hung\$Zone: zone`,
		"heir":         "mutex Hung.LEAKED: gone leaker",
		"route-writer": "rwlock Hung.ROUTES: first-reader later-reader latest-reader",
		"notified":     "monitor Hung.MAILBOX: notifier",
		"signalled":    "mutex Hung.BELT: signaller",
		"joiner":       "join joined: joined",
		"pool-1":       `future FutureTask@\w+: pool-1 pool-2`,
		"getter":       "future .*: runner",
	},
}

var healthy = expected{waits: map[string]string{
	"patient":      "mutex Healthy.WEST: trier",
	"trier":        "timed mutex Healthy.EAST: patient",
	"slow-user":    `once class Healthy\$Slow: slow-loader`,
	"latched":      "barrier Healthy.STOPPED: ",
	"permitted":    "semaphore Healthy.PERMITS: ",
	"timed-joiner": "timed join gated: gated",
	"gated":        "monitor Healthy.GATE: timed-joiner",
	"consumer":     "condvar Healthy.FILLED: ",
	"ringer":       "condvar Healthy.BELL: ",
	"self-waiter":  "condvar .*: ",
	"past-reader":  "rwlock Healthy.MAP: slow-reader",
	"roomy-2":      "future .*: roomy-1 roomy-2",
}}

var futures = expected{
	[]string{
		"deadlock likely async-joiner async-runner", "deadlock likely stage-joiner stage-runner", "deadlock likely fork-joiner fork-runner",
		"deadlock likely fork-queuer fork-worker", "deadlock likely stream-caller stream-part", "deadlock likely completing-1",
	},
	map[string]string{
		"stage-joiner":  "future .*: stage-runner stage-sleeper",
		"either-joiner": `future \S+: `,
		"promised":      `future \S+: `,
		"roomy-queuer":  "future .*: roomy-worker roomy-worker",
	},
}

var virtual = expected{
	[]string{"deadlock proven v-lock-a v-lock-b", "deadlock proven v-monitor-a v-monitor-b", "deadlock likely v-joined v-joiner", "stuck proven v-heir"},
	map[string]string{
		"v-lock-a":  "mutex Virtual.MAST: v-lock-b",
		"v-heir":    "mutex Virtual.SAIL: gone v-leaker",
		"v-patient": "mutex Virtual.BOW: v-trier",
		"v-trier":   "timed mutex Virtual.PORT: v-patient",
		"v-idle":    "condvar .*: ",
	},
}

// jdks has the classes of testdata/java. All but Virtual.java run on JDK 8.
type jdks struct{ classes string }

func compile(t *testing.T) jdks {
	classes := t.TempDir()
	sources, _ := filepath.Glob(fixture.Path("java/*.java"))
	javac := []string{"-J-XX:-UsePerfData", "-J-XX:TieredStopAtLevel=1", "-d", classes, "-cp", classes}
	virtual := fixture.Path("java/Virtual.java")
	fixture.Run(t, slices.Concat([]string{tool(t, 8, "javac")}, javac, list.Filter(sources, func(s string) bool { return s != virtual }))...)
	fixture.Run(t, slices.Concat([]string{tool(t, 21, "javac")}, javac, []string{virtual})...)
	return jdks{classes}
}

// tool returns a program of a JDK. Release 17 is Debian's.
func tool(t *testing.T, release int, name string) string {
	if release == 17 {
		return name
	}
	return filepath.Join(fixture.Prepared(t, fmt.Sprint("jdk-", release)), "bin", name)
}

// start runs scenes in a JVM that is small enough to dump.
func (j jdks) start(t *testing.T, release int, options string, scenes ...string) *fixture.Process {
	return fixture.Start(t, slices.Concat([]string{
		"env", "MALLOC_ARENA_MAX=1", tool(t, release, "java"), "-Xmx32m", "-Xss256k", "-XX:CompressedClassSpaceSize=16m", "-XX:ReservedCodeCacheSize=16m",
		"-XX:-UsePerfData", "-XX:+UnlockExperimentalVMOptions", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Compiled::block",
		"-Djdk.virtualThreadScheduler.parallelism=4", "-cp", j.classes,
	}, strings.Fields(options), []string{"Stage"}, scenes)...)
}

// nameOf returns the name that the program gave a thread. A carrier goes by its virtual thread.
func nameOf(r *model.Report, id model.ID) (name string) {
	for a := range r.Actors() {
		if a.ID() == id || id.TID != 0 && a.Carrier == id.TID {
			name = cmp.Or(a.Label, a.Name)
		}
	}
	return name
}

func summarise(r *model.Report) expected {
	got, x := expected{waits: map[string]string{}}, model.NewIndex(r)
	sorted := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }
	for _, f := range r.Findings {
		got.findings = append(got.findings, fmt.Sprint(f.Kind, " ", f.Certainty, " ", sorted(list.Map(f.Actors, func(id model.ID) string { return nameOf(r, id) }))))
	}
	for a := range r.Actors() {
		if a.Wait == nil {
			continue
		}
		resource := x.Resource(a.Wait.Resource)
		wait := fmt.Sprintf("%s %s: %s", resource.Kind, resource.Name, sorted(list.Map(resource.Holders, func(h model.Holder) string {
			if h.Gone {
				return "gone " + h.Name
			}
			return nameOf(r, h.ID())
		})))
		if a.Wait.Timed {
			wait = "timed " + wait
		}
		got.waits[nameOf(r, a.ID())] = wait
	}
	return got
}

func (e expected) mismatches(r *model.Report) (wrong []string) {
	got := summarise(r)
	for _, finding := range list.Distinct(slices.Concat(e.findings, got.findings)) {
		if wanted := slices.Contains(e.findings, finding); wanted != slices.Contains(got.findings, finding) {
			wrong = append(wrong, fmt.Sprintf("finding %q: wanted is %v", finding, wanted))
		}
	}
	for name, pattern := range e.waits {
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got.waits[name]) {
			wrong = append(wrong, fmt.Sprintf("%s waits for %q, want %q", name, got.waits[name], pattern))
		}
	}
	return wrong
}

func (e expected) check(t *testing.T, r *model.Report) {
	t.Helper()
	if wrong := e.mismatches(r); len(wrong) > 0 {
		t.Fatalf("%s\n\n%s", strings.Join(wrong, "\n"), reporttest.Text(r, false))
	}
}

// await returns the first report that is as expected, once the scenes have come to rest.
func (e expected) await(t *testing.T, p *fixture.Process) (r *model.Report) {
	t.Helper()
	defer func() {
		if r != nil && t.Failed() {
			e.check(t, r)
		}
	}()
	fixture.Until(t, "the report is right", func() bool {
		r = fixture.Snapshot(t, p.Arg())
		return len(e.mismatches(r)) == 0
	})
	return r
}

// javaFrames returns the frames that the JVM itself shows, as Stage prints them. It hides those of lambdas and of some plumbing.
func javaFrames(r *model.Report, name string) (frames []model.Frame) {
	for a := range r.Actors() {
		if cmp.Or(a.Label, a.Name) == name {
			frames = list.Filter(r.Stacks[a.Stack], func(f model.Frame) bool { return f.Module == "" && !hidden.MatchString(f.Function) })
		}
	}
	return frames
}

var hidden = regexp.MustCompile(`\$\$Lambda|^java.lang.invoke.|^jdk.internal.vm.Continuation|\.runWith$|VirtualThread\$VThreadContinuation|VirtualThread.yieldContinuation`)

func compareFrames(t *testing.T, p *fixture.Process, r *model.Report) {
	t.Helper()
	for thread := range strings.SplitSeq(strings.TrimSuffix(p.Ask("dump"), ";"), ";") {
		name, frames, _ := strings.Cut(thread, "=")
		want := list.Filter(strings.Fields(frames), func(f string) bool { return !hidden.MatchString(f[:strings.IndexByte(f, ':')]) })
		got := list.Map(javaFrames(r, name), func(f model.Frame) string { return fmt.Sprint(f.Function, ":", f.Line) })
		if !slices.Equal(got, want) {
			t.Errorf("%s has the frames\n%q, but the JVM says\n%q", name, got, want)
		}
	}
}

func TestJava(t *testing.T) {
	j := compile(t)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
	for _, c := range []struct {
		release int
		options string
	}{
		{8, "-XX:+UseParallelGC"}, {8, "-XX:+UseConcMarkSweepGC -XX:-UseCompressedOops"},
		{11, "-XX:+UseG1GC"}, {11, "-XX:+UseZGC -Xmx128m"},
		{17, "-XX:+UseSerialGC -XX:-UseCompressedClassPointers -Xshare:off"}, {17, "-XX:+UseZGC"}, {17, "-XX:+UseShenandoahGC"},
		{21, "-XX:+UseG1GC"}, {21, "-XX:+UseZGC"}, {21, "-XX:+UseZGC -XX:+ZGenerational"},
		{25, "-XX:+UseG1GC -XX:+UseCompactObjectHeaders"}, {25, "-XX:+UseZGC"}, {25, "-XX:+UseShenandoahGC"}, {25, "-XX:+UseEpsilonGC -Xmx256m"},
	} {
		run(fmt.Sprint(c.release, " ", c.options), func(t *testing.T) { j.testEverything(t, c.release, c.options) })
	}
	for _, release := range []int{8, 25} {
		run(fmt.Sprint("compiled futures ", release), func(t *testing.T) {
			const compiled = "-Xcomp -XX:-TieredCompilation -XX:CompileCommand=compileonly,java.util.concurrent.CompletableFuture*::* -XX:CompileCommand=compileonly,java.util.concurrent.ForkJoinTask::*"
			futures.await(t, j.start(t, release, compiled, "Futures"))
		})
		run(fmt.Sprint("children ", release), func(t *testing.T) { j.testChildren(t, release) })
	}
	for _, release := range []int{8, 11, 17, 21, 25} {
		run(fmt.Sprint("latches ", release), func(t *testing.T) { j.testLatches(t, release) })
		run(fmt.Sprint("queues ", release), func(t *testing.T) { j.testQueues(t, release) })
	}
	for _, release := range []int{21, 25} {
		run(fmt.Sprint("untracked ", release), func(t *testing.T) { j.testUntracked(t, release) })
	}
	run("collecting", j.testCollecting)
	run("healthy", j.testHealthy)
	run("stopped and dumped", j.testStoppedAndDumped)
	run("no safepoint", j.testNoSafepoint)
	run("pinned", j.testPinned)
	run("native", j.testNative)
}

func (j jdks) testEverything(t *testing.T, release int, options string) {
	scenes, want := []string{"Compiled", "Hung", "Healthy", "Futures"}, hung.and(healthy).and(futures)
	if release >= 21 {
		scenes, want = append(scenes, "Virtual"), want.and(virtual)
	}
	p := j.start(t, release, "-Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 "+options, scenes...)
	want.await(t, p)
	p.Ask("collect")
	r := want.await(t, p) // a concurrent collector may still be at work
	compareFrames(t, p, r)
	for _, name := range []string{"compiled", "deoptimised"} {
		if !slices.ContainsFunc(javaFrames(r, name), func(f model.Frame) bool { return f.Function == "Compiled.inner" && f.Inlined }) {
			t.Errorf("%s has no inlined frame", name)
		}
	}
}

func (j jdks) testHealthy(t *testing.T) {
	p := j.start(t, 17, "", "Healthy", "Busy")
	healthy.await(t, p)
	for range 20 {
		expected{}.check(t, fixture.Snapshot(t, p.Arg()))
	}
}

// A look that a collection has spoilt must say so.
func (j jdks) testCollecting(t *testing.T) {
	p := j.start(t, 17, "-XX:+UseSerialGC -XX:MarkSweepDeadRatio=0", "Collecting")
	expected{findings: []string{"deadlock proven moved-a moved-b"}}.await(t, p)
	for range 40 {
		r := fixture.Snapshot(t, p.Arg())
		isUnconfirmed := len(r.Suspects) > 0 && r.Suspects[0].Kind == model.UnconfirmedCycle
		if len(r.Findings) == 0 && !isUnconfirmed && !hasNote(r, model.UnreadableJavaHeap) {
			t.Fatalf("the deadlock is lost:\n%s", reporttest.Text(r, false))
		}
	}
}

func (j jdks) testStoppedAndDumped(t *testing.T) {
	p, want := j.start(t, 25, "", "Hung", "Healthy", "Virtual"), hung.and(healthy).and(virtual)
	want.await(t, p)
	if err := syscall.Kill(p.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	want.check(t, fixture.Snapshot(t, p.Settle().Arg()))
	want.check(t, fixture.Snapshot(t, fixture.Gcore(t, p.PID)))
	testGarbage(t, p)
}

func (j jdks) testNoSafepoint(t *testing.T) {
	p := j.start(t, 17, "-XX:+UseSerialGC -XX:-TieredCompilation", "Hung", "Spinning")
	hung.await(t, p)
	fixture.Until(t, "the spinner shows its frames", func() bool {
		frames := javaFrames(fixture.Snapshot(t, p.Arg()), "spinner")
		return len(frames) > 1 && frames[0].Function == "Spinning.spin"
	})
	// The JVM answers this signal by stopping all threads to print them, which it never manages.
	if err := syscall.Kill(p.PID, syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	hung.and(expected{waits: map[string]string{"ticker": "mutex the JVM's safepoint: spinner"}}).await(t, p)
}

func (j jdks) testPinned(t *testing.T) {
	expected{[]string{"deadlock likely next pinned"}, map[string]string{"pinned": "mutex Pinned.LOG: next"}}.
		await(t, j.start(t, 21, "-Djdk.virtualThreadScheduler.parallelism=1", "Pinned"))
}

func (j jdks) testNative(t *testing.T) {
	library := fixture.Build(t, "java/native.c", "-shared", "-fPIC", "-g")
	p := j.start(t, 17, "-Dnative="+library, "Native")
	compareFrames(t, p, expected{[]string{"deadlock proven in-c in-java"}, map[string]string{"in-c": "mutex codec: in-java"}}.await(t, p))
}

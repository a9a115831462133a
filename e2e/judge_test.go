// Package e2e tests the lockspy binary on real hung processes.
package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// mismatches lists how a report differs from what the case wants. Without symbols,
// the names of locks and functions are not compared.
func (c hangCase) mismatches(r *model.Report, symbols bool) (wrong []string) {
	differs := func(what string, got, want any) {
		if !reflect.DeepEqual(got, want) {
			wrong = append(wrong, fmt.Sprintf("%s: %v, want %v", what, got, want))
		}
	}
	differs("verdict", r.Verdict, c.verdict)
	var causes [][]string
	var blocked []model.ID
	for _, f := range r.Findings {
		causes, blocked = append(causes, threadNames(r, f.Actors)), append(blocked, f.Blocked...)
		// To a user other than root, other users' processes are a doubt about any hang between processes.
		if c.certainty != "" && f.Doubt.Kind != model.UnreadablePeer {
			differs("certainty", f.Certainty, c.certainty)
		}
		differs("has a cause and a cure", f.Cause != "" && f.Cure != "", true)
	}
	slices.SortFunc(causes, slices.Compare)
	differs("causes", causes, c.causes)
	if got := threadNames(r, blocked); slices.ContainsFunc(c.blocked, func(name string) bool { return !slices.Contains(got, name) }) {
		differs("blocked", got, c.blocked)
	}
	for _, want := range c.waits {
		if problem := want.mismatch(r, symbols); problem != "" {
			wrong = append(wrong, want.thread+": "+problem)
		}
	}
	return wrong
}

func (want wantedWait) mismatch(r *model.Report, symbols bool) string {
	i := slices.IndexFunc(r.Threads, func(t model.Actor) bool { return t.Name == want.thread && t.Wait != nil })
	if i < 0 {
		return "has no wait"
	}
	thread := r.Threads[i]
	resource := r.Resources[slices.IndexFunc(r.Resources, func(x model.Resource) bool { return x.ID == thread.Wait.Resource })]
	isHolder := func(h model.Holder) bool {
		return h.Gone && want.holder == "gone" || !h.Gone && slices.Contains(threadNames(r, []model.ID{h.ID()}), want.holder)
	}
	isFrame := func(f model.Frame) bool { return strings.Contains(f.Function, want.frame) }
	switch {
	case resource.Kind != want.kind:
		return fmt.Sprintf("waits for a %s, want a %s", resource.Kind, want.kind)
	case want.holder != "" && !slices.ContainsFunc(resource.Holders, isHolder):
		return fmt.Sprintf("holders %+v, want %s", resource.Holders, want.holder)
	case symbols && !strings.Contains(resource.Name, want.name):
		return fmt.Sprintf("waits for %q, want %q", resource.Name, want.name)
	case symbols && !slices.ContainsFunc(r.Stacks[thread.Stack], isFrame):
		return "has no frame " + want.frame
	default:
		return ""
	}
}

// threadNamed returns the first thread of that name. A thread's place in a report tells nothing, as TIDs wrap around.
func threadNamed(t *testing.T, r *model.Report, name string) *model.Actor {
	t.Helper()
	i := slices.IndexFunc(r.Threads, func(a model.Actor) bool { return a.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %s:\n%s", name, reporttest.Text(r, true))
	}
	return &r.Threads[i]
}

func threadNames(r *model.Report, ids []model.ID) (names []string) {
	for _, t := range r.Threads {
		if slices.Contains(ids, t.ID()) {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return names
}

// check fails the test, and shows the report, if it is not what the case wants.
func (c hangCase) check(t *testing.T, r *model.Report, symbols bool) {
	t.Helper()
	if wrong := c.mismatches(r, symbols); len(wrong) > 0 {
		text := reporttest.Text(r, true)
		t.Fatalf("%s\n\n%s", strings.Join(wrong, "\n"), text)
	}
}

// start runs the case's scenario after argv, and returns once it is where it will stay.
func (c hangCase) start(t *testing.T, argv ...string) *fixture.Process {
	t.Helper()
	if c.traits&realTime != 0 && fixture.Exec(t, "sh", "-c", "chrt -f 1 true").Status != 0 {
		fixture.Unavailable(t, "may not use a real-time priority")
	}
	p := fixture.Start(t, append(slices.Clip(argv), c.scenario)...)
	if c.traits&restless == 0 {
		return p.Settle()
	}
	var last *model.Report
	defer func() {
		if t.Failed() {
			c.check(t, last, false)
		}
	}()
	fixture.Until(t, "it hangs", func() bool {
		last = fixture.Snapshot(t, p.Arg())
		return len(c.mismatches(last, false)) == 0
	})
	return p
}

// run checks the case twice, because a first look can leave a timed wait under another call's number.
func (c hangCase) run(t *testing.T, symbols bool, argv ...string) {
	t.Helper()
	p := c.start(t, argv...)
	for range 2 {
		c.check(t, fixture.Snapshot(t, p.Arg()), symbols)
	}
}

package e2e

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestGoroutinesThatSelectBesideTheirContextOrRange(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"", "1.20.14"} {
		t.Run(release, func(t *testing.T) {
			program := buildGo(t, release, "cancellable", "-ldflags=-s -w")

			r := fixture.Snapshot(t, fixture.Start(t, program, "findings", "healthy").Arg())
			expectGoFindings(t, r, "deadlock serve waitThenClose", "deadlock manage serve", "deadlock (*limited).run",
				"deadlock (*reporter).report (*reporter).stop")
			if got, want := unconfirmedGoCycles(r), []string{"manage serve"}; !slices.Equal(got, want) {
				t.Errorf("the unconfirmed cycles are %q, want %q", got, want)
			}

			target := fixture.Start(t, program, "cycles", "healthy")
			cycles := []string{"(*actor).loop", "(*client).ask (*client).reply", "(*service).finish (*service).stop", "collect compute", "greet greet"}
			r = fixture.Snapshot(t, target.Arg())
			expectGoFindings(t, r)
			if got := unconfirmedGoCycles(r); !slices.Equal(got, cycles) {
				t.Errorf("the unconfirmed cycles are %q, want %q", got, cycles)
			}
			if text := fixture.Exec(t, fixture.Lockspy(t), "snapshot", target.Arg()).Stdout; !strings.Contains(text, "that only a cancellation could break") {
				t.Errorf("the headline tells of no cycle:\n%s", text)
			}
			x := model.NewIndex(r)
			if !slices.ContainsFunc(r.Suspects, func(s model.Suspect) bool {
				wait := x.Actor(s.Actors[0]).Wait
				return wait != nil && strings.HasPrefix(x.Resource(wait.Resource).Name, "the connections of sql.DB")
			}) {
				t.Error("no suspect waits for a connection")
			}
			expectGoFindings(t, fixture.Snapshot(t, "--stalled-after=300ms", target.Arg()), list.Map(cycles, func(c string) string { return "stalled " + c })...)

			r = fixture.Snapshot(t, "--stalled-after=300ms", fixture.Start(t, program, "healthy").Arg())
			if expectGoFindings(t, r); len(unconfirmedGoCycles(r)) > 0 {
				t.Errorf("a healthy program has the cycles %q", unconfirmedGoCycles(r))
			}
		})
	}
}

// scan takes no samples, so it cannot read the defers of a goroutine that runs.
func TestAGoroutineThatRunsMayHoldASlot(t *testing.T) {
	t.Parallel()
	script := `'` + buildGo(t, "", "cancellable") + `' busy >said & await '[ -s said ]'; $lockspy scan`
	expectOutput(t, isolated(t, script), 0, "CLEAR")
}

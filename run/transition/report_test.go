package transition

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// explored makes the report of a schedule. Each step is "thread operation resource count", and ends in "!" if it is blocked.
func explored(schedule string) *model.Report {
	r := &model.Report{Findings: []model.Finding{{Kind: model.Stuck}}}
	kinds := map[byte]model.Kind{'m': model.Mutex, 'r': model.RWLock, 'c': model.Condvar, 's': model.Semaphore, 'b': model.Barrier}
	for text := range strings.SplitSeq(schedule, ", ") {
		var step model.Step
		text, step.Blocked = strings.CutSuffix(text, "!")
		_, _ = fmt.Sscan(text, &step.TID, &step.Operation, &step.Resource, &step.Count)
		if name := step.Resource; name != "" && !slices.ContainsFunc(r.Resources, func(res model.Resource) bool { return res.ID == name }) {
			tid, _ := strconv.Atoi(name)
			r.Resources = append(r.Resources, model.Resource{ID: name, Name: name, Kind: kinds[name[0]], Holders: []model.Holder{{TID: tid}}})
		}
		r.Findings[0].Schedule = append(r.Findings[0].Schedule, step)
	}
	return r
}

const wrongWaiter = "1 lock m, 1 wait c, 1 unlock m, 2 lock m, 2 wait c, 2 unlock m, 3 lock m, 3 signal c, 3 unlock m, 2 wake c, 2 lock m, 2 unlock m, 1 wake c!"

// schedules has some that hang, each with its nearest relative that cannot.
var schedules = map[string]bool{
	"1 lock m1, 2 lock m2, 1 lock m2!, 2 lock m1!":                     true,
	"1 lock m, 1 lock m1, 2 lock m, 2 lock m2, 1 lock m2!, 2 lock m1!": false,
	"2 signal c, 1 wait c, 1 wake c!":                                  true,
	"1 wait c, 1 create 2, 2 signal c, 1 wake c!":                      false,
	wrongWaiter: true,
	"1 wait c, 1 create 2, 2 wait c, 2 create 3, 3 signal c, 2 wake c, 1 wake c!":    true,
	"1 wait c, 1 create 2, 2 wait c, 2 create 3, 3 broadcast c, 2 wake c, 1 wake c!": false,
	"1 wait c, 1 give-up c, 1 wake c!":                                               false,
	"1 take s 1, 2 take s 0!":                                                        true,
	"1 take s 2, 2 take s 1!":                                                        false,
	"1 post s 0, 2 take s 1!":                                                        false,
	"1 lock m, 1 create 2, 1 join 2!, 2 lock m!":                                     true,
	"1 create 2, 2 end, 1 join 2!":                                                   false,
	"1 lock m, 1 lock m, 1 unlock m, 2 lock m!":                                      true,
	"1 lock m, 1 lock m, 1 unlock m, 1 unlock m, 2 lock m!":                          false,
	"1 read-lock r, 2 lock r!, 1 read-lock r!":                                       true,
	"1 read-lock r, 2 read-lock r!":                                                  false,
	"1 arrive b 3, 2 arrive b 3, 1 pass b 3!":                                        true,
	"1 arrive b 2, 2 arrive b 2, 1 pass b 2!":                                        false,
}

func TestSpinAgreesOnSchedules(t *testing.T) {
	fixture.Need(t, "spin")
	for schedule, hangs := range schedules {
		t.Run(schedule, func(t *testing.T) {
			t.Parallel()
			var text bytes.Buffer
			path := filepath.Join(t.TempDir(), "model.pml")
			if err := WritePromela(&text, OfReport(explored(schedule))); err != nil || os.WriteFile(path, text.Bytes(), 0o600) != nil {
				t.Fatal(err)
			}
			out := fixture.Run(t, "sh", "-c", `cd "${0%/*}" && spin -a model.pml && cc -w -DSAFETY -o pan pan.c && ./pan -E -w16`, path)
			if !strings.Contains(out, "errors: ") || strings.Contains(out, "assertion violated") != hangs {
				t.Errorf("want a deadlock: %v\n%s\n%s", hangs, &text, out)
			}
		})
	}
}

// NuSMV is in no distribution. Version 2.7.0 finds both invariants of this file false.
func TestSMV(t *testing.T) {
	var text bytes.Buffer
	systems := slices.Concat(OfReport(explored("3 take s 1, 3 post s 0, "+wrongWaiter)), OfReport(reporttest.Samples()["potential"]))
	if err := WriteSMV(&text, systems); err != nil {
		t.Fatal(err)
	}
	reporttest.Golden(t, "two.smv", text.String())
}

func TestNamesStayText(t *testing.T) {
	r := reporttest.Samples()["potential"]
	r.Threads[0].Name, r.Resources[0].Name, r.Stacks[1][0].Function = "a\n@", "b */ @", "c\n*/ @"
	var text bytes.Buffer
	if WritePromela(&text, OfReport(r)) != nil || WriteSMV(&text, OfReport(r)) != nil || strings.Contains(text.String(), "@") {
		t.Error(&text)
	}
}

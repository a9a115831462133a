package model_test

import (
	"bytes"
	"slices"
	"testing"

	"lockspy/internal/list"
	"lockspy/model"
)

// inversion is a function that takes two locks through a wrapper, in two threads.
type inversion struct {
	function      string
	line          int
	first, second string
}

func reportOf(tid int, inversions ...inversion) *model.Report {
	r := &model.Report{Verdict: model.Clear}
	for _, in := range inversions {
		for _, line := range []int{in.line, in.line + 1} {
			r.Stacks = append(r.Stacks, model.Stack{
				{Function: "take", File: "lock.c", Line: 3}, {Function: in.function, File: "bank.c", Line: line}, {Function: "work", File: "bank.c", Line: 900},
			})
		}
		f := model.Finding{Kind: model.Potential, Certainty: model.Likely}
		for _, names := range [][2]string{{in.first, in.second}, {in.second, in.first}} {
			if tid++; !slices.ContainsFunc(r.Resources, func(res model.Resource) bool { return res.ID == names[0] }) {
				r.Resources = append(r.Resources, model.Resource{ID: names[0], Name: names[0], Kind: model.Mutex})
			}
			r.Threads, f.Actors = append(r.Threads, model.Actor{TID: tid}), append(f.Actors, model.ID{TID: tid})
			f.Orders = append(f.Orders, model.Order{TID: tid, Held: names[0], HeldAt: len(r.Stacks) - 2, Wants: names[1], WantsAt: len(r.Stacks) - 1})
		}
		r.Findings = append(r.Findings, f)
	}
	r.SortFindings()
	return r
}

func known(r *model.Report) []bool {
	return list.Map(r.Findings, func(f model.Finding) bool { return f.Known })
}

func TestBaselineMatchesByFunctionAndLock(t *testing.T) {
	pay, onHeap := inversion{"pay", 10, "a", "b"}, inversion{"move", 50, "mutex 0x5500", "mutex 0x5540"}
	baseline := reportOf(100, pay, onHeap, inversion{"sum", 70, "banks[1].lock", "banks[22].lock"})
	for name, c := range map[string]struct {
		now  []inversion
		want []bool
	}{
		"moved lines":                     {[]inversion{{"pay", 30, "b", "a"}}, []bool{true}},
		"other addresses":                 {[]inversion{{"move", 50, "heap mutex 0x7700", "mutex bank+0x40"}}, []bool{true}},
		"other indexes":                   {[]inversion{{"sum", 75, "banks[7].lock", "banks[0].lock"}}, []bool{true}},
		"a compiler's clone":              {[]inversion{{"pay.constprop.0", 10, "a", "b"}}, []bool{true}},
		"another lock":                    {[]inversion{{"pay", 10, "a", "c"}}, []bool{false}},
		"another caller of the wrapper":   {[]inversion{{"merge", 50, "mutex 0x5500", "mutex 0x5540"}}, []bool{false}},
		"a second fault in one function":  {[]inversion{{"pay", 20, "a", "b"}, pay}, []bool{false, true}},
		"a second fault, and moved lines": {[]inversion{{"pay", 20, "a", "b"}, {"pay", 30, "a", "b"}}, []bool{true, false}},
		"the same fault twice":            {[]inversion{{"pay", 20, "a", "b"}, {"pay", 20, "a", "b"}}, []bool{true, true}},
	} {
		r := reportOf(200, c.now...)
		if got := known(r.Against(baseline)); !slices.Equal(got, c.want) || slices.Contains(known(r), true) {
			t.Errorf("%s: known are %v, want %v; in the original, %v", name, got, c.want, known(r))
		}
	}
}

func TestAHangIsNotKnownForHavingBeenPredicted(t *testing.T) {
	baseline, r := reportOf(100, inversion{"pay", 10, "a", "b"}), reportOf(100, inversion{"pay", 10, "a", "b"})
	if r.Findings[0].Kind = model.Deadlock; r.Against(baseline).Findings[0].Known {
		t.Error("it is known")
	}
}

func TestAComparisonIsSavedAndCanBeReplaced(t *testing.T) {
	pay := inversion{"pay", 10, "a", "b"}
	var saved bytes.Buffer
	if err := reportOf(200, pay, inversion{"sum", 70, "c", "d"}).Against(reportOf(100, pay)).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	r, err := model.Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"Known from the baseline: 1 of 2 findings. New: [2/2]."}; !slices.Equal(r.Sentences(), want) || !slices.Equal(known(r), []bool{true, false}) {
		t.Errorf("known are %v, with the notes %q", known(r), r.Sentences())
	}
	r = r.Against(reportOf(100))
	if want := []string{"Known from the baseline: 0 of 2 findings."}; !slices.Equal(r.Sentences(), want) || slices.Contains(known(r), true) {
		t.Errorf("against an empty baseline, known are %v, with the notes %q", known(r), r.Sentences())
	}
}

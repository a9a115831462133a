package model

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/internal/list"
)

// Counts reports whether a finding fails a check, which may be one for proven findings only.
func (f *Finding) Counts(provenOnly bool) bool {
	return !f.Known && (f.IsCertain() || !provenOnly)
}

// Against returns the report with those findings marked as Known that a baseline has too, and a note that counts them.
// A baseline vouches for only as many sets of lines under one Signature as it has, so a second fault in a function is new.
func (r *Report) Against(baseline *Report) *Report {
	type fault struct{ signature, lines string }
	faultsOf := func(r *Report) []fault {
		x := NewIndex(r)
		return list.Map(r.Findings, func(f Finding) fault { return fault{x.Signature(&f), x.LinesOf(&f)} })
	}
	faults, known, moved := faultsOf(r), map[fault]bool{}, map[string]int{}
	now, before := NewIndex(r), NewIndex(baseline)
	for i := range faults {
		if twin := now.sameRaceIn(before, &r.Findings[i]); twin != nil {
			faults[i].signature = before.Signature(twin)
		}
	}
	for _, old := range list.Distinct(faultsOf(baseline)) {
		if known[old] = true; !slices.Contains(faults, old) {
			moved[old.signature]++
		}
	}

	marked := *r
	marked.Findings = slices.Clone(r.Findings)
	var fresh []string
	for i, f := range faults {
		if !known[f] && moved[f.signature] > 0 {
			known[f] = true
			moved[f.signature]--
		}
		if marked.Findings[i].Known = known[f]; !known[f] {
			fresh = append(fresh, fmt.Sprintf("[%d/%d]", i+1, len(faults)))
		}
	}
	count := Note{Kind: ComparedToBaseline, Number: len(faults) - len(fresh), Total: len(faults), Subject: strings.Join(fresh, " ")}
	marked.Notes = slices.Insert(list.Filter(r.Notes, func(n Note) bool { return n.Kind != count.Kind }), 0, count)
	return &marked
}

// HasBaseline reports whether the findings were compared with a baseline.
func (r *Report) HasBaseline() bool {
	return slices.ContainsFunc(r.Notes, func(n Note) bool { return n.Kind == ComparedToBaseline })
}

// Signature identifies a finding from one build and run to the next, by its kind, functions and locks:
// "potential: pay takes accounts[], pay waits for ledger".
func (x *Index) Signature(f *Finding) string {
	return string(f.Kind) + ": " + setOf(list.Map(x.SitesOf(f), func(s Site) string {
		function := cmp.Or(s.Frame.stableName(), x.Process(s.Actor.Process()).Name)
		switch {
		case s.Access != nil: // which half of an update is met first differs from run to run
			return function + " uses " + f.Conflict.stableName()
		case s.Resource == nil:
			return function
		case s.Returns:
			return function + " returns with " + s.Resource.stableName()
		case s.Takes:
			return function + " takes " + s.Resource.stableName()
		default:
			return function + " waits for " + s.Resource.stableName()
		}
	}), ", ")
}

// stableName is the function without the suffix of a compiler's clone, or else the module.
func (f Frame) stableName() string {
	if f.Function == "" && f.Module != "" {
		return path.Base(f.Module)
	}
	name := f.Function
	for _, suffix := range []string{" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm."} {
		name, _, _ = strings.Cut(name, suffix)
	}
	return strings.TrimSuffix(name, ".cold")
}

// stableName is the resource's variable without indexes and offsets. One that is named after an address, a thread or a file has only its kind.
func (r *Resource) stableName() string {
	isPlace := strings.Contains(r.Name, " ") && strings.Contains(r.Name, "0x")
	if isPlace || r.Kind.IsStream() || r.Kind == Join || r.Kind == Child || r.Kind == FileLock {
		return string(r.Kind)
	}
	variable, _, _ := strings.Cut(r.Name, "+")
	return strings.Join(list.Map(strings.Split(variable, "["), func(part string) string { return strings.TrimLeft(part, "0123456789") }), "[")
}

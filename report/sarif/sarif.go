// Package sarif writes a report as SARIF 2.1.0, which code scanning services and editors read.
package sarif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// mostSites keeps a cycle of thousands of threads within what services accept.
const mostSites = 100

// Write writes one run, with a rule for each kind of finding and a result for each finding.
func Write(w io.Writer, r *model.Report, version string) error {
	x := report.NewView(r)
	kinds := list.Distinct(list.Map(x.Findings, func(f model.Finding) model.Verdict { return f.Kind }))
	notes := list.Map(slices.Concat(x.Caveats(), x.Sentences()), func(note string) notification { return notification{"note", say(note)} })
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return encoder.Encode(log{schema, "2.1.0", []run{{
		Tool:        tool{driver{"lockspy", version, list.Map(kinds, ruleOf)}},
		Invocations: []invocation{{!x.IsInconclusive(), notes}},
		Results:     list.Map(x.Findings, func(f model.Finding) result { return resultOf(x, &f) }),
	}}})
}

func ruleOf(kind model.Verdict) rule {
	word := strings.TrimSuffix(report.FindingWord(&model.Finding{Kind: kind, Certainty: model.Proven}), " (proven)")
	return rule{string(kind), say(word[:1] + strings.ToLower(word[1:]))}
}

func resultOf(x *report.View, f *model.Finding) result {
	signature := fnv.New64a()
	_, _ = io.WriteString(signature, x.Signature(f))
	res := result{
		RuleID: string(f.Kind), Level: "warning", CodeFlows: flowsOf(x, f),
		PartialFingerprints: map[string]string{"functionsAndLocks/v1": fmt.Sprintf("%016x", signature.Sum64())},
	}
	if f.IsCertain() {
		res.Level = "error"
	}
	if f.Known {
		res.BaselineState = "unchanged"
	} else if x.HasBaseline() {
		res.BaselineState = "new"
	}

	lines := []string{x.FindingHeadline(f) + "."}
	sites := x.SitesOf(f)
	sites = sites[:min(len(sites), mostSites)]
	for i, site := range sites {
		caption := x.Caption(site)
		lines = append(lines, strings.TrimSuffix(caption+" at "+site.Frame.Place(), " at ")+".")
		at := locate(site.Frame, caption)
		at.ID = i + 1
		res.RelatedLocations = append(res.RelatedLocations, at)
		if frames := list.Map(site.Stack, func(f model.Frame) step { return step{Location: locate(f, "")} }); len(frames) > 0 {
			res.Stacks = append(res.Stacks, stack{say(caption), frames})
		}
	}
	res.Stacks = list.Map(list.Partition(res.Stacks, func(s stack) message { return s.Message }), func(same []stack) stack { return same[0] })
	if f.Conflict != nil && f.Conflict.AllocatedAt != nil {
		at := locate(x.Stack(*f.Conflict.AllocatedAt).OwnSite(), "the block is allocated")
		at.ID = len(sites) + 1
		res.RelatedLocations = append(res.RelatedLocations, at)
	}
	for _, part := range x.Explanation(f) {
		lines = append(lines, part.Label+": "+part.Text)
	}
	lines = append(lines, report.Binaries(f)...)
	res.Message, res.Locations = say(strings.Join(lines, "\n")), []location{locate(mainFrame(x, sites), "")}
	return res
}

// mainFrame is where the result is shown: at a wait that has a source line if there is one, and
// else in the program's file. It does not depend on which actor comes first.
func mainFrame(x *report.View, sites []model.Site) model.Frame {
	waits := list.Filter(sites, func(s model.Site) bool { return !s.Takes })
	if len(waits) == 0 {
		return model.Frame{}
	}
	site := slices.MinFunc(waits, func(a, b model.Site) int {
		return cmp.Or(min(b.Frame.Line, 1)-min(a.Frame.Line, 1), cmp.Compare(a.Frame.Location(), b.Frame.Location()))
	})
	p := x.Process(site.Actor.Process())
	site.Frame.Module = cmp.Or(site.Frame.Module, p.Executable, p.Name)
	return site.Frame
}

// flowsOf returns the schedule, with a flow for each actor.
func flowsOf(x *report.View, f *model.Finding) []codeFlow {
	if len(f.Schedule) == 0 {
		return nil
	}
	var flows []threadFlow
	for i, s := range f.Schedule {
		id := s.ID().String()
		flow := slices.IndexFunc(flows, func(t threadFlow) bool { return t.ID == id })
		if flow < 0 {
			flow, flows = len(flows), append(flows, threadFlow{ID: id})
		}
		flows[flow].Steps = append(flows[flow].Steps, step{locate(x.Stack(s.Stack).Site(), x.Step(s).String()), i + 1})
	}
	return []codeFlow{{flows}}
}

func locate(f model.Frame, caption string) location {
	at := location{Message: say(caption)}
	switch {
	case f.File != "" && f.Line > 0:
		at.Physical = physicalLocation{Artifact: artifact(f.File), Region: region{f.Line}}
	case f.Module != "":
		at.Physical = physicalLocation{Artifact: artifact(f.Module), Address: address{uint64(f.Offset)}}
	}
	if f.Name() != "" {
		at.Logical = []logicalLocation{{f.Name(), "function"}}
	}
	return at
}

func artifact(file string) artifactLocation {
	uri := url.URL{Path: path.Clean(file)}
	if path.IsAbs(file) {
		uri.Scheme = "file"
	}
	return artifactLocation{uri.String()}
}

// say keeps the target's names from being read as placeholders or links.
func say(text string) message {
	return message{strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(text)}
}

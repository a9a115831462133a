// Package text lays a report out for people, as a summary or in full.
package text

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// Write writes the report for people. With all it leaves nothing out and adds every
// thread's stack. Without, it is a summary of at most 4,096 bytes, to which only two lists
// add: the hung processes of a survey, and the potential deadlocks of a recording.
func Write(w io.Writer, r *model.Report, all bool) error {
	x := report.NewView(r)
	text := Summary
	if all {
		text = full
	}
	_, err := io.WriteString(w, text(x))
	return err
}

// Finding lays one finding out as the text report does, for pasting elsewhere.
func Finding(x *report.View, f *model.Finding) string {
	t := newText(x, summaryLimits[0])
	t.print(0, x.FindingHeadline(f))
	t.blank()
	t.finding(f)
	return finished(t.String())
}

func finished(text string) string { return strings.TrimRight(text, "\n") + "\n" }

// text is a text report that is being written.
type text struct {
	page
	limits  limits
	x       *report.View
	titled  int             // how many findings have had a title
	printed map[string]bool // causes and cures, which are not repeated
}

func newText(x *report.View, l limits) *text {
	return &text{page: page{nameBytes: l.nameBytes, sentenceBytes: l.sentenceBytes}, limits: l, x: x, printed: map[string]bool{}}
}

func full(x *report.View) string {
	t := newText(x, everything)
	t.writeHeadline()
	t.hangs()
	t.potentials()
	t.locks(list.Filter(x.Locks(), func(r *model.Resource) bool { return len(x.Waiters(r)) > 0 }))
	told := map[model.ID]bool{}
	t.holders(x.Contended(), told)
	t.suspects(x.Suspects, told)
	t.everyStack()
	t.notes()
	return finished(t.String())
}

// Summary is the default text report.
func Summary(x *report.View) string {
	potentials := newText(x, summaryLimits[0])
	potentials.titled = len(x.Findings) - len(potentials.foreseen())
	potentials.potentials()
	summary, contended, others := "", x.Contended(), list.Filter(x.AllActors(), func(a *model.Actor) bool { return x.FindingOf(a) == nil && !x.WaitsForLock(a) })
	for _, l := range summaryLimits {
		t := newText(x, l)
		listed := t.writeHeadline()
		t.hangs()
		split := t.Len()
		t.others(others, t.nonFindings(contended))
		t.notes()
		summary = t.String()[:split] + potentials.String() + t.String()[split:]
		if t.Len()-len(listed) <= summaryBytes && strings.Count(t.String(), "\n")-strings.Count(listed, "\n") <= summaryLines {
			break
		}
	}
	return finished(summary)
}

// nonFindings writes the suspects and the contended locks, and returns the actors that it has mentioned.
func (t *text) nonFindings(contended []*model.Resource) (told map[model.ID]bool) {
	told = map[model.ID]bool{}
	t.suspects(list.Filter(t.x.Suspects, func(s model.Suspect) bool { return s.IsCycle() }), told)
	t.locks(contended)
	t.holders(contended, told)
	t.suspects(t.x.Suspects, told)
	return told
}

// writeHeadline writes the headline and, for a survey, the hung processes, whose table it returns.
func (t *text) writeHeadline() string {
	headline := []string{report.Clip(t.x.Word()+" "+t.x.Answer(), t.sentenceBytes)}
	for _, caveat := range t.x.Caveats() {
		headline = append(headline, report.Clip(caveat, 2*t.nameBytes))
	}
	t.print(0, strings.Join(headline, "; "))
	t.blank()
	start := t.Len()
	if t.x.Survey != nil {
		t.hungProcesses()
	}
	return t.String()[start:]
}

func (t *text) hungProcesses() {
	hung := t.x.Hung()
	if len(hung) == 0 {
		return
	}
	rows := [][]report.Phrase{{report.Words("PID"), report.Words("PROCESS"), report.Words("VERDICT"), report.Words("HUNG THREADS"), report.Words("RUNS IN")}}
	for _, family := range list.Partition(hung, func(thread *model.Actor) model.ProcessID { return thread.Process() }) {
		p := t.x.Process(family[0].Process())
		verdict := "blocked"
		if i := slices.IndexFunc(family, func(thread *model.Actor) bool { return t.x.IsCause(thread.ID()) }); i >= 0 {
			verdict = strings.ToLower(report.FindingWord(t.x.FindingOf(family[i])))
		}
		rows = append(rows, list.Map([]string{p.ID().String(), p.Name, verdict, strconv.Itoa(len(family)), p.Home()}, report.Words))
	}
	if !slices.ContainsFunc(t.x.HungProcesses(), func(p *model.Process) bool { return p.Home() != "" }) {
		rows[0] = rows[0][:4]
	}
	t.table(2, rows)
	t.blank()
}

// others accounts for those of some threads that the summary has not mentioned.
func (t *text) others(threads []*model.Actor, told map[model.ID]bool) {
	if t.x.Survey != nil {
		return
	}
	others := list.Filter(threads, func(thread *model.Actor) bool { return !told[thread.ID()] })
	if len(others) == 0 || t.x.Verdict.IsFromRecording() || t.x.Exploration != nil {
		return
	}
	if len(t.x.Findings) == 0 && t.x.Verdict == model.Clear {
		t.print(2, "The rest (--all shows every stack)")
		t.groups(4, others)
		t.blank()
		return
	}
	if blind := list.Filter(others, func(thread *model.Actor) bool { return thread.State == model.Uninterruptible || t.x.IsUnread(thread) }); len(blind) > 0 {
		t.print(0, "Not seen in full")
		t.groups(2, blind)
		t.blank()
	}
	n := len(others)
	t.print(0, fmt.Sprintf("%s %s left out (--all shows %s).", model.Count(n, "other "+report.Noun(others)), report.Agree(n, "is"), report.Them(n)))
}

func (t *text) everyStack() {
	if len(t.x.AllActors()) == 0 || t.x.Verdict.IsFromRecording() {
		return
	}
	t.print(0, "All threads, grouped by stack")
	for _, g := range t.x.ByStack(t.x.AllActors()) {
		t.blank()
		t.line(2, t.x.Sentence(g))
		if len(g) > 1 {
			t.paragraph(4, "TIDs ", strings.Join(g.IDs(), " "))
		}
		t.table(2, t.withStack(nil, t.x.Stack(g[0].Stack), g[0].Gap))
	}
	t.blank()
}

func (t *text) notes() {
	notes := t.x.Sentences()
	shown := min(len(notes), t.limits.notes)
	for _, note := range notes[:shown] {
		t.paragraph(0, "Note: ", note)
	}
	t.table(0, more(len(notes)-shown, "note"))
}

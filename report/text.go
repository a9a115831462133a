package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The summary fits a tall terminal, and the termination message of a Kubernetes container.
const (
	summaryLines = 48
	summaryBytes = 4096
)

// limits says how much of each thing a text report shows.
type limits struct {
	findings      int // told in full; the others get a row each
	threads       int // of one finding, told with their stacks
	frames        int // of one stack
	rows          int // of one table
	notes         int
	nameBytes     int
	sentenceBytes int
}

const unlimited = math.MaxInt32

var (
	everything = limits{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}

	// briefer is tried in order until the summary fits. The last fits whatever the report holds.
	briefer = [...]limits{
		{4, 8, 8, 8, 8, 120, 600},
		{4, 6, 5, 6, 6, 100, 500},
		{3, 5, 3, 5, 5, 80, 400},
		{2, 4, 3, 4, 4, 80, 400},
		{1, 4, 3, 4, 3, 80, 400},
		{1, 3, 2, 2, 2, 60, 300},
		{1, 2, 1, 1, 1, 40, 200},
		{1, 1, 1, 0, 1, 24, 150},
	}
)

// WriteText writes the report for people. With all it leaves nothing out and adds every
// thread's stack. Without, it is a summary of at most 4,096 bytes, to which only two lists
// add: the hung processes of a survey, and the potential deadlocks of a recording.
func (r *Report) WriteText(w io.Writer, all bool) error {
	x := NewIndex(r)
	text := x.Summary
	if all {
		text = x.fullText
	}
	_, err := io.WriteString(w, text())
	return err
}

// FindingText tells one finding as the text report does, for pasting elsewhere.
func (x *Index) FindingText(f *Finding) string {
	t := x.newText(briefer[0])
	t.print(0, f.Word()+" in "+x.Scope(x.ProcessesOf(x.ThreadsOf(f.Threads)))+": "+Tally(*f))
	t.blank()
	t.finding(f)
	return finished(t.String())
}

func finished(text string) string { return strings.TrimRight(text, "\n") + "\n" }

// text is a text report that is being written.
type text struct {
	page
	limits limits
	x      *Index
	titled int             // how many findings have had a title
	said   map[string]bool // causes and cures, which are not repeated
}

func (x *Index) newText(l limits) *text {
	return &text{page: page{nameBytes: l.nameBytes, sentenceBytes: l.sentenceBytes}, limits: l, x: x, said: map[string]bool{}}
}

func (x *Index) fullText() string {
	t := x.newText(everything)
	t.opening()
	t.hangs()
	t.potentials()
	t.locks(filtered(x.Awaited(), func(r *Resource) bool { return r.Kind.IsLock() && len(x.Waiters(r)) > 0 }))
	t.holders(x.Contended())
	t.everyStack()
	t.notes()
	return finished(t.String())
}

// Summary is the default text report.
func (x *Index) Summary() string {
	potentials := x.newText(briefer[0])
	potentials.titled = len(x.Findings) - len(x.findingsOf(Potential))
	potentials.potentials()
	summary := ""
	for _, l := range briefer {
		t := x.newText(l)
		listed := t.opening()
		t.hangs()
		split := t.Len()
		contended := x.Contended()
		t.locks(contended)
		t.others(t.holders(contended))
		t.notes()
		summary = t.String()[:split] + potentials.String() + t.String()[split:]
		if t.Len()-len(listed) <= summaryBytes && strings.Count(t.String(), "\n")-strings.Count(listed, "\n") <= summaryLines {
			break
		}
	}
	return finished(summary)
}

// opening writes the headline and, for a survey, the hung processes, whose table it returns.
func (t *text) opening() string {
	headline := []string{clip(t.x.Word()+" "+t.x.Answer(), t.sentenceBytes)}
	for _, caveat := range t.x.Caveats() {
		headline = append(headline, clip(caveat, 2*t.nameBytes))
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
	hung := filtered(t.x.AllThreads(), func(thread *Thread) bool { return t.x.findings[thread.TID] != nil })
	if len(hung) == 0 {
		return
	}
	rows := [][]Phrase{{prose("PID"), prose("PROCESS"), prose("VERDICT"), prose("HUNG THREADS"), prose("RUNS IN")}}
	for _, family := range partition(hung, func(thread *Thread) int { return thread.PID }) {
		p := t.x.Process(family[0].PID)
		verdict := "blocked"
		if i := slices.IndexFunc(family, func(thread *Thread) bool { return t.x.causes[thread.TID] }); i >= 0 {
			verdict = strings.ToLower(t.x.findings[family[i].TID].Word())
		}
		rows = append(rows, mapped([]string{strconv.Itoa(p.PID), p.Name, verdict, strconv.Itoa(len(family)), p.Home()}, prose))
	}
	if !slices.ContainsFunc(t.x.Hung(), func(p *Process) bool { return p.Home() != "" }) {
		rows[0] = rows[0][:4]
	}
	t.table(2, rows)
	t.blank()
}

// others accounts for the threads that the summary has not mentioned.
func (t *text) others(told map[int]bool) {
	if t.x.Survey != nil {
		return
	}
	others := filtered(t.x.AllThreads(), func(thread *Thread) bool {
		return t.x.findings[thread.TID] == nil && !t.x.WaitsForLock(thread) && !told[thread.TID]
	})
	if len(others) == 0 || t.x.Verdict == Potential {
		return
	}
	if len(others) == len(t.x.Threads) {
		t.groups(2, others)
		t.blank()
		t.print(0, "No thread waits for a lock (--all shows every stack).")
		return
	}
	if blind := filtered(others, func(thread *Thread) bool { return thread.State == Uninterruptible || t.x.isUnread(thread) }); len(blind) > 0 {
		t.print(0, "Not seen in full")
		t.groups(2, blind)
		t.blank()
	}
	n := len(others)
	t.print(0, fmt.Sprintf("%s %s for no lock (--all shows %s).", Count(n, "other thread"), agree(n, "waits"), Them(n)))
}

func (t *text) everyStack() {
	if len(t.x.Threads) == 0 || t.x.Verdict == Potential {
		return
	}
	t.print(0, "All threads, grouped by stack")
	for _, g := range t.x.ByStack(t.x.AllThreads()) {
		t.blank()
		t.line(2, t.x.Sentence(g))
		if len(g) > 1 {
			t.paragraph(4, "TIDs ", strings.Join(g.tids(), " "))
		}
		t.table(2, t.told(nil, t.x.Stack(g[0].Stack), g[0].Gap))
	}
	t.blank()
}

func (t *text) notes() {
	shown := min(len(t.x.Notes), t.limits.notes)
	for _, note := range t.x.Notes[:shown] {
		t.paragraph(0, "Note: ", note)
	}
	t.table(0, more(len(t.x.Notes)-shown, "note"))
}

// groups is a table of threads, with a row for those that do the same in the same place.
func (t *text) groups(indent int, threads []*Thread) {
	groups := t.x.BySite(threads)
	left, digits := len(threads), len(strconv.Itoa(len(groups[0])))
	var rows [][]Phrase
	for _, g := range groups[:min(len(groups), t.limits.rows)] {
		name := Joined(" ", prose(fmt.Sprintf("%*d x", digits, len(g))), t.x.groupName(g))
		action, where := t.x.Action(g), t.x.Stack(g[0].Stack).Site().Columns()
		if wait := g[0].Wait; wait != nil && t.x.findings[g[0].TID] == nil && t.x.Resource(wait.Resource).Kind.isStream() {
			action = t.x.Predicate(g) // nothing else tells who is at the other end
		}
		if t.x.isUnread(g[0]) {
			where = []Phrase{Remark(Doubtful, g[0].Gap)}
		}
		rows = append(rows, append([]Phrase{name, action}, where...))
		left -= len(g)
	}
	t.table(indent, append(rows, more(left, "thread")...))
}

// told is a sentence over a stack, as rows of a table, so that the frames of several stacks line up.
func (t *text) told(sentence Phrase, stack Stack, gap string) [][]Phrase {
	runs := stack.Runs()
	if len(runs) > t.limits.frames+1 {
		runs = runs[:t.limits.frames]
	}
	left := len(stack)
	rows := mapped(runs, func(run Run) []Phrase {
		left -= run.Times
		return run.Columns()
	})
	if left == 0 && gap != "" {
		rows = append(rows, []Phrase{Remark(Doubtful, gap)})
	}
	rows = append(rows, more(left, "frame")...)
	for _, row := range rows {
		row[0] = indented(4, row[0])
	}
	if sentence == nil {
		return rows
	}
	return slices.Insert(rows, 0, []Phrase{sentence})
}

func indented(n int, p Phrase) Phrase { return append(prose(strings.Repeat(" ", n)), p...) }

// more is the row, if one is needed, that counts what a table leaves out.
func more(n int, noun string) [][]Phrase {
	if n <= 0 {
		return nil
	}
	return [][]Phrase{{prose("... " + Count(n, "more "+noun))}}
}

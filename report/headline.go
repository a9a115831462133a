package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// Headline is the answer in one line of Plain text.
func Headline(r *model.Report) string { return NewView(r).Headline() }

// Headline is the answer in one line: the Word, the Answer and the Caveats.
func (x *View) Headline() string {
	return strings.Join(append([]string{x.Word() + " " + x.Answer()}, x.Caveats()...), "; ")
}

// Word is the verdict as a headline starts with it.
func (x *View) Word() string {
	if x.IsIncomplete() {
		return "INCOMPLETE"
	}
	worst := x.FindingsOf(x.Verdict)
	isProven := func(f model.Finding) bool { return f.Certainty == model.Proven }
	if len(worst) == 0 {
		return strings.ToUpper(string(x.Verdict))
	}
	return FindingWord(&worst[max(slices.IndexFunc(worst, isProven), 0)])
}

// FindingWord is a finding's kind and certainty as a headline starts with them.
func FindingWord(f *model.Finding) string {
	switch {
	case f.Kind == model.Potential && f.Certainty == model.Proven:
		return "POTENTIAL DEADLOCK (proven)"
	case f.Kind == model.Potential:
		return "POTENTIAL DEADLOCK"
	case f.Certainty == model.Proven:
		return strings.ToUpper(string(f.Kind))
	case f.Stalled:
		return strings.ToUpper(string(f.Kind)) + " (likely, and stalled)"
	default:
		return strings.ToUpper(string(f.Kind)) + " (likely)"
	}
}

// Answer follows the Word: "in ledgerd (pid 4121): 2 threads in a cycle, 37 blocked behind them".
func (x *View) Answer() string {
	if x.Survey != nil {
		return x.surveyAnswer()
	}
	return "in " + x.Scope(x.concerned()) + ": " + x.outcome()
}

func (x *View) surveyAnswer() string {
	read := model.Count(x.Survey.Read, "process") + " read"
	if x.Survey.Hosts > 0 {
		read += " on " + model.Count(x.Survey.Hosts, "host")
	}
	answer := "in " + read + ": no hang found"
	if hung := len(x.HungProcesses()); hung > 0 {
		answer = fmt.Sprintf("in %d of %s: %s", hung, read, x.outcome())
	}
	if x.Survey.Unreadable > 0 {
		answer += "; " + model.Count(x.Survey.Unreadable, "process") + " could not be read"
	}
	return answer
}

// concerned returns the processes that the headline is about.
func (x *View) concerned() []*model.Process {
	if len(x.Findings) > 0 {
		return x.HungProcesses()
	}
	var asked []*model.Process
	for i := range x.Processes {
		if !x.Processes[i].Followed {
			asked = append(asked, &x.Processes[i])
		}
	}
	return asked
}

// HungProcesses returns the processes that have an actor in a finding or behind one.
func (x *View) HungProcesses() []*model.Process { return x.ProcessesOf(x.Hung()) }

// Scope names some processes: "ledgerd (pid 4121)".
func (x *View) Scope(processes []*model.Process) string {
	switch len(processes) {
	case 0:
		return "the target"
	case 1, 2:
		return strings.Join(list.Map(processes, (*model.Process).String), " and ")
	default:
		names := pattern(list.Map(processes, func(p *model.Process) string { return p.Name }))
		if x.Lint != nil {
			return model.Count(len(processes), "file") + " (" + names + ")"
		}
		return model.Count(len(processes), "process") + " (" + names + ")"
	}
}

// FindingsOf returns the findings of one kind.
func (x *View) FindingsOf(kind model.Verdict) []model.Finding {
	return list.Filter(x.Findings, func(f model.Finding) bool { return f.Kind == kind })
}

func (x *View) outcome() string {
	if len(x.Findings) > 0 {
		return Tally(x.Findings...)
	}
	if x.Exploration != nil {
		return passed(x.Exploration)
	}
	waiters := list.Map(list.Filter(x.AllActors(), x.WaitsForLock), (*model.Actor).ID)
	switch {
	case x.Lint != nil:
		return "no locking fault found in " + model.Count(x.Lint.Calls, "call") + " for a lock"
	case len(waiters) > 0 && x.Verdict == model.Contended:
		return fmt.Sprintf("%s %s for %s, no deadlock found", model.Count(len(waiters), nounFor(waiters)), Agree(len(waiters), "waits"), model.Count(len(x.Contended()), "lock"))
	case len(x.AllActors()) == 0:
		return "no hang found"
	case len(x.Tasks) > 0:
		return "no hang found in " + model.Count(len(x.Threads), "thread") + " and " + model.Count(len(x.Tasks), "task")
	default:
		return "no hang found in " + model.Count(len(x.Threads), "thread")
	}
}

// Tally counts the threads of findings: "2 threads in a cycle, 37 blocked behind them".
func Tally(findings ...model.Finding) string {
	if len(findings) > 0 && findings[0].Flaw != "" {
		return flawTally(findings)
	}
	kinds, threads, blocked := map[model.Verdict]int{}, map[model.Verdict]int{}, map[model.ID]bool{}
	for _, f := range findings {
		kinds[f.Kind]++
		threads[f.Kind] += len(f.Actors)
		for _, id := range f.Blocked {
			blocked[id] = true
		}
	}
	noun := nounFor(slices.Concat(list.Map(findings, func(f model.Finding) []model.ID { return f.Actors })...))
	var parts []string
	switch n := threads[model.Deadlock]; {
	case n == 1:
		parts = append(parts, "1 "+noun+" waits for itself")
	case kinds[model.Deadlock] == 1:
		parts = append(parts, model.Count(n, noun)+" in a cycle")
	case n > 0:
		parts = append(parts, model.Count(n, noun)+" in "+model.Count(kinds[model.Deadlock], "cycle"))
	}
	if n := threads[model.Stuck]; n > 0 {
		parts = append(parts, model.Count(n, noun)+" in a wait that cannot end")
	}
	if n := threads[model.Stalled]; n > 0 && len(blocked) > 0 && len(parts) == 0 {
		return model.Count(len(blocked), noun) + " held up by " + strconv.Itoa(n)
	} else if n > 0 {
		parts = append(parts, model.Count(n, noun)+" stalled")
	}
	if len(blocked) > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked behind %s", len(blocked), Them(threads[model.Deadlock]+threads[model.Stuck]+threads[model.Stalled])))
	}
	parts = append(parts, failures(findings)...)
	switch n := kinds[model.Potential]; {
	case n == 1:
		parts = append(parts, model.Count(threads[model.Potential], noun)+" could deadlock under another schedule")
	case n > 1:
		parts = append(parts, model.Count(n, "cycle")+" could deadlock under another schedule")
	}
	return strings.Join(parts, ", ")
}

// nounFor returns what to count some actors as.
func nounFor(actors []model.ID) string {
	if slices.ContainsFunc(actors, func(id model.ID) bool { return id.Task != "" }) {
		return "task"
	}
	return "thread"
}

// Them is the pronoun for a number of threads.
func Them(n int) string {
	if n == 1 {
		return "it"
	}
	return "them"
}

// Caveats are the blind spots that a verdict must not hide.
func (x *View) Caveats() []string {
	var caveats []string
	state := func(word string, is func(model.Process) bool) {
		switch them := list.Filter(x.Processes, is); {
		case len(them) == 0:
		case len(x.Processes) == 1:
			caveats = append(caveats, "the process is "+word)
		case len(them) == 1:
			caveats = append(caveats, them[0].String()+" is "+word)
		default:
			caveats = append(caveats, model.Count(len(them), "process")+" are "+word)
		}
	}
	if hosts := x.Unanswered(); len(hosts) > 0 {
		caveats = append(caveats, fmt.Sprintf("%s gave no observation (%s)", model.Count(len(hosts), "host"), strings.Join(hosts, ", ")))
	}
	state("stopped", func(p model.Process) bool { return p.Stopped })
	state("frozen", func(p model.Process) bool { return p.Frozen })
	if held := x.Uninterruptible(); len(held) > 0 {
		caveat := model.Count(len(held), "thread") + " in D state"
		wchans := slices.DeleteFunc(list.Map(held, func(t *model.Actor) string { return t.Wchan }), func(w string) bool { return w == "" })
		if len(wchans) > 0 {
			caveat += " (" + pattern(wchans) + ")"
		}
		caveats = append(caveats, caveat)
	}
	for _, s := range x.Suspects {
		if s.Kind == model.UnconfirmedCycle {
			why := strings.TrimSuffix(s.Why.String(), ".")
			caveats = append(caveats, "a cycle of "+model.Count(len(s.Actors), "thread")+" was seen but not confirmed ("+why+")")
			break
		}
	}
	if slices.ContainsFunc(x.Suspects, func(s model.Suspect) bool { return s.Kind == model.BystanderCycle }) {
		caveats = append(caveats, "there is a cycle that only an idle bystander could break")
	}
	if blind := len(list.Filter(x.AllActors(), func(a *model.Actor) bool { return a.State == model.Running && x.IsUnread(a) })); blind > 0 && len(x.Findings) == 0 && x.Survey == nil {
		caveats = append(caveats, model.Count(blind, "running thread")+" could not be read")
	}
	if len(x.Findings) == 0 {
		caveats = append(caveats, list.Distinct(slices.DeleteFunc(list.Map(x.Notes, model.Note.Caveat), func(s string) bool { return s == "" }))...)
	}
	if slices.ContainsFunc(x.Processes, func(p model.Process) bool { return p.Truncated }) {
		caveats = append(caveats, "the core file is truncated")
	} else if !x.TimedOut && x.Exploration == nil {
		state("read only in part", func(p model.Process) bool { return p.Incomplete })
	}
	if x.TimedOut {
		caveats = append(caveats, "the look timed out, so the report is partial")
	}
	return caveats
}

// Uninterruptible returns the threads in D state.
func (x *View) Uninterruptible() []*model.Actor {
	return list.Filter(x.AllActors(), func(t *model.Actor) bool { return t.State == model.Uninterruptible })
}

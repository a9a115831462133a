package report

import (
	"fmt"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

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
	case f.Kind == model.Race:
		return "DATA RACE"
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
	waiters := slices.Concat(list.Map(x.Locks(), x.Waiters)...)
	switch {
	case x.Lint != nil:
		return "no locking fault found in " + model.Count(x.Lint.Calls, "call") + " for a lock"
	case len(waiters) > 0 && x.Verdict == model.Contended:
		return fmt.Sprintf("%s %s for %s, no deadlock found", model.Count(len(waiters), Noun(waiters)), Agree(len(waiters), "waits"), model.Count(len(x.Contended()), "lock"))
	case len(x.AllActors()) == 0 && slices.ContainsFunc(x.Notes, model.Note.TellsOfRaceSearch):
		return "no hang or data race found"
	case len(x.AllActors()) == 0:
		return "no hang found"
	case len(x.Tasks) > 0:
		return "no hang found in " + model.Count(len(x.Threads), "thread") + " and " + model.Count(len(x.Tasks), "task")
	default:
		return "no hang found in " + model.Count(len(x.Threads), "thread")
	}
}

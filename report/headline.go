package report

import (
	"fmt"
	"slices"
	"strings"
)

// Headline is the answer in one line of Plain text.
func (r *Report) Headline() string { return NewIndex(r).Headline() }

// Headline is the answer in one line: the Word, the Answer and the Caveats.
func (x *Index) Headline() string {
	return strings.Join(append([]string{x.Word() + " " + x.Answer()}, x.Caveats()...), "; ")
}

// Word is the verdict as a headline starts with it.
func (x *Index) Word() string {
	if len(x.Findings) == 0 && (x.TimedOut || x.isTruncated()) {
		return "INCOMPLETE"
	}
	worst := x.findingsOf(x.Verdict)
	isProven := func(f Finding) bool { return f.Certainty == Proven }
	if len(worst) == 0 {
		return strings.ToUpper(string(x.Verdict))
	}
	return worst[max(slices.IndexFunc(worst, isProven), 0)].Word()
}

// Word is the finding's kind and certainty as a headline starts with them.
func (f *Finding) Word() string {
	switch {
	case f.Kind == Potential && f.Certainty == Proven:
		return "POTENTIAL DEADLOCK (proven)"
	case f.Kind == Potential:
		return "POTENTIAL DEADLOCK"
	case f.Certainty == Proven:
		return strings.ToUpper(string(f.Kind))
	default:
		return strings.ToUpper(string(f.Kind)) + " (likely)"
	}
}

// Answer follows the Word: "in ledgerd (pid 4121): 2 threads in a cycle, 37 blocked behind them".
func (x *Index) Answer() string {
	if x.Survey != nil {
		return x.surveyAnswer()
	}
	return "in " + x.Scope(x.concerned()) + ": " + x.outcome()
}

func (x *Index) surveyAnswer() string {
	answer := "in " + Count(x.Survey.Read, "process") + " read: no hang found"
	if hung := len(x.Hung()); hung > 0 {
		answer = fmt.Sprintf("in %d of %s read: %s", hung, Count(x.Survey.Read, "process"), x.outcome())
	}
	if x.Survey.Unreadable > 0 {
		answer += "; " + Count(x.Survey.Unreadable, "process") + " could not be read"
	}
	return answer
}

// concerned returns the processes that the headline is about.
func (x *Index) concerned() []*Process {
	if len(x.Findings) > 0 {
		return x.Hung()
	}
	var asked []*Process
	for i := range x.Processes {
		if !x.Processes[i].Followed {
			asked = append(asked, &x.Processes[i])
		}
	}
	return asked
}

// Hung returns the processes that have a thread in a finding or behind one.
func (x *Index) Hung() []*Process {
	return x.ProcessesOf(filtered(x.AllThreads(), func(t *Thread) bool { return x.findings[t.TID] != nil }))
}

// ProcessesOf returns the processes that some threads are in.
func (x *Index) ProcessesOf(threads []*Thread) []*Process {
	families := partition(threads, func(t *Thread) int { return t.PID })
	return mapped(families, func(family []*Thread) *Process { return x.Process(family[0].PID) })
}

// Scope names some processes: "ledgerd (pid 4121)".
func (x *Index) Scope(processes []*Process) string {
	switch len(processes) {
	case 0:
		return "the target"
	case 1, 2:
		return strings.Join(mapped(processes, (*Process).String), " and ")
	default:
		names := pattern(mapped(processes, func(p *Process) string { return p.Name }))
		return Count(len(processes), "process") + " (" + names + ")"
	}
}

func (p *Process) String() string {
	if p.Core {
		return fmt.Sprintf("%s (pid %d, core file)", p.Name, p.PID)
	}
	return fmt.Sprintf("%s (pid %d)", p.Name, p.PID)
}

func (x *Index) findingsOf(kind Verdict) []Finding {
	return filtered(x.Findings, func(f Finding) bool { return f.Kind == kind })
}

func (x *Index) outcome() string {
	if len(x.Findings) > 0 {
		return Tally(x.Findings...)
	}
	waiters := len(filtered(x.AllThreads(), x.WaitsForLock))
	switch {
	case waiters > 0:
		return fmt.Sprintf("%s %s for %s, no deadlock found", Count(waiters, "thread"), agree(waiters, "waits"), Count(len(x.Contended()), "lock"))
	case len(x.Threads) == 0:
		return "no hang found"
	default:
		return "no hang found in " + Count(len(x.Threads), "thread")
	}
}

// Tally counts the threads of findings: "2 threads in a cycle, 37 blocked behind them".
func Tally(findings ...Finding) string {
	kinds, threads, blocked := map[Verdict]int{}, map[Verdict]int{}, map[int]bool{}
	for _, f := range findings {
		kinds[f.Kind]++
		threads[f.Kind] += len(f.Threads)
		for _, tid := range f.Blocked {
			blocked[tid] = true
		}
	}
	var parts []string
	switch n := threads[Deadlock]; {
	case n == 1:
		parts = append(parts, "1 thread waits for itself")
	case kinds[Deadlock] == 1:
		parts = append(parts, Count(n, "thread")+" in a cycle")
	case n > 0:
		parts = append(parts, Count(n, "thread")+" in "+Count(kinds[Deadlock], "cycle"))
	}
	if n := threads[Stuck]; n > 0 {
		parts = append(parts, Count(n, "thread")+" in a wait that cannot end")
	}
	if len(blocked) > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked behind %s", len(blocked), Them(threads[Deadlock]+threads[Stuck])))
	}
	switch n := kinds[Potential]; {
	case n == 1:
		parts = append(parts, Count(threads[Potential], "thread")+" could deadlock under another schedule")
	case n > 1:
		parts = append(parts, Count(n, "cycle")+" could deadlock under another schedule")
	}
	return strings.Join(parts, ", ")
}

// Them is the pronoun for a number of threads.
func Them(n int) string {
	if n == 1 {
		return "it"
	}
	return "them"
}

// Caveats are the blind spots that a verdict must not hide.
func (x *Index) Caveats() []string {
	var caveats []string
	state := func(word string, is func(Process) bool) {
		switch them := filtered(x.Processes, is); {
		case len(them) == 0:
		case len(x.Processes) == 1:
			caveats = append(caveats, "the process is "+word)
		case len(them) == 1:
			caveats = append(caveats, them[0].String()+" is "+word)
		default:
			caveats = append(caveats, Count(len(them), "process")+" are "+word)
		}
	}
	state("stopped", func(p Process) bool { return p.Stopped })
	state("frozen", func(p Process) bool { return p.Frozen })
	if held := x.Uninterruptible(); len(held) > 0 {
		caveat := Count(len(held), "thread") + " in D state"
		wchans := slices.DeleteFunc(mapped(held, func(t *Thread) string { return t.Wchan }), func(w string) bool { return w == "" })
		if len(wchans) > 0 {
			caveat += " (" + pattern(wchans) + ")"
		}
		caveats = append(caveats, caveat)
	}
	if x.isTruncated() {
		caveats = append(caveats, "the core file is truncated")
	}
	if x.TimedOut {
		caveats = append(caveats, "the look timed out, so the report is partial")
	}
	return caveats
}

func (x *Index) isTruncated() bool {
	return slices.ContainsFunc(x.Processes, func(p Process) bool { return p.Truncated })
}

// Uninterruptible returns the threads in D state.
func (x *Index) Uninterruptible() []*Thread {
	return filtered(x.AllThreads(), func(t *Thread) bool { return t.State == Uninterruptible })
}

// Home says where a process runs: its container or its systemd unit.
func (p *Process) Home() string {
	switch {
	case p.Container != "":
		return "container " + p.Container
	case p.Unit != "":
		return "unit " + p.Unit
	default:
		return ""
	}
}

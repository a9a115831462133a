package watch

import (
	"slices"
	"time"

	"lockspy/report"
)

// known is the hangs that still last.
type known struct {
	history   report.History
	processes map[int]*hungProcess // that cause them, by PID
}

type hungProcess struct {
	process
	described report.Process
	worst     report.Finding
	threads   int // that cause a hang or are blocked by one
	// saved is the last report that it is in, which the command gets.
	saved *savedReport
}

// update takes the next look.
func (k *known) update(x *report.Index) {
	var halted []int
	for pid, p := range k.processes {
		if p.closeIfEnded() {
			k.history = k.history.Without(pid)
			delete(k.processes, pid)
		} else if p.halted() {
			halted = append(halted, pid)
		}
	}
	k.history = k.history.After(x, halted...)
	k.remember(x)
	hung := k.history.Hung()
	for pid, p := range k.processes {
		if !hung[pid] {
			p.Close()
			delete(k.processes, pid)
		}
	}
}

// justLasted returns the hangs that the last look is the first to see last for some time.
// Findings that share a process are one hang, so that it is not restarted twice.
func (k *known) justLasted(x *report.Index, findings []report.Finding, least time.Duration) [][]report.Finding {
	return slices.DeleteFunc(byProcess(x, k.history.Lasting(findings, least)), func(hang []report.Finding) bool {
		return !slices.ContainsFunc(hang, func(f report.Finding) bool { return k.history.JustLasted(f, least) })
	})
}

// causing returns the process of each thread that causes a hang.
func (k *known) causing(x *report.Index, hang []report.Finding) (processes []*hungProcess) {
	for _, f := range hang {
		for _, t := range x.ThreadsOf(f.Threads) {
			processes = append(processes, k.processes[t.PID])
		}
	}
	return processes
}

func (k *known) remember(x *report.Index) {
	seen := map[int]bool{}
	for _, f := range x.Findings {
		for _, t := range x.ThreadsOf(f.Threads) {
			if k.processes[t.PID] == nil {
				k.processes[t.PID] = &hungProcess{process: openProcess(t.PID)}
			}
			if p := k.processes[t.PID]; !seen[t.PID] { // a report has its worst finding first
				seen[t.PID] = true
				p.described, p.worst, p.threads = *x.Process(t.PID), f, 0
			}
		}
	}
	for _, t := range x.AllThreads() {
		if f, _ := x.FindingOf(t); f != nil && seen[t.PID] {
			k.processes[t.PID].threads++
		}
	}
}

// byProcess groups findings whose threads share a process, and keeps their order.
func byProcess(x *report.Index, findings []report.Finding) (groups [][]report.Finding) {
	joined := map[int]int{} // union-find over PIDs; 0 marks a root
	root := func(tid int) int {
		pid := x.Thread(tid).PID
		for joined[pid] != 0 {
			pid = joined[pid]
		}
		return pid
	}
	for _, f := range findings {
		first := root(f.Threads[0])
		for _, tid := range f.Threads {
			if other := root(tid); other != first {
				joined[other] = first
			}
		}
	}
	places := map[int]int{}
	for _, f := range findings {
		pid := root(f.Threads[0])
		if _, placed := places[pid]; !placed {
			places[pid], groups = len(groups), append(groups, nil)
		}
		groups[places[pid]] = append(groups[places[pid]], f)
	}
	return groups
}

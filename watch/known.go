package watch

import (
	"maps"
	"slices"

	"lockspy/report"
)

// patience is how many looks in a row must miss a hang before it counts as over.
// One can miss it because a signal woke one of its threads just then.
const patience = 3

// known is the hangs that were acted on and still last, by PID.
type known map[int]*hungProcess

type hungProcess struct {
	process
	described report.Process
	worst     report.Finding
	threads   int // that cause a hang or are blocked by one
	// misses counts, for each lock, the looks since a hung thread last waited for it.
	// A hang is known by its locks, because its threads grow in number.
	misses map[lock]int
}

// lock identifies a resource from one report to the next.
type lock struct {
	kind    report.Kind
	address report.Address
	name    string
}

func lockOf(x *report.Index, t *report.Thread) lock {
	if t.Wait == nil {
		return lock{}
	}
	resource := x.Resource(t.Wait.Resource)
	if resource.Address != 0 {
		return lock{kind: resource.Kind, address: resource.Address}
	}
	return lock{kind: resource.Kind, name: resource.Name}
}

// update takes the findings of a look, and returns the new hangs. Findings that
// share a process are one hang, so that it is not restarted twice.
func (k known) update(x *report.Index, findings []report.Finding) (hangs [][]report.Finding) {
	maps.DeleteFunc(k, func(_ int, p *hungProcess) bool { return p.closeIfEnded() })
	for _, group := range byProcess(x, findings) {
		if slices.ContainsFunc(group, func(f report.Finding) bool { return k.isNew(x, f) }) {
			hangs = append(hangs, group)
		}
	}
	if !x.TimedOut {
		k.miss()
	}
	k.remember(x, findings)
	k.forget()
	return hangs
}

func (k known) isNew(x *report.Index, f report.Finding) bool {
	return !slices.ContainsFunc(x.ThreadsOf(f.Threads), func(t *report.Thread) bool {
		p := k[t.PID]
		if p == nil {
			return false
		}
		_, seen := p.misses[lockOf(x, t)]
		return seen
	})
}

func (k known) miss() {
	for _, p := range k {
		if !p.halted() {
			for lock := range p.misses {
				p.misses[lock]++
			}
		}
	}
}

func (k known) remember(x *report.Index, findings []report.Finding) {
	seen := map[int]bool{}
	for _, f := range findings {
		for _, t := range x.ThreadsOf(f.Threads) {
			if k[t.PID] == nil {
				k[t.PID] = &hungProcess{process: openProcess(t.PID), misses: map[lock]int{}}
			}
			p := k[t.PID]
			p.misses[lockOf(x, t)] = 0
			if !seen[t.PID] { // a report has its worst finding first
				seen[t.PID] = true
				p.described, p.worst, p.threads = *x.Process(t.PID), f, 0
			}
		}
	}
	for _, t := range x.AllThreads() {
		if f, _ := x.FindingOf(t); f != nil && seen[t.PID] {
			k[t.PID].threads++
		}
	}
}

func (k known) forget() {
	for pid, p := range k {
		maps.DeleteFunc(p.misses, func(_ lock, misses int) bool { return misses >= patience })
		if len(p.misses) == 0 {
			p.Close()
			delete(k, pid)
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

package diagnose

import (
	"fmt"
	"time"

	"lockspy/graph"
	"lockspy/internal/parallel"
	"lockspy/mutexstate"
	"lockspy/report"
	"lockspy/snapshot"
)

// maxFollowed bounds the processes that waits can lead to. Any more count as able to proceed.
const maxFollowed = 4096

// follow looks into other processes for as long as a thread that was asked about may
// be blocked by them, and returns the graph of all that it has then read.
func (l *look) follow() *waitGraph {
	// One peer that can proceed is enough, so they are read a few at a time.
	for batch := 1; ; batch = min(4*batch, maxFollowed) {
		w := buildWaitGraph(l.subjects, l.able)
		if l.host == nil || l.ctx.Err() != nil {
			return w
		}
		unread, shallow := w.openQuestions(batch)
		unread = append(unread, l.unreadLockHolders()...)
		switch {
		case len(unread) > 0:
			l.readFollowed(unread)
		case len(shallow) > 0:
			for s := range shallow {
				s.effort = mutexstate.Thorough
				s.decode(l.kernel)
			}
		default:
			return w
		}
	}
}

// openQuestions returns the processes to read, and the subjects to decode with more effort, to
// settle the waits that matter. A thread that merely idles on a pipe is not worth a search.
func (w *waitGraph) openQuestions(batch int) (unread []int, shallow map[*subject]bool) {
	solution := w.graph.Solve()
	var roots []graph.Node
	for n := range graph.Node(len(w.members)) {
		if m := w.members[n]; m.asked && solution.Blocked(n) && (w.suffers(solution, n) || m.wait.Kind == report.Child) {
			roots = append(roots, n)
		}
	}
	shallow = map[*subject]bool{}
	for _, node := range solution.Support(roots) {
		if n := w.needs[node]; n != nil {
			unread = append(unread, n.unread[:min(batch, len(n.unread))]...)
			if n.resource.Partial && n.waiter.effort == mutexstate.Quick {
				shallow[n.waiter] = true
			}
		}
	}
	return unread, shallow
}

// unreadLockHolders returns the processes that hold a lock which a thread that was asked
// about waits for. Even if they can proceed, the report is to say what they are doing.
func (l *look) unreadLockHolders() (pids []int) {
	const mostPerLock = 8
	seen := map[*mutexstate.Resource]bool{}
	for _, s := range l.subjects {
		for _, wait := range s.waits {
			if !s.asked || l.survey != nil || !wait.Kind.IsLock() || seen[wait.Resource] {
				continue
			}
			seen[wait.Resource] = true
			for _, need := range wait.Needs[:min(len(wait.Needs), mostPerLock)] {
				for _, holder := range need.Holders[:min(len(need.Holders), mostPerLock)] {
					if !holder.Gone && l.byPID[holder.PID] == nil && !l.able[holder.PID] {
						pids = append(pids, holder.PID)
					}
				}
			}
		}
	}
	return pids
}

func (l *look) readFollowed(pids []int) {
	pids = distinct(pids)
	subjects, errs := make([]*subject, len(pids)), make([]error, len(pids))
	parallel.For(len(pids), 1, func(i int) {
		var p *snapshot.Process
		if l.followed+i >= maxFollowed {
			errs[i] = fmt.Errorf("waits led to more than %d processes", maxFollowed)
		} else if p, errs[i] = l.host.Process(l.patient(), pids[i], false); errs[i] == nil {
			subjects[i] = l.newSubject(p, mutexstate.Quick)
			l.read(subjects[i], false)
		}
	})
	l.followed += len(pids)
	for i, s := range subjects {
		if s == nil || s.PID != pids[i] {
			l.cannotRead(pids[i], errs[i])
		} else {
			l.add(s, false)
		}
	}
	l.lastRead = time.Now()
}

// distinct drops the later of equal elements.
func distinct[T comparable](all []T) (kept []T) {
	seen := make(map[T]bool, len(all))
	for _, element := range all {
		if !seen[element] {
			seen[element] = true
			kept = append(kept, element)
		}
	}
	return kept
}

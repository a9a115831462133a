package diagnose

import (
	"fmt"
	"slices"
	"time"

	"lockspy/mutexstate"
	"lockspy/snapshot"
)

const (
	// dwell is how long threads must be seen to get nowhere when the evidence cannot prove
	// it at one instant: a holder is inferred, or the waiters keep running.
	dwell = 100 * time.Millisecond
	// rounds bounds how often a process that keeps changing is judged anew.
	rounds = 6
	// rechecks bounds the tries at threads that are woken, by signals say, and wait again as before.
	rechecks = 8
)

// findHangs returns the hangs whose threads have been shown not to move. The threads were read one
// after another, so a busy process can show a cycle that never existed at any one instant.
func (l *look) findHangs() []*hang {
	for round := 1; ; round++ {
		hangs, notes := l.follow().hangs()
		if l.host == nil || len(hangs) == 0 {
			l.notes = append(l.notes, notes...)
			return hangs
		}
		shaken := l.confirm(hangs)
		if len(shaken) == 0 || round == rounds || l.ctx.Err() != nil {
			l.notes = append(l.notes, notes...)
			return slices.DeleteFunc(hangs, func(h *hang) bool { return shaken[h] })
		}
		var changed []*subject
		for h := range shaken {
			for _, m := range h.support {
				changed = append(changed, m.subject)
			}
		}
		for _, s := range distinct(changed) {
			s.effort = mutexstate.Confirming
			s.decode(l.kernel)
		}
		l.lastRead = time.Now()
	}
}

// confirm reads the evidence of hangs again, and then checks that their threads have not run since
// they were read: then all of it was true at once. It returns the hangs for which that fails.
func (l *look) confirm(hangs []*hang) (shaken map[*hang]bool) {
	var longest time.Duration
	for _, h := range hangs {
		if longest = max(longest, h.dwell); h.isInferred() || h.isRestless() {
			longest = max(longest, dwell)
		}
	}
	if longest > 0 {
		select {
		case <-time.After(time.Until(l.lastRead.Add(longest))):
		case <-l.ctx.Done():
		}
	}
	shaken = map[*hang]bool{}
	for try := 1; len(hangs) > 0; try++ {
		l.kernel = l.host.Kernel()
		counts := l.takeCensus(hangs)
		changed := l.decodeAgain(hangs)
		moved := l.recheck(hangs)
		hangs = slices.DeleteFunc(slices.Clone(hangs), func(h *hang) bool {
			anyOf := func(threads map[int]bool) bool {
				return slices.ContainsFunc(h.support, func(m member) bool { return threads[m.thread.TID] })
			}
			switch {
			case anyOf(changed) || !h.agreesWith(counts):
				shaken[h] = true
			case !anyOf(moved):
			case try < rechecks && !h.isInferred() && h.dwell == 0:
				return false
			default:
				shaken[h] = true
				l.giveUpOn(h, moved)
			}
			return true
		})
	}
	return shaken
}

// census is how many threads a subject was known to have, and how many it then had.
type census struct{ known, live int }

// takeCensus counts the threads of the subjects where that matters, and adds the new ones.
func (l *look) takeCensus(hangs []*hang) map[*subject]census {
	counts := map[*subject]census{}
	for _, h := range hangs {
		for _, s := range slices.Concat(h.whole, h.bereft) {
			if _, counted := counts[s]; !counted {
				newcomers, live := l.host.Census(s.Process)
				counts[s] = census{len(s.Threads), live}
				s.update(newcomers, nil)
			}
		}
	}
	return counts
}

func (h *hang) agreesWith(counts map[*subject]census) bool {
	return !slices.ContainsFunc(h.whole, func(s *subject) bool { return counts[s].live != counts[s].known }) &&
		!slices.ContainsFunc(h.bereft, func(s *subject) bool { return counts[s].live == 0 })
}

// decodeAgain returns the threads whose wait is no longer the same.
func (l *look) decodeAgain(hangs []*hang) (changed map[int]bool) {
	changed = map[int]bool{}
	for s, tids := range supportBySubject(hangs) {
		l.refresh(s, tids, true)
		decoder := mutexstate.NewDecoder(s.Target, l.kernel, mutexstate.Confirming)
		for _, tid := range tids {
			var again *mutexstate.Wait
			if t := s.Thread(tid); t != nil {
				again = decoder.Wait(t)
			}
			if changed[tid] = !s.waits[tid].Same(again); !changed[tid] {
				s.waits[tid].Doubt = again.Doubt
			}
		}
	}
	return changed
}

// recheck returns the threads that should have kept still but have run since they were read.
func (l *look) recheck(hangs []*hang) (moved map[int]bool) {
	moved = map[int]bool{}
	for s, tids := range supportBySubject(hangs) {
		for _, tid := range l.refresh(s, tids, false) {
			moved[tid] = true
			l.lastRead = time.Now()
		}
	}
	return moved
}

// refresh reads anew those of the restless threads, or of the others, that have run, and returns them.
func (l *look) refresh(s *subject, tids []int, restless bool) (moved []int) {
	var fresh, running []*snapshot.Thread
	exited := map[int]bool{}
	for _, tid := range tids {
		t := s.Thread(tid)
		if t == nil || s.waits[tid].Restless != restless {
			continue
		}
		now := l.host.Recheck(s.Process, t)
		switch {
		case now == t:
			continue
		case now == nil:
			exited[tid] = true
		case now.State == snapshot.Running:
			running = append(running, now)
		default:
			fresh = append(fresh, now)
		}
		moved = append(moved, tid)
	}
	if len(running) > 0 {
		fresh = slices.Concat(fresh, running, l.host.Complete(l.patient(), s.Process, running))
	}
	s.update(fresh, exited)
	return moved
}

func (l *look) giveUpOn(h *hang, moved map[int]bool) {
	for _, m := range h.support {
		if moved[m.thread.TID] {
			m.unsettled[m.thread.TID] = true
			if !h.isInferred() {
				l.notes = append(l.notes, fmt.Sprintf("Thread %d seems hung but keeps being woken, so that could not be confirmed.", m.thread.TID))
			}
		}
	}
}

func supportBySubject(hangs []*hang) map[*subject][]int {
	tids := map[*subject][]int{}
	for _, h := range hangs {
		for _, m := range h.support {
			tids[m.subject] = append(tids[m.subject], m.thread.TID)
		}
	}
	for s := range tids {
		tids[s] = distinct(tids[s])
	}
	return tids
}

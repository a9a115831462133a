package diagnose

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/snapshot"
)

// sampleLoops takes more samples of a few threads that compute, to tell which functions they stay in.
// It returns them by TID, for the threads that never slept meanwhile. Holders and the leader go first.
func (l *look) sampleLoops(s *subject) map[int][]*snapshot.Thread {
	const mostThreads, samples = 4, 4
	running := list.Filter(s.Threads, func(t *snapshot.Thread) bool {
		return t.State == snapshot.Running && t.Regs.PC != 0 && s.waits[t.TID] == nil
	})
	if l.host == nil || len(running) == 0 {
		return nil
	}
	first := holderTIDs(s)
	first[s.PID] = true
	running = slices.Concat(list.Filter(running, func(t *snapshot.Thread) bool { return first[t.TID] }), list.Filter(running, func(t *snapshot.Thread) bool { return !first[t.TID] }))
	running = running[:min(len(running), mostThreads)]

	taken := map[int][]*snapshot.Thread{}
	for i := 0; i < samples && len(running) > 0 && l.ctx.Err() == nil; i++ {
		running = list.Filter(l.host.Complete(l.patient(), s.Process, running), func(t *snapshot.Thread) bool { return t.State == snapshot.Running && t.Regs.PC != 0 })
		for _, t := range running {
			taken[t.TID] = append(taken[t.TID], t)
		}
	}
	for tid, threads := range taken {
		if len(threads) < samples {
			delete(taken, tid)
		}
	}
	return taken
}

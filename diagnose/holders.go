package diagnose

import (
	"fmt"

	"lockspy/mutexstate"
	"lockspy/report"
	"lockspy/snapshot"
)

// mostHolders bounds the holders listed for one resource. Thousands of processes can share a pipe.
const mostHolders = 256

// holderNames turns the holders of resources into those that a report lists.
type holderNames struct {
	kernel snapshot.Kernel
	shown  map[int]*subject
	causes map[int][]int // the TIDs that are the cause of a hang, by PID
}

func newHolderNames(kernel snapshot.Kernel, shown []*subject, hangs []*hang) *holderNames {
	names := &holderNames{kernel: kernel, shown: map[int]*subject{}, causes: map[int][]int{}}
	for _, s := range shown {
		names.shown[s.PID] = s
	}
	for _, h := range hangs {
		for _, m := range h.causes {
			names.causes[m.PID] = append(names.causes[m.PID], m.thread.TID)
		}
	}
	return names
}

// of lists a resource's holders, and tells whether they are alternatives.
func (n *holderNames) of(r *mutexstate.Resource) (holders []report.Holder, anyOne bool) {
	listed := map[int]bool{}
	for _, need := range r.Needs {
		before := len(holders)
		for _, h := range need.Holders {
			if h.Vague || len(holders) >= mostHolders {
				continue
			}
			for _, tid := range n.threadsOf(h) {
				if !listed[tid] {
					listed[tid] = true
					holders = append(holders, n.describe(h, tid))
				}
			}
		}
		anyOne = anyOne || len(holders) > before+1
	}
	return holders, anyOne
}

// threadsOf returns the threads that stand for a holder. For a whole process those are
// the ones that cause a hang, or else its first.
func (n *holderNames) threadsOf(h mutexstate.Holder) []int {
	switch s := n.shown[h.PID]; {
	case h.TID != 0 || h.Gone:
		return []int{h.TID}
	case len(n.causes[h.PID]) > 0:
		return n.causes[h.PID]
	case s != nil && len(s.Threads) > 0 && s.Thread(h.PID) == nil:
		return []int{s.Threads[0].TID}
	default:
		return []int{h.PID}
	}
}

func (n *holderNames) describe(h mutexstate.Holder, tid int) report.Holder {
	holder := report.Holder{TID: tid, Evidence: report.Recorded, Gone: h.Gone, Name: h.Name, Source: h.Source}
	if h.Inferred {
		holder.Evidence = report.Inferred
	}
	if s := n.shown[h.PID]; !h.Gone && (s == nil || s.Thread(tid) == nil) && n.kernel != nil {
		if task, ok := n.kernel.Task(tid); ok {
			holder.Name = fmt.Sprintf("%s (pid %d)", task.Name, task.PID)
		}
	}
	return holder
}

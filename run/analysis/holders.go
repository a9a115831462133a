package analysis

import (
	"slices"

	"lockspy/model"
	"lockspy/run/predict"
	"lockspy/run/recorder"
	"lockspy/run/trace"
	"lockspy/snapshot"
)

// Holders tells who holds which lock in the live processes of a recording, for the length of one look.
type Holders struct {
	analysis *Analysis
	memoryOf func(tid int) snapshot.Memory
	// suspects are the threads that held a lock when their process was first asked about, by PID and address.
	suspects map[int]map[uint64][]*predict.Thread
}

// Holders starts a look.
func (f *Analysis) Holders(memoryOf func(tid int) snapshot.Memory) *Holders {
	return &Holders{f, memoryOf, map[int]map[uint64][]*predict.Thread{}}
}

// Of is diagnose.Options.Holders.
func (h *Holders) Of(pid int, address uint64) (tids []int, known bool) {
	for tid, claim := range h.takings(pid, address) {
		if !claim.Mode.Has(trace.Semaphore) { // any thread may post one
			tids = append(tids, tid)
		}
	}
	slices.Sort(tids)
	return tids, len(tids) > 0
}

// Disowned is diagnose.Options.Disowned.
func (h *Holders) Disowned(pid int, address uint64) bool {
	return h.process(func(p *predict.Process) bool { return p.PID == pid }).DisownedAt(address)
}

// AddTakings tells in the look's report where each held lock was taken.
func (h *Holders) AddTakings(r *model.Report) {
	b := &builder{Report: r, symbols: h.analysis.symbols, stacks: map[stackKey]int{}}
	add := func(resource *model.Resource, holders []model.Holder) {
		takings := h.takings(resource.PID, uint64(resource.Address))
		for i, holder := range holders {
			claim, ok := takings[holder.TID]
			if !ok {
				claim, ok = h.inherited(resource.PID, holder.TID, uint64(resource.Address))
			}
			if ok {
				holders[i].TakenAt = new(b.stack(claim.Stack))
			}
		}
	}
	for i := range r.Resources {
		add(&r.Resources[i], r.Resources[i].Holders)
		for _, need := range r.Resources[i].Needs {
			add(&r.Resources[i], need.Holders)
		}
	}
}

// takings returns the claim of each holder of a lock. It reads each holder again:
// the answer must be no older than the look's last reading of that thread.
func (h *Holders) takings(pid int, address uint64) map[int]trace.Claim {
	if h.suspects[pid] == nil {
		h.suspects[pid] = h.readAll(pid)
	}
	takings := map[int]trace.Claim{}
	for _, t := range h.suspects[pid][address] {
		for _, claim := range h.claims(t) {
			if claim.Address == address {
				takings[t.TID] = claim
			}
		}
	}
	return takings
}

// inherited looks for a lock that a thread of the parent held at the fork. The child has a copy of that thread's record.
func (h *Holders) inherited(pid, tid int, address uint64) (trace.Claim, bool) {
	child := h.process(func(p *predict.Process) bool { return p.PID == pid })
	for _, t := range h.process(func(p *predict.Process) bool { return p.Number == child.Parent }).Threads() {
		if t.TID != tid {
			continue
		}
		for _, claim := range recorder.Held(h.memoryOf(pid), t.Record, t.Number) {
			if claim.Address == address {
				return claim, true
			}
		}
	}
	return trace.Claim{}, false
}

// process returns a live process, or an empty one.
func (h *Holders) process(is func(*predict.Process) bool) *predict.Process {
	processes := h.analysis.Processes()
	if i := slices.IndexFunc(processes, is); i >= 0 {
		return processes[i]
	}
	return new(predict.Process)
}

func (h *Holders) readAll(pid int) map[uint64][]*predict.Thread {
	holders := map[uint64][]*predict.Thread{}
	for _, t := range h.process(func(p *predict.Process) bool { return p.PID == pid }).Threads() {
		for _, claim := range h.claims(t) {
			holders[claim.Address] = append(holders[claim.Address], t)
		}
	}
	return holders
}

func (h *Holders) claims(t *predict.Thread) (claims []trace.Claim) {
	if !t.Exited {
		return slices.DeleteFunc(recorder.Held(h.memoryOf(t.TID), t.Record, t.Number), t.Process.Disowned)
	}
	for _, hold := range t.Holds().All() {
		if !hold.Lock.Dead && !hold.Lock.Disowned {
			claims = append(claims, trace.Claim{Address: hold.Lock.Address, Mode: hold.Mode, Stack: hold.Stack})
		}
	}
	return claims
}

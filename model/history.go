package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lockspy/internal/list"
)

// patience is how many looks in a row must miss a hang before it is forgotten.
// One can miss it because a signal woke one of its threads just then.
const patience = 3

// History is what comparing looks has shown. It is never changed, only succeeded.
// The zero History has seen nothing.
type History struct {
	// Taken is when the last of the Looks began.
	Taken time.Time
	Looks int

	threads map[ID]Past
	tenures map[Key]tenure
	hung    map[ID]hungThread
	hangs   map[hangKey]hang
	before  map[hangKey]hang // as the look before the last left them
}

// Past is what earlier looks add to a thread of the last one.
type Past struct {
	// New is set if the look before did not have the thread, and Moved if it has run since.
	New, Moved               bool
	StillSince, WaitingSince time.Time

	hang     hangKey // if its wait is one
	switches uint64  // what the next look will count if the thread does not run
}

// hungThread is a thread that causes a hang, as it was last seen to.
type hungThread struct {
	Past
	since  time.Time
	missed bool // by a look since
}

// hangKey knows a hang by what is waited for, because its threads grow in number.
type hangKey struct {
	process  ProcessID
	resource Key
}

type hang struct {
	longest time.Duration // that it has lasted without a break
	misses  int
}

// After returns the history with one more look. Some processes may have been hidden from it, as by a debugger.
func (h History) After(x *Index, hidden ...ProcessID) History {
	next := History{
		Taken: cmp.Or(x.Taken, time.Now()), Looks: h.Looks + 1,
		threads: make(map[ID]Past, len(x.Threads)), hung: map[ID]hungThread{}, hangs: map[hangKey]hang{}, before: h.hangs,
		tenures: map[Key]tenure{},
	}
	for key, was := range h.hangs {
		if !x.TimedOut && !slices.Contains(hidden, key.process) {
			was.misses++
		}
		if was.misses < patience {
			next.hangs[key] = was
		}
	}
	for _, t := range x.AllActors() {
		next.threads[t.ID()] = h.follow(x, t, next.Taken)
	}
	next.addTenures(x, h)
	for i := range x.Findings {
		next.addHang(x, &x.Findings[i], h)
	}
	// A hang that this look has missed may yet prove unbroken, by a thread that has not run.
	for id, was := range h.hung {
		_, remembered := next.hangs[was.hang]
		if _, seen := next.hung[id]; remembered && !seen {
			was.missed = true
			next.hung[id] = was
		}
	}
	return next
}

func (h History) follow(x *Index, t *Actor, now time.Time) Past {
	still := now.Add(-time.Duration(t.Asleep))
	is := Past{StillSince: still, WaitingSince: still, hang: hangKey{process: t.Process()}, switches: t.Switches + t.OwnSwitches}
	if t.Wait != nil {
		is.hang.resource = x.Resource(t.Wait.Resource).Key
	}
	was, seen := h.threads[t.ID()]
	is.New, is.Moved = !seen, seen && was.hasRun(t)
	if seen && !is.Moved {
		is.StillSince = was.StillSince
	}
	if seen && t.Wait != nil && is.hang == was.hang {
		is.WaitingSince = was.WaitingSince
	}
	return is
}

func (p Past) hasRun(t *Actor) bool {
	return t.Switches != p.switches || t.State == Running || t.Task != "" && t.Switches == 0
}

func (h History) addHang(x *Index, f *Finding, before History) {
	for _, part := range partsOf(f) {
		unbroken := h.isUnbroken(x, f, part, before)
		for _, id := range part {
			is := hungThread{Past: h.threads[id], since: h.Taken}
			if unbroken {
				is.since = before.hung[id].since
			}
			h.hung[id] = is
		}
	}
	lasted := h.Lasted(*f)
	for _, id := range f.Actors {
		key := h.threads[id].hang
		h.hangs[key] = hang{longest: max(h.hangs[key].longest, lasted)}
	}
}

// partsOf returns the sets of threads that hang only together: all those of a cycle, and each stuck one by itself.
func partsOf(f *Finding) [][]ID {
	if f.Kind == Stuck || f.Kind == Stalled {
		return slices.Collect(slices.Chunk(f.Actors, 1))
	}
	return [][]ID{f.Actors}
}

// isUnbroken reports whether some threads have hung in the same waits ever since an earlier look.
// A hang that dissolves and forms again between two looks is told by all its threads having run.
func (h History) isUnbroken(x *Index, f *Finding, ids []ID, before History) bool {
	if f.Kind == Stalled { // its cause may run, and every look measures it anew
		return !slices.ContainsFunc(ids, func(id ID) bool { was, seen := before.hung[id]; return !seen || was.missed })
	}
	missed, stayed, excused := false, false, len(ids) == 1 && f.Certainty == Proven // only a signal can have woken that one
	for _, t := range x.ActorsOf(ids) {
		was, seen := before.hung[t.ID()]
		if !seen || was.hang != h.threads[t.ID()].hang {
			return false
		}
		missed = missed || was.missed
		stayed = stayed || !was.hasRun(t) && t.Switches != 0
		excused = excused || t.Switches == 0 || x.runsWhileWaiting(t)
	}
	return stayed || excused && !missed
}

// runsWhileWaiting reports whether a thread spins, or wakes now and then to try again.
func (x *Index) runsWhileWaiting(t *Actor) bool {
	return t.State == Running || t.Wait != nil && (t.Wait.HasTimeout() || x.Resource(t.Wait.Resource).Restless)
}

// Without returns the history without the hangs of a process that has ended, for another may get its PID.
func (h History) Without(pid ProcessID) History {
	h.hung, h.hangs = maps.Clone(h.hung), maps.Clone(h.hangs)
	maps.DeleteFunc(h.hung, func(_ ID, t hungThread) bool { return t.hang.process == pid })
	maps.DeleteFunc(h.hangs, func(key hangKey, _ hang) bool { return key.process == pid })
	return h
}

// Of returns the past of a thread of the last look.
func (h History) Of(id ID) Past { return h.threads[id] }

// Hung returns the processes that cause a hang which is not yet forgotten.
func (h History) Hung() map[ProcessID]bool {
	pids := map[ProcessID]bool{}
	for key := range h.hangs {
		pids[key.process] = true
	}
	return pids
}

// Lasted returns for how long a finding of the last look has been seen without a break.
func (h History) Lasted(f Finding) (longest time.Duration) {
	for _, part := range partsOf(&f) {
		latest := slices.MaxFunc(list.Map(part, func(id ID) time.Time { return h.hung[id].since }), time.Time.Compare)
		longest = max(longest, h.Taken.Sub(cmp.Or(latest, h.Taken)))
	}
	return longest
}

// Lasting returns those findings of the last look that have lasted for some time.
func (h History) Lasting(findings []Finding, least time.Duration) []Finding {
	return list.Filter(findings, func(f Finding) bool { return h.Lasted(f) >= least })
}

// JustLasted reports whether the last look is the first to see that a finding has lasted for
// some time. With 0, that is whether it is new. It holds once until the hang is forgotten.
func (h History) JustLasted(f Finding, least time.Duration) bool {
	return h.Lasted(f) >= least && !slices.ContainsFunc(f.Actors, func(id ID) bool {
		was, seen := h.before[h.threads[id].hang]
		return seen && was.longest >= least
	})
}

// Due returns when the next of the last look's findings will have lasted for some time, if one has yet to.
func (h History) Due(findings []Finding, least time.Duration) (at time.Time, pending bool) {
	for _, f := range findings {
		if due := h.Taken.Add(least - h.Lasted(f)); due.After(h.Taken) && (!pending || due.Before(at)) {
			at, pending = due, true
		}
	}
	return at, pending
}

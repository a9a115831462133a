package model

import (
	"strconv"
	"testing"
	"time"
)

// waiter is a thread in a look: the address that it waits on, and its context switches.
type waiter struct {
	tid      int
	address  Address
	switches uint64
}

func lookOf(finding Finding, kind Kind, waiters ...waiter) *Report {
	r := &Report{}
	for _, w := range waiters {
		id := strconv.Itoa(w.tid)
		r.Resources = append(r.Resources, Resource{ID: id, Kind: kind, Key: Key{Kind: kind, PID: 1, Address: w.address}, Restless: kind == Spinlock || kind == GIL || kind == Monitor})
		r.Threads = append(r.Threads, Actor{PID: 1, TID: w.tid, State: Sleeping, Switches: w.switches, Wait: &Wait{Resource: id}})
		finding.Actors = append(finding.Actors, ID{TID: w.tid})
	}
	r.Findings = []Finding{finding}
	return r
}

func TestHowLongAHangHasLasted(t *testing.T) {
	cycle := func(kind Kind, first, second uint64) *Report {
		return lookOf(Finding{Kind: Deadlock, Certainty: Proven}, kind, waiter{1, 0x10, first}, waiter{2, 0x20, second})
	}
	stuck := func(certainty Certainty, waiters ...waiter) *Report {
		return lookOf(Finding{Kind: Stuck, Certainty: certainty}, Mutex, waiters...)
	}
	pair := func(second waiter) *Report {
		return lookOf(Finding{Kind: Deadlock, Certainty: Proven}, Mutex, waiter{1, 0x10, 5}, second)
	}
	still, stopped, nothing := cycle(Mutex, 5, 5), cycle(Mutex, 5, 5), &Report{}
	stopped.Threads[0].OwnSwitches, stopped.Threads[1].OwnSwitches = 2, 2
	unconfirmed := cycle(Mutex, 6, 5)
	unconfirmed.Findings = nil
	for name, c := range map[string]struct {
		looks  []*Report // a second apart
		lasted time.Duration
	}{
		"first sight":                    {[]*Report{nothing, still}, 0},
		"still":                          {[]*Report{still, still, still}, 2 * time.Second},
		"signals wake one thread":        {[]*Report{still, cycle(Mutex, 6, 5), cycle(Mutex, 7, 5)}, 2 * time.Second},
		"a look stopped them":            {[]*Report{stopped, cycle(Mutex, 7, 7)}, time.Second},
		"formed again between looks":     {[]*Report{still, still, cycle(Mutex, 6, 6), cycle(Mutex, 6, 6)}, time.Second},
		"missed, but one has not run":    {[]*Report{still, nothing, cycle(Mutex, 6, 5)}, 2 * time.Second},
		"unconfirmed for a look":         {[]*Report{still, unconfirmed, cycle(Mutex, 6, 5)}, 2 * time.Second},
		"gone and back":                  {[]*Report{still, nothing, cycle(Mutex, 6, 6)}, 0},
		"gone and back, without a count": {[]*Report{cycle(Mutex, 0, 0), nothing, cycle(Mutex, 0, 0)}, 0},
		"waiters that poll":              {[]*Report{cycle(Monitor, 5, 5), cycle(Monitor, 9, 9)}, time.Second},
		"another thread":                 {[]*Report{still, pair(waiter{3, 0x20, 5})}, 0},
		"another lock":                   {[]*Report{still, pair(waiter{2, 0x30, 6})}, 0},
		"more get stuck":                 {[]*Report{stuck(Likely, waiter{1, 0x10, 5}), stuck(Likely, waiter{2, 0x10, 1}, waiter{1, 0x10, 5})}, time.Second},
		"a lock used as a signal":        {[]*Report{stuck(Likely, waiter{1, 0x10, 5}), stuck(Likely, waiter{1, 0x10, 6})}, 0},
		"proven, with a timer's signals": {[]*Report{stuck(Proven, waiter{1, 0x10, 5}), stuck(Proven, waiter{1, 0x10, 6})}, time.Second},
	} {
		var h History
		for i, r := range c.looks {
			r.Taken = time.Unix(int64(i), 0)
			h = h.After(NewIndex(r))
		}
		findings := c.looks[len(c.looks)-1].Findings
		if got := h.Lasted(findings[0]); got != c.lasted {
			t.Errorf("%s: lasted %v, want %v", name, got, c.lasted)
		}
		if at, pending := h.Due(findings, 2*time.Second); pending != (c.lasted < 2*time.Second) || pending && at.Sub(h.Taken) != 2*time.Second-c.lasted {
			t.Errorf("%s: due at %v: %t", name, at, pending)
		}
	}
}

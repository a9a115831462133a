package main

import (
	"context"
	"sync"
	"time"
)

// These look like the scenes of hangs.go, but each has a way out.
func startLookAlikes() {
	for _, scene := range []func(){
		holdSlowly, releaseEarly, waitOnCond, handOff, lockAsSignal, sendWithTimeout, sendWithDeadline, secondReceiver,
		takeTurnsToReceive, limitConcurrency, generate, waitForSlowWorker, readSlowly, initialiseSlowly, deferBothHalves,
	} {
		scene()
	}
}

func (a *account) settle(g *gate) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g.pass()
	work()
}

func holdSlowly() {
	a, g := new(account), newGate(2)
	go a.settle(g)
	go a.audit(g)
}

// postpone has a deferred unlock pending, but has let go for a while.
func (a *account) postpone(released, taken *gate) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.without(released, taken)
}

//go:noinline
func (a *account) without(released, taken *gate) {
	a.mu.Unlock()
	released.pass()
	taken.pass()
	a.mu.Lock()
}

// keep takes a lock and leaves no sign of it.
func keep(lock *sync.Mutex, before, after *gate) {
	before.pass()
	lock.Lock()
	time.AfterFunc(time.Hour, lock.Unlock)
	after.pass()
}

func releaseEarly() {
	a, released, taken := new(account), newGate(2), newGate(2)
	go a.postpone(released, taken)
	go keep(&a.mu, released, taken)
}

type mailbox struct {
	letters int
	sync.Mutex
	arrived *sync.Cond
}

func (m *mailbox) collect(g *gate) {
	m.Lock()
	defer m.Unlock()
	for g.pass(); m.letters == 0; {
		m.arrived.Wait()
	}
}

func (m *mailbox) post(g *gate) {
	g.pass()
	m.Lock()
	defer m.Unlock()
	m.letters++
	m.arrived.Signal()
}

func waitOnCond() {
	m, waiting, taken := new(mailbox), newGate(2), newGate(2)
	m.arrived = sync.NewCond(m)
	go m.collect(waiting)
	go keep(&m.Mutex, waiting, taken)
	go m.post(taken)
}

func (a *account) save() {
	a.mu.Lock()
	go a.flush()
	a.audit(newGate(1))
	a.mu.Unlock()
}

func (a *account) flush() {
	work()
	a.mu.Unlock()
}

func handOff() { go new(account).save() }

func lockAsSignal() {
	go func(done *sync.Mutex) {
		done.Lock()
		time.AfterFunc(time.Hour, done.Unlock)
		done.Lock()
		done.Unlock()
	}(new(sync.Mutex))
}

func (h *hub) publishUntil(end <-chan time.Time, done <-chan struct{}, g *gate) {
	h.mu.Lock()
	defer h.mu.Unlock()
	g.pass()
	select {
	case h.events <- 1:
	case <-end:
	case <-done:
	}
}

func sendWithTimeout() {
	h, g := &hub{events: make(chan int)}, newGate(2)
	go h.publishUntil(time.After(time.Hour), nil, g)
	go h.tally(g)
}

var cancel context.CancelFunc

func sendWithDeadline() {
	h, g := &hub{events: make(chan int)}, newGate(2)
	var ctx context.Context
	ctx, cancel = context.WithTimeout(context.Background(), time.Hour)
	go h.publishUntil(nil, ctx.Done(), g)
	go h.tally(g)
}

func (h *hub) sweep() {
	for {
		work()
		h.next()
	}
}

func secondReceiver() {
	h, g := &hub{events: make(chan int)}, newGate(2)
	go h.sweep()
	sendWith(h, g)
}

func sendWith(h *hub, g *gate) {
	go h.publish(g)
	go h.tally(g)
}

// consume may put a job back, but only one that it has had.
func (h *hub) consume() {
	for {
		h.mu.Lock()
		job := <-h.events
		h.mu.Unlock()
		if job > 0 {
			h.events <- job - 1
		}
	}
}

func takeTurnsToReceive() {
	h := &hub{events: make(chan int, 8)}
	go h.consume()
	go h.consume()
}

func fetch(slots chan bool) {
	for {
		slots <- true
		work()
		<-slots
	}
}

func limitConcurrency() {
	slots := make(chan bool, 1)
	slots <- true
	time.AfterFunc(time.Hour, func() { <-slots })
	go fetch(slots)
	go fetch(slots)
}

func generate() {
	ids, requests := make(chan int), make(chan int)
	go func() {
		for id := 0; ; id++ {
			ids <- id
			requests <- id
		}
	}()
	go func() {
		for range requests {
			<-ids
		}
	}()
}

func (s *service) inspect(g *gate) {
	g.pass()
	s.mu.Lock()
	s.served++
	s.mu.Unlock()
}

func waitForSlowWorker() {
	s, g := new(service), newGate(2)
	s.workers.Add(1)
	go s.shutDown(g)
	go s.dawdle()
	go s.inspect(g)
}

func readSlowly() {
	t, g := new(table), newGate(2)
	go t.browse(g)
	g.pass()
	go t.truncate()
	awaitWriter(&t.mu)
	go t.count()
}

var warmed sync.Once

func initialiseSlowly() {
	go warmed.Do(work)
	go warmed.Do(work)
}

// deferBothHalves has a deferred call that unlocks only what it locks itself.
func deferBothHalves() {
	a, taken := new(account), newGate(2)
	go keep(&a.mu, newGate(1), taken)
	go func() {
		defer func() {
			a.mu.Lock()
			a.balance = 0
			a.mu.Unlock()
		}()
		a.audit(taken)
	}()
}

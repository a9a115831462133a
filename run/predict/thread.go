package predict

import "lockspy/run/trace"

// Thread is one recorded thread.
type Thread struct {
	Process *Process
	*threadID
	TID  int // 0 until it has started
	Name string
	// Record is the address of the recorder's data for it.
	Record uint64
	Exited bool

	origin *Moment // the epoch that ended with its creation
	now    *Moment
	holds  []held // as it last logged them

	joining  [2]*Thread // the owner of the handle when the join began, and one that has started with it since
	joinFrom uint32     // the newest thread at that time
	joined   bool
	barrier  *generation
	promise  *promise

	round  uint32
	onPath bool // of the search
}

// held is one of a thread's holds. Most are gone by its next event, so a Hold that can be shared is made only on demand.
type held struct {
	Hold
	shared *Hold
}

// Holds returns the locks of its last event that logged them: for one that has exited, those that it left locked.
func (t *Thread) Holds() *Hold { return t.chain(len(t.holds)) }

// chain returns the first so many holds.
func (t *Thread) chain(count int) *Hold {
	if count == 0 {
		return nil
	}
	p, h := t.Process, &t.holds[count-1]
	if h.shared == nil {
		h.below = t.chain(count - 1)
		recent := &p.recentHolds[mix(h.Stack, h.Lock.Address)%uint64(len(p.recentHolds))]
		if *recent == nil || (*recent).below != h.below || !(*recent).is(&h.Hold) {
			*recent = new(h.Hold)
			p.work++
		}
		h.shared = *recent
	}
	return h.shared
}

func (t *Thread) apply(e *trace.Event) {
	p := t.Process
	switch e.Kind {
	case trace.Module:
		p.Modules[e.Object] = e.Value
	case trace.Name:
		if t.Name = e.Text(0); p.Name == "" {
			p.Name = t.Name
		}
	case trace.InterpreterLock:
		p.gil = e.Object
	case trace.Holding:
		t.readHolds(e, e.Claims())
	case trace.Request:
		t.request(e)
	case trace.Destroy:
		p.destroy(e.Object, uint32(e.Value))
	case trace.Open:
		p.channels[e.Object] = &Channel{Address: e.Object, Count: int(uint32(e.Value)), opened: true}
	case trace.Close:
		delete(p.channels, e.Object)
	case trace.Joining:
		t.joining, t.joinFrom = [2]*Thread{p.handles[e.Object]}, p.threads[len(p.threads)-1].Number
		p.joiners[e.Object] = t
	case trace.Create, trace.Exit, trace.Joined, trace.Consumed, trace.Woken, trace.Passed:
		t.readHolds(e, e.Claims())
		t.keepPromise(t.holds)
		t.endEpoch(e)
		p.addSpan(t.Holds(), t.now)
	case trace.HandOver, trace.TakeOver, trace.Disown, trace.Post, trace.Signal, trace.Arrive, trace.Publish, trace.Observe:
		t.keepPromise(nil)
		t.endEpoch(e)
	}
}

// endEpoch reads an event that orders the thread with others.
func (t *Thread) endEpoch(e *trace.Event) {
	p, knows := t.Process, t.now.clock
	switch e.Kind {
	case trace.Create:
		child := p.newThread(uint32(e.Value), knows.with(t.now))
		child.origin = t.now
		t.step(e, Step{Other: child})
	case trace.Exit:
		t.step(e, Step{})
		t.Exited = true
		return
	case trace.Joined:
		knows = t.join(e)
	case trace.HandOver, trace.Disown:
		t.handOver(e)
	case trace.TakeOver:
		knows = t.takeOver(e)
	default:
		if !p.isOfGIL(e.Object) {
			knows = p.channel(e.Object).apply(t, e)
		}
	}
	p.work += len(knows) / 8
	t.now = &Moment{Thread: t, Epoch: e.Epoch + 1, clock: knows}
}

func (t *Thread) readHolds(e *trace.Event, count int) {
	t.holds = t.holds[:min(e.Kept, uint64(len(t.holds)))]
	for i := range count {
		claim := e.Claim(i)
		lock := t.Process.locks.of(claim)
		t.noteOrder(lock)
		t.holds = append(t.holds, held{})
		h := &t.holds[len(t.holds)-1]
		h.Lock, h.Stack, h.Epoch, h.Mode = lock, claim.Stack, claim.Epoch, claim.Mode
	}
}

func (t *Thread) request(e *trace.Event) {
	last := e.Claims() - 1
	if last < 0 {
		return
	}
	t.readHolds(e, last)
	t.keepPromise(t.holds)
	wanted := e.Claim(last)
	lock := t.Process.locks.of(wanted)
	if wanted.Mode.Has(trace.Semaphore|trace.Spinlock) && len(t.holds) > 0 {
		t.Process.NestsQuietly = true
	}
	t.add(wanted.Stack, lock, wanted.Mode, nil)
	if t.Process.steps != nil {
		t.step(e, Step{Lock: lock, Stack: wanted.Stack, Mode: wanted.Mode})
	}
}

// waited notes that the thread could not have gone on before another thread's moment ended.
func (t *Thread) waited(e *trace.Event, channel *Channel, by *Moment, others *[]*Moment) {
	for m := by; !e.Timed && m != nil && m.Thread != t && !t.now.after(m); m = m.Thread.origin {
		t.add(e.Stack, nil, 0, &Wait{e.Kind, channel, by, m, others})
		if channel == nil { // whoever joins a thread knows that it was started
			break
		}
	}
}

func (t *Thread) start(e *trace.Event) {
	p := t.Process
	t.TID, t.Record = int(e.Value), e.Word(1)
	t.now = &Moment{Thread: t, Epoch: e.Epoch, clock: t.now.clock}
	p.handles[e.Object] = t
	if joiner := p.joiners[e.Object]; joiner != nil && joiner.joining[1] == nil && t.Number <= joiner.joinFrom {
		joiner.joining[1] = t
	}
}

// join works out whose handle it was. A handle is known only once its thread has
// started, and so may still name a detached thread that had it before.
func (t *Thread) join(e *trace.Event) clock {
	delete(t.Process.joiners, e.Object)
	var joined *Thread
	knows := t.now.clock
	for _, other := range t.joining {
		if other != nil && other.Exited && !other.joined {
			joined, knows = other, knows.with(other.now)
		}
	}
	t.joining = [2]*Thread{}
	if joined != nil {
		joined.joined = true
		// A reaper joins, under the lock, the threads that have signalled their end there. It need not have waited for that.
		if signals := t.signalsUnderHolds(); signals != nil {
			t.now = &Moment{Thread: t, Epoch: t.now.Epoch, clock: t.now.clock.merge(signals)}
		}
		t.waited(e, nil, joined.now, nil)
		t.step(e, Step{Other: joined})
	}
	return knows
}

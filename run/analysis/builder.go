package analysis

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/run/predict"
	"lockspy/run/trace"
)

// builder adds to a copy of a report.
type builder struct {
	*model.Report
	symbols   *symbols
	stacks    map[stackKey]int
	resources map[any]string
	threads   map[int]bool
}

type stackKey struct {
	id     uint64
	frames int
}

func newBuilder(seen *model.Report, symbols *symbols) *builder {
	r := *seen
	r.Processes, r.Findings, r.Threads = slices.Clone(r.Processes), slices.Clone(r.Findings), slices.Clone(r.Threads)
	r.Resources, r.Stacks, r.Notes = slices.Clone(r.Resources), slices.Clone(r.Stacks), slices.Clone(r.Notes)
	b := &builder{&r, symbols, map[stackKey]int{}, map[any]string{}, map[int]bool{}}
	for _, t := range r.Threads {
		b.threads[t.TID] = true
	}
	return b
}

// noStack is the ID of the empty stack.
const noStack = 0

func (b *builder) stack(id uint64) int { return b.stackFrom(id, b.symbols.stack(id)) }

// stackFrom adds the outer frames of a recorded stack.
func (b *builder) stackFrom(id uint64, outer model.Stack) int {
	key := stackKey{id, len(outer)}
	if _, ok := b.stacks[key]; !ok {
		b.stacks[key] = len(b.Stacks)
		b.Stacks = append(b.Stacks, outer)
	}
	return b.stacks[key]
}

func (b *builder) thread(t *predict.Thread, stack uint64) int {
	thread := model.Actor{TID: t.TID, Name: t.Name, Doing: "could deadlock"}
	if !b.threads[t.TID] {
		thread.Stack = b.stack(stack)
	}
	b.addThread(model.Process{PID: t.Process.PID, Name: t.Process.Name}, thread)
	return t.TID
}

// addThread adds what the report lacks of a thread and its process.
func (b *builder) addThread(p model.Process, t model.Actor) {
	if !slices.ContainsFunc(b.Processes, func(known model.Process) bool { return known.PID == p.PID }) {
		b.Processes = append(b.Processes, p)
	}
	if t.PID = p.PID; !b.threads[t.TID] {
		b.threads[t.TID] = true
		b.Threads = append(b.Threads, t)
	}
}

func (b *builder) resource(key any, p *predict.Process, kind model.Kind, address uint64) string {
	if b.resources[key] == "" {
		b.resources[key] = fmt.Sprintf("p%d", len(b.resources)+1)
		resource := model.Resource{ID: b.resources[key], Kind: kind, PID: p.PID, Address: model.Address(address)}
		resource.Key = model.Key{Kind: kind, PID: p.PID, Address: resource.Address}
		if t, ok := key.(*predict.Thread); ok {
			resource.Name = t.Name
		} else {
			resource.Name = b.symbols.name(p, kind, address)
		}
		b.Resources = append(b.Resources, resource)
	}
	return b.resources[key]
}

func (b *builder) lock(p *predict.Process, lock *predict.Lock) string {
	kind := model.Mutex
	switch lock.Sort() {
	case trace.RWLock:
		kind = model.RWLock
	case trace.Semaphore:
		kind = model.Semaphore
	case trace.Spinlock:
		kind = model.Spinlock
	}
	return b.resource(lock, p, kind, lock.Address)
}

func (b *builder) wanted(party *predict.Party) string {
	p := party.Thread.Process
	switch wait := party.Wait; {
	case wait == nil:
		return b.lock(p, party.Lock)
	case wait.Channel == nil:
		return b.resource(wait.For.Thread, p, model.Join, 0)
	default:
		return b.resource(wait.Channel, p, wordings[wait.Kind].kind, wait.Channel.Address)
	}
}

func (b *builder) finding(d *predict.Deadlock) model.Finding {
	f := model.Finding{Kind: model.Potential, Certainty: model.Likely}
	f.Cause, f.Cure = explain(d)
	for i, party := range d.Parties {
		before := d.Parties[(i+len(d.Parties)-1)%len(d.Parties)]
		order := model.Order{TID: b.thread(party.Thread, party.Stack), Held: b.wanted(before), Wants: b.wanted(party), WantsAt: b.stack(party.Stack)}
		if party.Held != nil {
			order.HeldAt = b.stack(party.Held.Stack)
		} else {
			order.HeldAt, order.Owes = b.stack(noStack), owed(before)
		}
		f.Actors, f.Orders = append(f.Actors, order.ID()), append(f.Orders, order)
	}

	// A step is told by one line, which is to be the caller's and not a wrapper's.
	wrappers := model.WrappersOf(b.symbols.edges(d))
	site := func(id uint64) int { return b.stackFrom(id, wrappers.Skip(b.symbols.stack(id))) }
	for _, taking := range d.Schedule {
		step := model.Step{TID: taking.Thread.TID, Action: "takes", Resource: b.lock(d.Process, taking.Hold.Lock), Stack: site(taking.Hold.Stack)}
		if taking.Hold.Mode.Has(trace.Read) {
			step.Action = "read-locks"
		}
		f.Schedule = append(f.Schedule, step)
	}
	// A reader is held back only by a writer that is waiting already.
	for _, late := range []bool{false, true} {
		for i, order := range f.Orders {
			if d.Behind(i) == late {
				f.Schedule = append(f.Schedule, model.Step{TID: order.TID, Action: wordingOf(d.Parties[i]).action, Resource: order.Wants, Stack: site(d.Parties[i].Stack)})
			}
		}
	}
	return f
}

package golang

import (
	"fmt"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/golang/internal/code"
)

// waits is what the goroutines wait for.
type waits struct {
	objects map[objectKey]*object
	ordered []*object
	// anyone is the needs of a wait that nobody in particular is known to end.
	anyone []model.Need
	names  *names
}

type objectKey struct {
	kind model.Kind
	at   uint64
	// mode tells apart the two sides of a channel.
	mode model.Mode
}

// object is a resource with what its holders are found by.
type object struct {
	mutexstate.Resource
	objectKey
	// waiter is one of its waiters, whose code may name it.
	waiter *goroutine
	// wait is shared by those who wait for it alone.
	wait *mutexstate.Wait
	// writer is the goroutine that has the next turn at an RWMutex, and waits for its readers.
	writer *goroutine
}

func (r *reading) object(key objectKey, g *goroutine) (o *object, isNew bool) {
	if o = r.objects[key]; o != nil {
		return o, false
	}
	o = &object{objectKey: key, waiter: g}
	o.Key = model.Key{Kind: key.kind, PID: r.PID, Address: model.Address(key.at), Variant: string(key.mode)}
	o.Kind, o.Address, o.Needs, o.Lax = key.kind, o.Key.Address, r.anyone, key.kind.IsLock()
	names := r.names
	o.Named = func() string { return names.of(o) }
	r.objects[key], r.ordered = o, append(r.ordered, o)
	return o, true
}

func (r *reading) readWaits() {
	r.objects, r.anyone = map[objectKey]*object{}, []model.Need{{Anyone: true, Open: r.callsBack}}
	r.names = &names{runtime: r.runtime}
	queued := r.readSemaphores()
	for _, g := range r.goroutines {
		if !g.isParked {
			continue
		}
		switch place, isQueued := queued[g.at]; {
		case g.park == forEver, sending <= g.park && g.park <= selecting:
			g.Wait = r.channelWait(g)
		case g.park == onCond && g.inCond >= 0:
			if at := r.activation(r.heap, g, g.inCond).firstArgument(); at != 0 {
				o, _ := r.object(objectKey{kind: model.Condvar, at: at}, g)
				g.Wait = o.only()
			}
		case g.park == onWaitGroup && isQueued:
			o, _ := r.object(objectKey{kind: model.WaitGroup, at: place.semaphore - code.WaitGroupSemaphore}, g)
			o.Detail, g.Wait = fmt.Sprint(r.heap.U32(o.at+4), " not done"), o.only()
		case onMutex <= g.park && g.park <= forWriter && isQueued:
			g.Wait = r.lockWait(g, place)
		case g.doing == "":
			g.Doing = "has just been woken"
		}
	}
	for _, g := range r.goroutines {
		if g.Wait == nil || g.park != forWriter && g.park != behindWriter {
			continue
		}
		if writer := r.objects[objectKey{kind: model.RWLock, at: g.Wait.At()}].writer; writer != nil {
			g.Wait.HeldBack, g.Wait.BehindTask = true, writer.ID
		}
	}
	r.names.objects = r.ordered
}

// only returns the wait for this object and nothing else.
func (o *object) only() *mutexstate.Wait {
	if o.wait == nil {
		o.wait = &mutexstate.Wait{Resource: &o.Resource, Mode: o.mode}
	}
	return o.wait
}

// place is where a goroutine is queued.
type place struct {
	semaphore uint64
	isFirst   bool
}

// readSemaphores returns the places of the goroutines that wait on one of sync's semaphores, by their addresses.
// The runtime has a table of trees with a node for each semaphore, from which its other waiters hang.
func (r *reading) readSemaphores() map[uint64]place {
	const roots, treeField = 251, 8
	heap, l := r.heap, &r.image.Waiter
	queued, budget := map[uint64]place{}, 2*len(r.goroutines)+roots
	var nodes []uint64
	for i := range uint64(roots) {
		nodes = append(nodes, heap.U64(r.image.Semaphores+i*r.image.CacheLine()+treeField))
	}
	for len(nodes) > 0 {
		node := nodes[len(nodes)-1]
		if nodes = nodes[:len(nodes)-1]; node == 0 || budget <= 0 {
			continue
		}
		nodes = append(nodes, heap.U64(node+l.Previous), heap.U64(node+l.Next))
		for waiter := node; waiter != 0 && budget > 0; waiter, budget = heap.U64(waiter+l.Link), budget-1 {
			if semaphore := heap.U64(waiter + l.Element); semaphore != 0 {
				queued[heap.U64(waiter+l.G)] = place{semaphore, waiter == node}
			}
		}
	}
	return queued
}

func (r *reading) lockWait(g *goroutine, p place) *mutexstate.Wait {
	key, size, mode := objectKey{kind: model.RWLock}, uint64(24), model.Writing
	switch g.park {
	case onMutex:
		key, size, mode = objectKey{kind: model.Mutex, at: p.semaphore - code.MutexSemaphore}, 8, ""
	case onOnce:
		key, size, mode = objectKey{kind: model.Once, at: p.semaphore - code.MutexSemaphore - code.OnceMutex}, 12, ""
	case behindWriter:
		key.at = p.semaphore - code.MutexSemaphore
	case forReaders:
		key.at = p.semaphore - code.WriterSemaphore
	default:
		key.at, mode = p.semaphore-code.ReaderSemaphore, model.Reading
	}
	o, _ := r.object(key, g)
	// Every release wakes the first in a queue, so that one's progress tells whether the lock changes hands.
	if o.Size = size; p.isFirst {
		o.HandOvers = uint64(uint32(o.HandOvers + g.id<<8 + g.Progress))
	}
	if g.park == forReaders {
		o.writer, o.Detail = g, model.Count(r.readersOf(o), "reader")
	}
	if mode == "" {
		return o.only()
	}
	return &mutexstate.Wait{Resource: &o.Resource, Mode: mode}
}

// readersOf counts the readers that an RWMutex's writer waits for.
func (r *reading) readersOf(o *object) int {
	return int(int32(r.heap.U32(o.at + code.DepartingReaders)))
}

// channelWait returns the wait of a send, a receive or a select.
func (r *reading) channelWait(g *goroutine) *mutexstate.Wait {
	const mostCases = 1 << 16
	heap, l := r.heap, &r.image.Waiter
	var cases []*object
	timed := false
	for waiter := g.waiting; waiter != 0 && len(cases) < mostCases; waiter = heap.U64(waiter + l.Link) {
		channel := heap.U64(waiter + l.Channel)
		if channel == 0 || heap.U64(waiter+l.G) != g.at {
			g.Doing = "has just been woken"
			return nil
		}
		sends := g.park == sending || g.park == selecting && r.isSender(waiter, channel)
		cases, timed = append(cases, r.channel(g, channel, mutexstate.ModeOf(sends))), timed || r.timed[channel]
	}
	if len(cases) == 0 {
		o, _ := r.object(objectKey{kind: model.Channel}, g)
		o.Name, o.Named = "nothing (a nil channel or an empty select)", nil
		o.only().Idle = true
		return o.only()
	}
	if len(cases) > 1 {
		cases = list.Distinct(cases)
		others := list.Map(cases[1:], func(o *object) *mutexstate.Resource { return &o.Resource })
		return &mutexstate.Wait{Resource: &cases[0].Resource, Or: others, Mode: cases[0].mode, Timed: timed, Idle: true}
	}
	wait := cases[0].only()
	wait.Timed, wait.Idle = timed, wait.Idle || g.park == ranging
	return wait
}

// isSender tells which of a channel's queues a case of a select is in. Only a select can wait on both sides at once.
func (r *reading) isSender(waiter, channel uint64) bool {
	const longest = 1 << 10
	heap, l := r.heap, &r.image.Layout
	receiver, sender := heap.U64(channel+l.Chan.Receivers), heap.U64(channel+l.Chan.Senders)
	if receiver == 0 || sender == 0 {
		return sender != 0
	}
	for n := 0; sender != 0 && sender != waiter && n < longest; n++ {
		sender = heap.U64(sender + l.Waiter.Next)
	}
	return sender == waiter
}

func (r *reading) channel(g *goroutine, at uint64, mode model.Mode) *object {
	o, isNew := r.object(objectKey{model.Channel, at, mode}, g)
	if l := &r.image.Chan; isNew {
		o.Name = fmt.Sprintf("chan %s %#x", r.image.TypeAt(r.heap.U64(at+l.Element)).Name, at)
		if capacity := r.heap.U64(at + l.Capacity); capacity > 0 && mode == model.Writing {
			o.Detail = fmt.Sprint("full at ", capacity)
		}
	}
	return o
}

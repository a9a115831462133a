package golang

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/golang/code"
)

// readSemaphoreWaits reads the waits for locks and WaitGroups.
func (r *reading) readSemaphoreWaits() {
	r.objects, r.anyone = map[objectKey]*object{}, []model.Need{{Anyone: true, Open: len(r.callbacks) > 0 || r.missed}}
	r.names = &names{runtime: r.runtime}
	queued := r.readSemaphores()
	for _, g := range r.goroutines {
		switch place, isQueued := queued[g.at]; {
		case !g.isParked || g.park < onMutex || g.park > onWaitGroup:
		case !isQueued:
			g.Doing = justWoken
		case g.park == onWaitGroup:
			o, _ := r.object(objectKey{kind: model.WaitGroup, at: place.semaphore - code.WaitGroupSemaphore}, g)
			o.Detail, g.Wait = fmt.Sprint(r.pendingIn(o), " not done"), o.only()
		default:
			g.Wait = r.lockWait(g, place)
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
		nodes = append(nodes, heap.U64(r.image.Semaphores+i*r.image.SemaphoreStride+treeField))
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
	key, mode := objectKey{kind: model.RWLock}, model.Writing
	switch g.park {
	case onMutex:
		key, mode = objectKey{kind: model.Mutex, at: p.semaphore - code.MutexSemaphore}, ""
	case onOnce:
		key, mode = objectKey{kind: model.Once, at: p.semaphore - code.MutexSemaphore - code.OnceMutex}, ""
	case behindWriter:
		key.at = p.semaphore - code.MutexSemaphore
	case forReaders:
		key.at = p.semaphore - code.WriterSemaphore
	default:
		key.at, mode = p.semaphore-code.ReaderSemaphore, model.Reading
	}
	o, _ := r.object(key, g)
	_, o.Size = o.goType()
	// Every release wakes the first in a queue, so that one's progress tells whether the lock changes hands.
	if p.isFirst {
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

// pendingIn returns a WaitGroup's counter.
func (r *reading) pendingIn(o *object) int { return int(int32(r.heap.U32(o.at + 4))) }

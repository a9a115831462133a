package predict

import (
	"cmp"
	"maps"
	"slices"

	"lockspy/run/trace"
)

// Process is one recorded process, from fork or exec to exec or exit.
type Process struct {
	Number uint32
	PID    int
	Name   string
	// Parent numbers the process that it was forked from, or is 0.
	Parent uint32
	// Modules has the ID of each ELF object that a stack has passed through, by its bias.
	Modules map[uint64]uint64
	// NestsQuietly is set once a thread has asked for a spinlock, or a semaphore that is used as a lock, while it held a lock.
	NestsQuietly bool

	gil uint64 // the address of its mutex, or 0
	history
}

// history is what is known of a process while it lives.
type history struct {
	threads  []*Thread
	handles  map[uint64]*Thread // by pthread_t
	joiners  map[uint64]*Thread // by the pthread_t that they are joining
	locks    lockTable
	disowned map[uint64]*Lock // the live ones, by address
	offers   map[*Lock]*handOvers
	channels map[uint64]*Channel
	requests requestLog
	// unsorted is clear while all locks have been nested by rising address, and no thread has waited under one.
	// There is then no cycle, which spares a graph of all the locks of a program that has very many.
	unsorted bool
	// recentHolds lets the many requests under one acquisition share a Hold.
	recentHolds [256]*Hold
	spans       []span
	// steps is all that happened, until that is too much: then it is nil.
	steps []Step

	// round numbers the passes over the requests, which leave marks on threads and holds.
	round uint32
	// work counts the forms, holds and the like that were made since the last compaction, and searched the requests that it left.
	work, searched, allowance int
}

func newProcess(number uint32, pid int, parent *Process) *Process {
	p := &Process{Number: number, PID: pid, Modules: map[uint64]uint64{}, history: history{
		handles: map[uint64]*Thread{}, joiners: map[uint64]*Thread{}, locks: newLockTable(64), channels: map[uint64]*Channel{},
		disowned: map[uint64]*Lock{}, offers: map[*Lock]*handOvers{}, steps: []Step{}, allowance: minAllowance,
	}}
	if parent != nil {
		p.Parent, p.Modules, p.gil = parent.Number, maps.Clone(parent.Modules), parent.gil
	}
	return p
}

// Threads returns the threads that are alive, and some that have exited.
func (p *Process) Threads() []*Thread { return p.threads }

func (p *Process) newThread(number uint32, knows clock) *Thread {
	const cost = 64
	t := &Thread{Process: p, threadID: &threadID{Number: number}}
	t.now = &Moment{Thread: t, Epoch: 1, clock: knows}
	p.threads = append(p.threads, t)
	p.work += cost
	return t
}

// present returns the clock that knows all that has happened.
func (p *Process) present() clock {
	var all clock
	for _, t := range p.threads {
		all = append(all, tick{t.threadID, t.now.Epoch})
	}
	slices.SortFunc(all, func(a, b tick) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

// isOfGIL reports whether an address is one of the condition variables on either side of the GIL's mutex. Who gets the GIL next is chance.
func (p *Process) isOfGIL(address uint64) bool {
	const size = 48 // of a condition variable, and at most of a mutex
	return p.gil != 0 && p.gil-size <= address && address <= p.gil+size
}

func (p *Process) destroy(address uint64, serial uint32) {
	if lock := p.locks.bury(address, serial); lock != nil {
		p.work++
		delete(p.offers, lock)
		if p.disowned[lock.Address] == lock {
			delete(p.disowned, lock.Address)
		}
	}
}

// Disowned reports whether a claim's lock is released by threads that do not hold it.
func (p *Process) Disowned(claim trace.Claim) bool {
	lock := p.locks.find(claim.Address, claim.Serial)
	return lock != nil && lock.Disowned
}

// DisownedAt reports the same of the lock that is now at an address.
func (p *Process) DisownedAt(address uint64) bool { return p.disowned[address] != nil }

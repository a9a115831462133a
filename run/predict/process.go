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
	locks    map[uint64]*Lock
	disowned map[uint64]*Lock // the live ones, by address
	// nearby caches locks in the order of their addresses, in which a map would miss the processor's cache each time.
	nearby   []*Lock
	channels map[uint64]*Channel
	requests []Request
	spans    []span
	// steps is all that happened, until that is too much: then it is nil.
	steps []Step

	lastLock uint32
	// round numbers the passes over the requests, which leave marks on locks and holds.
	round uint32
	// work roughly counts the memory taken since the last compaction, in requests.
	work, allowance int
}

func newProcess(number uint32, pid int, parent *Process) *Process {
	p := &Process{Number: number, PID: pid, Modules: map[uint64]uint64{}, history: history{
		handles: map[uint64]*Thread{}, joiners: map[uint64]*Thread{}, locks: map[uint64]*Lock{}, channels: map[uint64]*Channel{},
		disowned: map[uint64]*Lock{}, steps: []Step{}, allowance: minAllowance,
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

func lockKey(address uint64, serial uint32) uint64 { return address ^ uint64(serial)<<48 }

func (p *Process) lockOf(claim *trace.Claim) *Lock {
	if len(p.nearby) <= 2*len(p.locks) {
		p.nearby = make([]*Lock, max(4*len(p.nearby), 64))
	}
	const lockSize = 32 // at least
	key, slot := lockKey(claim.Address, claim.Serial), &p.nearby[claim.Address/lockSize&uint64(len(p.nearby)-1)]
	if lock := *slot; lock != nil && lockKey(lock.Address, lock.serial) == key && !lock.Dead {
		return lock
	}
	lock := p.locks[key]
	if lock == nil {
		p.lastLock++
		lock = &Lock{Address: claim.Address, Sort: claim.Mode & (trace.RWLock | trace.Semaphore | trace.Spinlock), serial: claim.Serial, number: p.lastLock}
		p.locks[key] = lock
	}
	*slot = lock
	return lock
}

func (p *Process) destroy(key uint64) {
	if lock := p.locks[key]; lock != nil {
		lock.Dead, lock.handOvers, lock.lastHold = true, nil, nil
		delete(p.locks, key)
		if p.disowned[lock.Address] == lock {
			delete(p.disowned, lock.Address)
		}
	}
}

// Disowned reports whether a claim's lock is released by threads that do not hold it.
func (p *Process) Disowned(claim trace.Claim) bool {
	lock := p.locks[lockKey(claim.Address, claim.Serial)]
	return lock != nil && lock.Disowned
}

// DisownedAt reports the same of the lock that is now at an address.
func (p *Process) DisownedAt(address uint64) bool { return p.disowned[address] != nil }

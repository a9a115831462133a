package predict

import "lockspy/run/trace"

// Lock is a mutex, an rwlock, a spinlock or a semaphore that is used as one, for as long as it lives.
// There may be millions, so it is small and has no pointers.
type Lock struct {
	Address uint64
	serial  uint32
	number  uint32 // in its lockTable
	next    uint32 // in its bucket
	sort    uint8

	Dead bool
	// Disowned is set if it is released by threads that do not hold it, so that it has no holder to blame.
	Disowned bool
}

// Sort returns RWLock, Semaphore, Spinlock, or none for a mutex.
func (l *Lock) Sort() trace.Mode { return trace.Mode(l.sort) }

// lockTable numbers locks by their age, from 1, and finds those that are alive.
// A map would take twice the room, and miss the processor's cache for each lock of an array.
type lockTable struct {
	byNumber chunked[*Lock]
	buckets  []uint32
	alive    int
	recent   [64]*Lock // by address: the next request mostly has locks of the last
}

// lockSize is no more than that of a mutex.
const lockSize = 32

func newLockTable(room int) lockTable {
	t := lockTable{buckets: make([]uint32, room)}
	t.byNumber.add(nil)
	return t
}

func (t *lockTable) at(number uint32) *Lock { return *t.byNumber.at(number) }

// bucket keeps the locks of one page together.
func (t *lockTable) bucket(address uint64) *uint32 {
	const page = 4096
	return &t.buckets[(mix(0, address/page)+address/lockSize)&uint64(len(t.buckets)-1)]
}

// link returns where a live lock's number is, or else a 0.
func (t *lockTable) link(address uint64, serial uint32) *uint32 {
	link := t.bucket(address)
	for *link != 0 {
		lock := t.at(*link)
		if lock.Address == address && lock.serial == serial {
			break
		}
		link = &lock.next
	}
	return link
}

// find returns a live lock, or nil.
func (t *lockTable) find(address uint64, serial uint32) *Lock {
	if t.alive == 0 {
		return nil
	}
	return t.at(*t.link(address, serial))
}

// of returns the lock of a claim, which may be its first.
func (t *lockTable) of(claim *trace.Claim) *Lock {
	recent := &t.recent[claim.Address/lockSize%uint64(len(t.recent))]
	if lock := *recent; lock == nil || lock.Address != claim.Address || lock.serial != claim.Serial || lock.Dead {
		if *recent = t.at(*t.link(claim.Address, claim.Serial)); *recent == nil {
			*recent = t.enrol(claim)
		}
	}
	return *recent
}

func (t *lockTable) enrol(claim *trace.Claim) *Lock {
	if t.alive == len(t.buckets) {
		t.buckets, t.alive = make([]uint32, 4*t.alive), 0
		for number := uint32(1); number < t.byNumber.len; number++ {
			t.index(t.at(number))
		}
	}
	lock := &Lock{Address: claim.Address, serial: claim.Serial, sort: uint8(claim.Mode & (trace.RWLock | trace.Semaphore | trace.Spinlock))}
	t.add(lock)
	return lock
}

func (t *lockTable) add(lock *Lock) {
	lock.number = t.byNumber.add(lock)
	t.index(lock)
}

func (t *lockTable) index(lock *Lock) {
	if !lock.Dead {
		bucket := t.bucket(lock.Address)
		lock.next, *bucket = *bucket, lock.number
		t.alive++
	}
}

// bury returns the lock that has died, or nil. It keeps its number until the next compaction.
func (t *lockTable) bury(address uint64, serial uint32) *Lock {
	link := t.link(address, serial)
	lock := t.at(*link)
	if lock != nil {
		lock.Dead, *link = true, lock.next
		t.alive--
	}
	return lock
}

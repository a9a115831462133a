// Package explore searches the schedules of a threaded program. It touches nothing: whoever runs the
// program tells a Machine what each thread is about to do, and a Strategy says which goes on.
package explore

import "time"

// Op is what a thread does next. The numbers up to Probe are those of run/recorder/c/scheduler/board.h.
type Op uint8

// What a thread can ask for.
const (
	Start  Op = iota + 1 // it only goes on
	Create               // it has created the thread whose seat is Value
	End                  // of the thread
	Join                 // Object is a pthread_t, as for Cancel
	Cancel
	Exit  // of the process
	Crash // Value is the signal
	Lock
	ReadLock
	Unlock // libc has done that already
	Once   // Value is 1 if it is done
	Take   // from a semaphore, whose count is Value, as for Post
	Post
	Wait // it joins the waiters. On a condition variable it goes on to unlock Mutex, wake and lock
	Wake // it stays a waiter until it is woken
	Signal
	Broadcast
	Arrive // at a barrier for Value threads
	Nap    // it sleeps or yields
	Load   // Value is the number of its point, times 256, plus its size, as for Store
	Store
	Probe // it only asks who shares Object, which is no step. Value is 1 if all its relatives are steered

	// These are parts of other requests.
	Queue // a writer begins to hold back new readers
	Pass  // it leaves a barrier
)

// Sort is a kind of object.
type Sort uint8

// The sorts.
const (
	OfThread Sort = iota + 1
	Mutex
	RWLock
	Spinlock
	OnceControl
	Semaphore
	Condition
	Futex
	Barrier
	Memory
)

// Flags qualify a request.
type Flags uint16

// The flags.
const (
	Try       Flags = 1 << iota // it gives up at once
	Timed                       // it gives up after Timeout
	Vacant                      // the lock's own memory says that it is free
	Reentrant                   // its owner does not block on it
	Robust                      // it is free once its owner has ended
	WritersFirst
	Cancellable
	Interrupted // the wait is over for a reason that only the thread could see
)

// Has reports whether any of some flags is set.
func (f Flags) Has(some Flags) bool { return f&some != 0 }

// Request is what a parked thread is about to do. Its layout is that of board.h.
type Request struct {
	Op            Op
	Sort          Sort
	Flags         Flags
	Value         uint32
	Object, Mutex uint64
	Timeout       time.Duration
	// Stack is an ID as in a recording, or 0 unless the run is a detailed one.
	Stack uint64
}

// IsValid reports whether the library could have made the request. The program may have written over it.
func (r Request) IsValid() bool {
	switch r.Op {
	case Start, End, Exit, Nap, Probe:
		return r.Sort == 0
	case Create, Join, Cancel:
		return r.Sort == OfThread
	case Lock, ReadLock, Unlock, Once:
		return r.Sort >= Mutex && r.Sort <= OnceControl
	case Load, Store:
		return r.Sort == Memory
	case Take, Post:
		return r.Sort == Semaphore
	case Wait, Signal, Broadcast:
		return r.Sort == Condition || r.Sort == Futex
	default:
		return r.Op == Wake && r.Sort == Futex || r.Op == Arrive && r.Sort == Barrier
	}
}

// Answer lets a parked thread go.
type Answer uint32

// The answers.
const (
	Unsteered Answer = iota // it is to make the call as if lockspy were not there
	Go
	// Refused makes it give up. It also tells a waker that nobody waited, a thread at a barrier
	// that it was not the last, and one at a point not to stop there again.
	Refused
	Cancelled
	Again // it is to look at its object, and ask once more
)

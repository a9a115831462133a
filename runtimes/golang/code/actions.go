// Package code tells what Go's functions do to locks, channels and their like, and what a frame
// at some instruction has done or has yet to do. None of these objects records who will end a wait.
package code

import "strings"

// Action is something that is done to an object, or a set of such.
type Action uint16

// The actions. Each release follows its take.
const (
	Lock Action = 1 << iota
	Unlock
	RLock
	RUnlock
	Send
	Receive
	Close
	Done   // on a WaitGroup
	Signal // on a Cond
	Await  // on a WaitGroup, a Cond or a Once
	// tryLock takes a lock or does not. It only shows that a function's unlock is of its own hold.
	tryLock

	locking = Lock | Unlock | RLock | RUnlock | tryLock
	waking  = Send | Receive | Close | Done | Signal | Await
)

// primitive is a function of the standard library that acts on the object at offset bytes before one of its arguments.
type primitive struct {
	Action
	argument int
	offset   int64
	// polls is set if it does not wait for this object alone, and isSlowPath if an inlined atomic instruction comes first.
	polls, isSlowPath bool
}

// These are offsets in sync's types, which have not changed since Go 1.20.
const (
	MutexSemaphore     = 4
	WriterSemaphore    = 8
	ReaderSemaphore    = 12
	ReaderCount        = 16
	DepartingReaders   = 20
	OnceMutex          = 4
	WaitGroupSemaphore = 8
	condWaiters        = 16
)

// PipeWrite is where a write to an io.Pipe waits. The pipe counts as one channel, whatever it is made of.
const PipeWrite = "io.(*pipe).write"

const selectFunction, addFunction = "runtime.selectgo", "sync.(*WaitGroup).Add"

// primitiveNamed looks a function up. Most of sync's are inlined, and show only by their calls of a slow path.
func primitiveNamed(name string) primitive {
	switch strings.TrimPrefix(name, "internal/") {
	case "sync.(*Mutex).Lock", "sync.(*RWMutex).Lock":
		return primitive{Action: Lock}
	case "sync.(*Mutex).lockSlow":
		return primitive{Action: Lock, isSlowPath: true}
	case "sync.(*Mutex).Unlock", "sync.(*RWMutex).Unlock":
		return primitive{Action: Unlock}
	case "sync.(*Mutex).unlockSlow":
		return primitive{Action: Unlock, isSlowPath: true}
	case "sync.(*RWMutex).RLock":
		return primitive{Action: RLock}
	case "sync.runtime_SemacquireRWMutexR":
		return primitive{Action: RLock, offset: ReaderSemaphore, isSlowPath: true}
	case "sync.(*RWMutex).RUnlock":
		return primitive{Action: RUnlock}
	case "sync.(*RWMutex).rUnlockSlow":
		return primitive{Action: RUnlock, isSlowPath: true}
	case "sync.(*Mutex).TryLock", "sync.(*RWMutex).TryLock", "sync.(*RWMutex).TryRLock":
		return primitive{Action: tryLock}
	case "runtime.chansend1", PipeWrite:
		return primitive{Action: Send}
	case "runtime.selectnbsend":
		return primitive{Action: Send, polls: true}
	case "runtime.chanrecv1", "runtime.chanrecv2", "io.(*pipe).read":
		return primitive{Action: Receive}
	case "runtime.selectnbrecv":
		return primitive{Action: Receive, argument: 1, polls: true}
	case selectFunction:
		return primitive{Action: Send | Receive, polls: true}
	case "runtime.closechan":
		return primitive{Action: Close}
	case "sync.(*WaitGroup).Done", addFunction:
		return primitive{Action: Done}
	case "sync.(*Cond).Signal", "sync.(*Cond).Broadcast":
		return primitive{Action: Signal}
	case "sync.runtime_notifyListNotifyOne", "sync.runtime_notifyListNotifyAll":
		return primitive{Action: Signal, offset: condWaiters}
	case "sync.(*WaitGroup).Wait", "sync.(*Cond).Wait", "sync.(*Once).doSlow":
		return primitive{Action: Await}
	default:
		return primitive{}
	}
}

// opposite returns the wait that an action ends.
func (a Action) opposite() Action {
	switch {
	case a&Receive != 0:
		return Send
	case a&Send != 0:
		return Receive
	default:
		return Await
	}
}

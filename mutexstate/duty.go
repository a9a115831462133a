package mutexstate

import "lockspy/model"

// Duty is something that an actor has, and that other processes may wait for: a lock in shared memory, or a pool's job.
// Only the actor's own runtime can tell, so a waiter has to ask the other process.
type Duty struct {
	Key    model.Key
	Holder model.Holder
	// Progress changes whenever the actor has run.
	Progress uint64
}

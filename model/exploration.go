package model

// Exploration says how far the schedules of a command were searched.
type Exploration struct {
	Runs int `json:"runs"`
	// Distinct counts the schedules that differ in the order of some object's operations. It is set only if all were run.
	Distinct int    `json:"distinct,omitempty"`
	Seed     uint64 `json:"seed,omitempty"`
}

// Turn is a stretch of a schedule in which one thread goes on. Threads are numbered from 0, in the order of their creation.
// It counts more steps than a Schedule shows.
type Turn struct {
	Thread int `json:"thread"`
	Steps  int `json:"steps"`
}

// Exit is how a command failed.
type Exit struct {
	// Status is as a shell gives it. Signal is the name of the one that ended the failing process, if any did.
	Status int    `json:"status"`
	Signal string `json:"signal,omitempty"`
	// Output is the last lines of its stdout and stderr.
	Output []string `json:"output,omitempty"`
}

// Operation is what a Step does to its resource.
type Operation string

// The operations. A wait on a condition variable is four steps: OpWait, OpUnlock, OpWake or OpGiveUp, and OpLock.
const (
	OpCreate    Operation = "create" // the resource of these three is a Join, whose holder is the thread
	OpJoin      Operation = "join"
	OpCancel    Operation = "cancel"
	OpEnd       Operation = "end"  // of the thread
	OpExit      Operation = "exit" // of the process
	OpLock      Operation = "lock"
	OpReadLock  Operation = "read-lock"
	OpUnlock    Operation = "unlock"
	OpTake      Operation = "take" // a unit of a semaphore
	OpPost      Operation = "post"
	OpWait      Operation = "wait"
	OpWake      Operation = "wake"
	OpSignal    Operation = "signal"
	OpBroadcast Operation = "broadcast"
	OpArrive    Operation = "arrive"  // at a barrier
	OpPass      Operation = "pass"    // a barrier, or a once that is done
	OpGiveUp    Operation = "give-up" // a try fails, or a wait times out or is interrupted
	OpSleep     Operation = "sleep"   // a sleep or a yield ends
)

package model

import "fmt"

// Exploration says how far the schedules of a command were searched.
type Exploration struct {
	Runs int `json:"runs"`
	// Distinct counts the schedules that differ in the order of some object's operations. It is set only if all were run.
	Distinct int    `json:"distinct,omitempty"`
	Seed     uint64 `json:"seed,omitempty"`
	// Steps and Millis are the most that a run took and passed. One that takes far more is taken not to end.
	Steps  int   `json:"steps,omitempty"`
	Millis int64 `json:"millis,omitempty"`
	// Fewest is set if no schedule with fewer switches goes wrong as the finding's does.
	Fewest bool `json:"fewest,omitempty"`
	// Points are the racing instructions at which threads switched too.
	Points []Point `json:"points,omitempty"`
}

// Point is an instruction of a program or a library.
type Point struct {
	// File is the name of the object. It is recognised by Image, a sum of its layout and build ID.
	File  string `json:"file"`
	Image uint32 `json:"image"`
	// Address is as in the file, and Code the instruction's bytes.
	Address Address `json:"address"`
	Code    []byte  `json:"code"`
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
	OpRead      Operation = "read"    // of memory that races
	OpWrite     Operation = "write"
)

// What an exploration has covered, and why its finding is only likely.
const (
	AllSchedules    NoteKind = "all-schedules"
	LoopsCut        NoteKind = "loops-cut"
	SomeSchedules   NoteKind = "some-schedules"
	UnseenEffects   NoteKind = "unseen-effects"
	Unrepeatable    NoteKind = "unrepeatable"
	FailsByTiming   NoteKind = "fails-by-timing"
	ThreadDelayed   NoteKind = "thread-delayed"
	NothingSteered  NoteKind = "nothing-steered"
	UnendedRun      NoteKind = "unended-run"
	FoundSchedule   NoteKind = "found-schedule"
	EverySchedule   NoteKind = "every-schedule"
	ReplayStrayed   NoteKind = "replay-strayed"
	LeftHung        NoteKind = "left-hung"
	LeftCrashed     NoteKind = "left-crashed"
	RacesSwitched   NoteKind = "races-switched"
	NotRepeated     NoteKind = "not-repeated"
	NoLongerPasses  NoteKind = "no-longer-passes"
	OutlastedOthers NoteKind = "outlasted-others"
)

func (n Note) explorationSentence() string {
	switch n.Kind {
	case AllSchedules:
		return "That is every order of the operations on each lock, condition variable and the like. It leaves out races on plain or atomic memory (under --races, those not seen), " +
			"spurious wake-ups, other inputs, and long timeouts (under --punctual, all) that end while a thread could still run."
	case LoopsCut:
		return "A thread that polls or sleeps was made to give way after a few rounds."
	case SomeSchedules:
		return "That is a sample, and others may fail. Raise --time, or try another --seed."
	case UnseenEffects:
		return "Threads also affect each other by means that are not steered, such as I/O, signals or spinning, so the schedules cannot all be listed."
	case Unrepeatable:
		return "The command does not repeat itself: under the same choices it went another way. Fix its random seeds, and what it reads from clocks and files."
	case FailsByTiming:
		return fmt.Sprintf("Not counted: %s that failed, but passed when shown the clock readings of a good run. The command seems to assert how long things take.", Count(n.Number, "run"))
	case ThreadDelayed:
		return "The schedule holds a thread back while another's sleep or timeout runs out, as a busy machine may. If the test is meant to rely on its sleeps, use --punctual."
	case NothingSteered:
		return "No second thread was seen, so there was nothing to choose. Static, setuid and Go programs cannot be steered."
	case UnendedRun:
		return "A run had neither ended nor been found hung when the time was up; raise --time."
	case FoundSchedule:
		return fmt.Sprintf("Found in run %d. To repeat it, save the report with --format json --output FILE, and pass that to --replay.", n.Number)
	case EverySchedule:
		return fmt.Sprintf("The command went wrong in every one of %s, so the schedule may not be to blame. Try it without lockspy.", Count(n.Number, "run"))
	case ReplayStrayed:
		return "The command did not follow the saved schedule. It has changed, or does not repeat itself."
	case LeftHung:
		return fmt.Sprintf("The command has been left hung; try: lockspy attach %d. To end it: kill -KILL -- -%d", n.Number, n.Total)
	case LeftCrashed:
		return fmt.Sprintf("The command has been left where it crashed; try: gdb -p %d. To end it: kill -KILL -- -%d", n.Number, n.Total)
	case RacesSwitched:
		if n.Number == 0 {
			return fmt.Sprintf("No data race was seen in %s, so threads switched only where they synchronise.", Count(n.Total, "checked run"))
		}
		return fmt.Sprintf("Threads also switched at %s that touch what raced, or was atomic, in %s. A race is a fault even if no run fails; lockspy run --races shows it.",
			Count(n.Number, "instruction"), Count(n.Total, "checked run"))
	case NotRepeated:
		return "The command does not repeat itself: the same schedule did not always go wrong again. Something else may be to blame, such as a random seed, a clock or a race on memory."
	case NoLongerPasses:
		return "The command does not repeat itself: a schedule that passed before now fails too. An earlier run may have left something behind."
	case OutlastedOthers:
		return "Some thread is still alive and might end the wait. The run was given up when it had lasted several times as long as any that passed."
	default:
		return ""
	}
}

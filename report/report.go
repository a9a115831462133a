// Package report is the result of a look, and its plain views: text, JSON and DOT.
// A report holds names and addresses, never the target's data, environment or
// arguments, and it is enough to draw every view again.
package report

import (
	"slices"
	"time"
)

// Format is the version of the JSON form that this release writes.
const Format = 1

// Report is everything that one look found.
type Report struct {
	Format    int        `json:"format"`
	Verdict   Verdict    `json:"verdict"`
	Taken     time.Time  `json:"taken,omitzero"`
	Processes []Process  `json:"processes"`
	Findings  []Finding  `json:"findings"`
	Threads   []Thread   `json:"threads"`
	Resources []Resource `json:"resources"`
	Stacks    []Stack    `json:"stacks"`
	// Notes are sentences on what could not be read, is not understood, or met a limit.
	Notes []string `json:"notes,omitempty"`
	// TimedOut is set if the look was cut short, so that the report is partial.
	TimedOut bool `json:"timed_out,omitempty"`
	// Survey is set by a look at many processes, which reports only the hung ones.
	Survey *Survey `json:"survey,omitempty"`
}

// Verdict is the answer in one word.
type Verdict string

// The verdicts, worst first. The first three are also the kinds of Finding.
const (
	Deadlock  Verdict = "deadlock"
	Stuck     Verdict = "stuck"
	Potential Verdict = "potential" // only from a recording
	Contended Verdict = "contended"
	Clear     Verdict = "clear"
)

// Compare orders verdicts worst first.
func (v Verdict) Compare(other Verdict) int {
	order := []Verdict{Deadlock, Stuck, Potential, Contended, Clear}
	return slices.Index(order, v) - slices.Index(order, other)
}

// Survey counts the processes of a look at many.
type Survey struct {
	Read       int `json:"read"`
	Unreadable int `json:"unreadable"`
}

// Process is a process that the report has threads of.
type Process struct {
	PID        int    `json:"pid"`
	Name       string `json:"name"`
	Executable string `json:"executable,omitempty"`
	// Followed is set if it was not asked for, but a wait led to it.
	Followed  bool   `json:"followed,omitempty"`
	Core      bool   `json:"core,omitempty"`      // read from a core file
	Truncated bool   `json:"truncated,omitempty"` // that core file is
	Stopped   bool   `json:"stopped,omitempty"`
	Frozen    bool   `json:"frozen,omitempty"`
	Container string `json:"container,omitempty"`
	Unit      string `json:"unit,omitempty"` // of systemd
}

// Certainty says how far a finding can be trusted.
type Certainty string

// The certainties.
const (
	Proven Certainty = "proven"
	Likely Certainty = "likely"
)

// Finding is one hang, or one that could happen.
type Finding struct {
	Kind      Verdict   `json:"kind"`
	Certainty Certainty `json:"certainty"`
	// Threads are the cause. In a simple cycle each waits for the next, and the last for the first.
	Threads []int `json:"threads"`
	// Blocked are the threads that cannot go on because of Threads.
	Blocked []int `json:"blocked"`
	// Cause and Cure are a sentence each: what went wrong, and the usual remedy.
	Cause string `json:"cause,omitempty"`
	Cure  string `json:"cure,omitempty"`
	// Doubt says why the finding is only likely.
	Doubt string `json:"doubt,omitempty"`

	// Orders and Schedule belong to a potential deadlock: the edges of its cycle,
	// and the steps that lead into it.
	Orders   []Order `json:"orders,omitempty"`
	Schedule []Step  `json:"schedule,omitempty"`
}

// Order says that a thread asked for one resource while it held another.
type Order struct {
	TID     int    `json:"tid"`
	Held    string `json:"held"`    // a Resource's ID
	HeldAt  int    `json:"held_at"` // indexes Stacks
	Wants   string `json:"wants"`
	WantsAt int    `json:"wants_at"`
	// Owes is set if the thread does not hold Held, but is waited for through it. It follows
	// "asks for Wants", as "before it can end" does. The stack of HeldAt is then empty.
	Owes string `json:"owes,omitempty"`
}

// Step is one step of a schedule, read as "thread, action, resource".
type Step struct {
	TID      int    `json:"tid"`
	Action   string `json:"action"` // such as "takes" or "waits for"
	Resource string `json:"resource"`
	Stack    int    `json:"stack"`
}

// State is what the scheduler was doing with a thread.
type State string

// The states of a thread.
const (
	Running         State = "running"
	Sleeping        State = "sleeping"
	Uninterruptible State = "uninterruptible" // D state
	Stopped         State = "stopped"
)

// Thread is one thread. Its TID is unique in the report.
type Thread struct {
	PID   int    `json:"pid"`
	TID   int    `json:"tid"`
	Name  string `json:"name"`
	State State  `json:"state,omitempty"`
	// Stack indexes Stacks. That stack is empty if it could not be read.
	Stack int   `json:"stack"`
	Wait  *Wait `json:"wait,omitempty"`
	// Doing describes a thread without a Wait, to follow its name: "sleeps", "is in epoll_wait".
	Doing string `json:"doing,omitempty"`
	Wchan string `json:"wchan,omitempty"`
	// Switches counts context switches, and OwnSwitches those that this look added by
	// stopping the thread. If a later look's Switches equals their sum, it has not run.
	Switches    uint64 `json:"switches,omitempty"`
	OwnSwitches uint64 `json:"own_switches,omitempty"`
	// Gap says why its stack is missing or ends early.
	Gap string `json:"gap,omitempty"`
}

// Wait is what a thread is blocked on.
type Wait struct {
	Resource string `json:"resource"` // a Resource's ID
	Timed    bool   `json:"timed"`
	// Mode is "read" or "write" for rwlocks, file locks, pipes and sockets.
	Mode string `json:"mode,omitempty"`
	// Inferred is set if the resource itself was inferred, as for the lock that closes a priority-inherit cycle.
	Inferred bool `json:"inferred,omitempty"`
	// Behind is the TID of a waiting writer that holds this reader back, if one does.
	Behind int `json:"behind,omitempty"`
}

// Kind is a kind of resource. It does not depend on the runtime.
type Kind string

// The kinds of resource.
const (
	Mutex     Kind = "mutex"
	RWLock    Kind = "rwlock"
	Condvar   Kind = "condvar"
	Semaphore Kind = "semaphore"
	Barrier   Kind = "barrier"
	Once      Kind = "once"
	Join      Kind = "join"
	Stdio     Kind = "stdio"
	Spinlock  Kind = "spinlock"
	Futex     Kind = "futex"
	FileLock  Kind = "file-lock"
	Pipe      Kind = "pipe"
	Socket    Kind = "socket"
	Child     Kind = "child"
	GIL       Kind = "gil"
	Monitor   Kind = "monitor"
)

// IsLock reports whether to wait for this kind is contention. The other kinds are idle waits.
func (k Kind) IsLock() bool {
	switch k {
	case Mutex, RWLock, Once, Stdio, Spinlock, FileLock, GIL, Monitor:
		return true
	default:
		return false
	}
}

// Resource is something that threads wait for.
type Resource struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Name is a variable's path, a file's path, or a description such as "heap mutex 0x55d0c2a0".
	Name string `json:"name"`
	// Detail is more on its sort or state, such as "recursive, held twice" or "3 of 4 arrived".
	Detail  string  `json:"detail,omitempty"`
	PID     int     `json:"pid,omitempty"` // the process that Address is in
	Address Address `json:"address,omitempty"`
	// Holders are those who can end the wait: a lock's holders, the thread that is
	// joined, the child, the threads at a pipe's other end.
	Holders []Holder `json:"holders"`
	// Any is set if one of several holders suffices, or only one of them really holds it.
	Any bool `json:"any,omitempty"`
}

// Evidence says how a holder is known.
type Evidence string

// The kinds of evidence.
const (
	Recorded Evidence = "recorded"
	Inferred Evidence = "inferred"
)

// Holder is a thread that holds a resource. It may be absent from Report.Threads:
// it is gone, or belongs to a process that could not be read.
type Holder struct {
	TID      int      `json:"tid"`
	Evidence Evidence `json:"evidence"`
	Gone     bool     `json:"gone"`
	// Name describes a holder that is absent from Report.Threads.
	Name string `json:"name,omitempty"`
	// Source says where the evidence lies, such as "owner field at 0x4040a8 = 4124".
	Source string `json:"source,omitempty"`
	// TakenAt indexes Stacks: where the lock was taken. Only a recording knows it.
	TakenAt *int `json:"taken_at,omitempty"`
}

// Stack is a call stack, innermost frame first.
type Stack []Frame

// Frame is one call. Without symbols it has only Module and Offset.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"` // the path of the ELF file
	BuildID  string `json:"build_id,omitempty"`
	// Offset is the address to look up in Module, as addr2line takes it.
	// Outside any module it is the address in the process.
	Offset Address `json:"offset,omitempty"`
	// Inlined is set if the call was inlined into the next frame, whose Offset it shares.
	Inlined bool `json:"inlined,omitempty"`
	// Runtime is set for code of libc or a language's own library, which views fold away.
	Runtime bool `json:"runtime,omitempty"`
	// Signal marks the kernel's signal frame: the frames before it are a handler.
	Signal bool `json:"signal,omitempty"`
	// Guessed is set if the frame was found by searching the stack, not by unwind tables.
	Guessed bool `json:"guessed,omitempty"`
}

// Package snapshot is the plain data that a capture yields: processes, threads,
// registers, mappings and a reader for memory. It touches nothing itself.
package snapshot

import (
	"os"
	"slices"
	"time"

	"lockspy/model"
)

// Process is one process as it was seen, live or in a core file.
type Process struct {
	PID        int // as the user's ps shows it
	ParentPID  int
	Name       string
	Executable string
	Arch       *Arch
	Threads    []*Thread // ordered by TID; an exited leader is left out
	Mappings   Mappings
	Memory     Memory
	Files      Files

	// Dumped is set for a core file: nothing moves, and the kernel cannot be asked.
	Dumped bool
	// Caught has bit n-1 set if signal n has a handler. A core file does not record it.
	Caught uint64
	// Forked is set for a process that was forked and has not called exec since.
	Forked bool

	Stopped   bool // by a job-control signal
	Frozen    bool // by its cgroup
	TracerPID int
	Cgroup    string

	// Incomplete is set if threads may be missing from Threads.
	Incomplete bool
	// TimedOut is set if that is for lack of time, and Truncated if its core file is cut short.
	TimedOut, Truncated bool
	// Gaps say what could not be read.
	Gaps []model.Note
}

// Files opens files as the process sees them. Only regular files are opened, so
// that a FIFO or a device put in their place cannot block the caller.
type Files interface {
	// OpenMapped opens the file behind a mapping. A live process's file is the
	// very one that is mapped; a core's may be another build, so compare build IDs.
	OpenMapped(m *Mapping) (*os.File, error)
	// Open opens an absolute path inside the process's root directory.
	Open(path string) (*os.File, error)
}

// State is what the scheduler was doing with a thread.
type State uint8

// The states of a thread.
const (
	Running         State = iota
	Sleeping              // interruptibly, in a system call
	Uninterruptible       // D state
	Stopped               // by a signal or a debugger
)

// Thread is one thread of a Process. It is never changed: a new look makes a new one.
type Thread struct {
	TID      int // as the user's ps shows it
	InnerTID int // as the process itself knows it, and so as its locks record it; 0 if unknown
	Name     string
	State    State
	Wchan    string // the kernel function it sleeps in; read only where it tells something
	Call     *Call  // the system call it is blocked in, or nil
	Regs     Registers
	// Stack is a copy of the stack from the stack pointer up, made together with
	// Regs. What lies beyond it, which may be everything, is read from Memory.
	Stack []byte
	// Switches counts context switches, and OwnSwitches those that stopping the thread
	// added. While the kernel's count equals their sum, the thread has not run.
	Switches, OwnSwitches uint64
	// Asleep is how long, at least, it had been off the processor when it was read, or 0 if that is
	// not known. Time that a hypervisor took is left out, and a stop, by anyone, starts it anew.
	Asleep time.Duration
	// Signal is the signal that the thread received to end the process, in a core file.
	Signal int
	// Gap says why the registers are missing, if they are.
	Gap string
}

// Call is a system call in progress.
type Call struct {
	Number int
	Name   string // Arch.CallName(Number)
	Args   [6]uint64
}

// Thread returns the thread with this TID, or nil.
func (p *Process) Thread(tid int) *Thread {
	if i, found := p.ThreadIndex(tid); found {
		return p.Threads[i]
	}
	return nil
}

// ThreadIndex returns where in Threads a TID is, or where it belongs.
func (p *Process) ThreadIndex(tid int) (int, bool) {
	return slices.BinarySearchFunc(p.Threads, tid, func(t *Thread, tid int) int { return t.TID - tid })
}

package model

import (
	"slices"
	"strings"
)

// ID identifies an actor: a thread by its TID, or a task by its name. The zero ID is nobody.
type ID struct {
	Host string `json:"host,omitempty"`
	TID  int    `json:"tid,omitempty"`
	Task string `json:"task,omitempty"`
}

// String is the TID or the task, after its host if it has one.
func (id ID) String() string {
	if id.Task != "" {
		return strings.TrimPrefix(id.Host+":", ":") + id.Task
	}
	return ProcessID{id.Host, id.TID}.String()
}

// Actor is something that can wait: a kernel thread, or a task of a language's runtime, such as a goroutine.
type Actor struct {
	Host string `json:"host,omitempty"`
	PID  int    `json:"pid"`
	TID  int    `json:"tid,omitempty"`
	// Task is a task's ID, such as "4121/g17". It is unique on its host.
	Task string `json:"id,omitempty"`
	// Carrier is the TID of the thread that a task is on, if it is on one.
	Carrier int    `json:"carrier,omitempty"`
	Name    string `json:"name"`
	// Label is the runtime's name for a thread, if that is not the kernel's. Views show it in place of Name.
	Label string `json:"label,omitempty"`
	State State  `json:"state,omitempty"`
	// Stack indexes Stacks. That stack is empty if it could not be read.
	Stack int   `json:"stack"`
	Wait  *Wait `json:"wait,omitempty"`
	// Doing describes an actor without a Wait, to follow its name: "sleeps", "is in epoll_wait".
	Doing string `json:"doing,omitempty"`
	// Call is the system call that a thread without a Wait is in, and Wchan the kernel's function.
	Call  string `json:"call,omitempty"`
	Wchan string `json:"wchan,omitempty"`
	// Asleep is how long it has not run.
	Asleep Age `json:"asleep,omitempty"`
	// Samples index Stacks: where a thread that computes was found again, moments later.
	Samples []int `json:"samples,omitempty"`
	// Switches counts context switches, and OwnSwitches those that this look added by
	// stopping the thread. If a later look's Switches equals their sum, it has not run.
	// A task has some other number that changes when it runs, or none.
	Switches    uint64 `json:"switches,omitempty"`
	OwnSwitches uint64 `json:"own_switches,omitempty"`
	// Internal is set if it is the runtime's own, and so never does what the program's actors wait for.
	Internal bool `json:"internal,omitempty"`
	// Gap says why its stack is missing or ends early.
	Gap string `json:"gap,omitempty"`
	// InHandler is set if it waits for a lock inside a signal handler.
	InHandler bool `json:"in_handler,omitempty"`
	// Migrates is set if it waits for a lock in code that moves between threads with the locks that it holds.
	Migrates bool `json:"migrates,omitempty"`
	// Unsettled is set if it would not keep still while its wait was being confirmed.
	Unsettled bool `json:"unsettled,omitempty"`
}

// ID identifies the actor.
func (a *Actor) ID() ID { return ID{a.Host, a.TID, a.Task} }

// Process identifies the actor's process.
func (a *Actor) Process() ProcessID { return ProcessID{a.Host, a.PID} }

// Ahead returns the waiting writer that holds this reader back, or the zero ID.
func (a *Actor) Ahead() ID {
	if a.Wait == nil || a.Wait.Behind == 0 && a.Wait.BehindTask == "" {
		return ID{}
	}
	return ID{a.Host, a.Wait.Behind, a.Wait.BehindTask}
}

// IsQueued reports whether there is a writer Ahead.
func (a *Actor) IsQueued() bool { return a.Ahead() != ID{} }

// Age is how long the actor has waited, or else slept.
func (a *Actor) Age() Age {
	if a.Wait != nil {
		return a.Wait.Age
	}
	return a.Asleep
}

// Sleeps reports whether a thread without a Wait lets some time pass.
func (a *Actor) Sleeps() bool {
	return a.Call == "nanosleep" || a.Call == "clock_nanosleep" || a.Call == "restart_syscall"
}

// IsIdle reports whether a thread without a Wait is in a call in which programs wait for work.
func (a *Actor) IsIdle() bool {
	switch a.Call {
	case "io_getevents", "io_pgetevents", "pause", "rt_sigsuspend", "rt_sigtimedwait", "accept", "accept4", "futex", "read":
		return a.State == Sleeping
	default:
		return a.Sleeps() || IsPolling(a.Call) && a.State == Sleeping
	}
}

// IsPolling reports whether a system call is one in which event loops wait.
func IsPolling(call string) bool {
	return slices.Contains([]string{"epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select", "pselect6", "io_uring_enter"}, call)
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

// Wait is what an actor is blocked on.
type Wait struct {
	Resource string `json:"resource"` // a Resource's ID
	// Or are more resources, any one of which would end the wait too.
	Or []string `json:"or,omitempty"`
	// Timed is set if the wait ends by itself.
	Timed bool `json:"timed"`
	// Age is how long it has lasted.
	Age Age `json:"age,omitempty"`
	// Alarm is set if it is Timed only because the process catches SIGALRM, and so may have set an alarm.
	Alarm bool `json:"alarm,omitempty"`
	// Cancellable is set if all of Or only tell the actor to give up, as a context's Done channel does.
	Cancellable bool `json:"cancellable,omitempty"`
	// Idle is set if this is how the actor idles: it is parked at a lock, or reads a client's socket.
	Idle bool `json:"idle,omitempty"`
	// Woken is set if it has ended already, and the thread has not yet been allowed to notice.
	Woken bool `json:"woken,omitempty"`
	Mode  Mode `json:"mode,omitempty"`
	// Inferred is set if the resource itself was inferred, as for the lock that closes a priority-inherit cycle.
	Inferred bool `json:"inferred,omitempty"`
	// HeldBack is set for a reader that waits only because the lock prefers a waiting writer.
	// Behind or BehindTask is one that will not give up, if there is one.
	HeldBack   bool   `json:"held_back,omitempty"`
	Behind     int    `json:"behind,omitempty"`
	BehindTask string `json:"behind_task,omitempty"`
}

// IsEndless reports whether there is a wait, and one that only others can end.
func (w *Wait) IsEndless() bool { return w != nil && !w.Timed && !w.Woken }

// HasTimeout reports whether there is a wait, and one that is known to have a time limit.
func (w *Wait) HasTimeout() bool { return w != nil && w.Timed && !w.Alarm }

// Resources returns the IDs of all that would end the wait.
func (w *Wait) Resources() []string { return slices.Concat([]string{w.Resource}, w.Or) }

// Mode is the way in which an rwlock, a file lock, a pipe or a socket is wanted.
type Mode string

// The modes.
const (
	Reading Mode = "read"
	Writing Mode = "write"
)

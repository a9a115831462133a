package runtimes

import (
	"strconv"
	"time"

	"lockspy/model"
	"lockspy/mutexstate"
)

// Task is a goroutine, a coroutine or a virtual thread. model.Actor explains the fields that it shares.
type Task struct {
	ID      string // from TaskID
	Name    string
	Carrier int
	State   model.State
	// Wait is nil if it can proceed, or is one with its Carrier.
	Wait  *mutexstate.Wait
	Doing string
	// Call is the system call that a thread would be in for what it is Doing, which tells whether that is idling.
	Call     string
	Internal bool
	// Asleep is a lower bound, or 0.
	Asleep time.Duration
	// Progress changes whenever the task has run, or is 0 if nothing does. Ages grow from look to look while it stays.
	Progress uint64
	Stack    *Stack
}

// TaskID returns the ID of a task from one that is unique in its process, such as "g17".
func TaskID(pid int, local string) string { return strconv.Itoa(pid) + "/" + local }

// Stack is the frames of a language, not yet named.
type Stack struct {
	// Key is equal for equal stacks.
	Key string
	// Frames names them, and puts them in their place in the native stack of their thread or carrier,
	// if they have one. It is called once for each Key that is shown, and concurrently.
	Frames func(native model.Stack) model.Stack
	// Whole is set if Frames has no use for the native stack, which then need not be named.
	Whole bool
}

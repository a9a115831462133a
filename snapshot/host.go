package snapshot

import (
	"context"
	"errors"

	"lockspy/model"
)

// ErrNoProcess matches the error for an ID that names no user process, or none any more.
var ErrNoProcess = errors.New("no such process")

// Stacks takes the copies of stacks as they are made, for those of a large process would fill much memory.
// It is called with a process that has its mappings but no threads yet. The function that it returns is
// then called with each thread, from several goroutines, and reports whether Thread.Stack is to be kept.
type Stacks func(*Process) (keep func(*Thread) bool)

// KeepStacks is the Stacks that keeps them all.
func KeepStacks(*Process) func(*Thread) bool { return keepStack }

func keepStack(*Thread) bool { return true }

// Host is a live system. Unlike a core file, it can be asked again.
type Host interface {
	// Process reads the process that id, a PID or a TID, belongs to. It stops nothing.
	// If stacks is nil, the threads' stacks are left to be read from Memory.
	Process(ctx context.Context, id int, stacks Stacks) (*Process, error)
	// Complete tries to get all the registers of some threads. It stops only those that
	// a stop does not disturb, and only if it has no other way. It returns the threads of which it learned more.
	Complete(ctx context.Context, p *Process, threads []*Thread) []*Thread
	// Recheck returns, for each thread, the thread itself if it has not run since it was read, nil if it has
	// exited, and otherwise the thread as it is now.
	Recheck(p *Process, threads ...*Thread) []*Thread
	// Census reads the threads that p.Threads lacks, and counts all the live threads at one
	// instant. The count is 0 if threads came and went too fast to be listed.
	Census(p *Process) (newcomers []*Thread, count int)
	// Release frees what p holds open. Its Memory and Files fail from then on.
	Release(p *Process)
	// Machine tells this system, as lockspy sees it, from others.
	Machine() model.Machine
	// Kernel starts a view of what processes share. The view remembers its answers.
	Kernel() Kernel
}

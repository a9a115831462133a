// Package runtimes is what a look asks of a language's runtime. Each runtime is a sub-package with a function
//
//	func Find(t *mutexstate.Target) runtimes.Runtime
//
// which returns nil unless the process has that runtime. Find is called for every process, so it may look at the
// names of modules and at their headers, but not at memory, symbol tables or debug files. All else is read on demand.
package runtimes

import (
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Runtime is a language's runtime in one process, for the length of one look. It keeps what it learns
// of that process to itself. Its methods may be called concurrently.
type Runtime interface {
	// Decoder returns the decoder for one pass, in which it may cache what can change between passes. That decoder
	// is asked about every thread. It can answer by itself, leave the thread to native, or ask native and return a
	// better Wait. It must not change native's. Here nil means that the thread has no wait.
	Decoder(p *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder
	// OwnsHandler reports whether the handler of a signal is the runtime's own, and so brings the program no work.
	OwnsHandler(signal unix.Signal) bool
	// RunsTasks reports whether a thread carries tasks that move between threads with the locks that they hold.
	RunsTasks(t *snapshot.Thread) bool
	// Tasks reads the tasks anew. It is called once in each pass, with the waits of the pass's threads, which it may
	// replace. A hang is confirmed if a later pass gives the same waits and Progress.
	Tasks(p *mutexstate.Pass, waits []*mutexstate.Wait) []*Task
	// Duties returns what its actors have that other processes may wait for. The pass is made for this alone.
	Duties(p *mutexstate.Pass) []mutexstate.Duty
	// StackOf returns the language's frames on a thread, or nil.
	StackOf(t *snapshot.Thread) *Stack
	// Describe sets what the runtime knows better of a thread: its Label, Doing and Internal. It is called often.
	Describe(t *snapshot.Thread, a *model.Actor)
	// Notes says what the report should add about the process, given its threads' waits.
	Notes(waits []*mutexstate.Wait) []model.Note
}

// Base is a Runtime with nothing to say. A runtime embeds it, and overrides what it knows better.
type Base struct{}

// Decoder implements Runtime.
func (Base) Decoder(_ *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder { return native }

// OwnsHandler implements Runtime.
func (Base) OwnsHandler(unix.Signal) bool { return false }

// RunsTasks implements Runtime.
func (Base) RunsTasks(*snapshot.Thread) bool { return false }

// Tasks implements Runtime.
func (Base) Tasks(*mutexstate.Pass, []*mutexstate.Wait) []*Task { return nil }

// Duties implements Runtime.
func (Base) Duties(*mutexstate.Pass) []mutexstate.Duty { return nil }

// StackOf implements Runtime.
func (Base) StackOf(*snapshot.Thread) *Stack { return nil }

// Describe implements Runtime.
func (Base) Describe(*snapshot.Thread, *model.Actor) {}

// Notes implements Runtime.
func (Base) Notes([]*mutexstate.Wait) []model.Note { return nil }

// Set is all the runtimes of one process, as one Runtime. It is empty for a C program.
type Set []Runtime

// Decoder implements Runtime. The last of the set is asked first.
func (s Set) Decoder(p *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	for _, r := range s {
		native = r.Decoder(p, native)
	}
	return native
}

// OwnsHandler implements Runtime.
func (s Set) OwnsHandler(signal unix.Signal) bool {
	return slices.ContainsFunc(s, func(r Runtime) bool { return r.OwnsHandler(signal) })
}

// RunsTasks implements Runtime.
func (s Set) RunsTasks(t *snapshot.Thread) bool {
	return slices.ContainsFunc(s, func(r Runtime) bool { return r.RunsTasks(t) })
}

// Tasks implements Runtime.
func (s Set) Tasks(p *mutexstate.Pass, waits []*mutexstate.Wait) (tasks []*Task) {
	for _, r := range s {
		tasks = append(tasks, r.Tasks(p, waits)...)
	}
	return tasks
}

// Duties implements Runtime.
func (s Set) Duties(p *mutexstate.Pass) (duties []mutexstate.Duty) {
	for _, r := range s {
		duties = append(duties, r.Duties(p)...)
	}
	return duties
}

// StackOf implements Runtime. Where a thread has frames of several languages, each puts in its own in turn.
func (s Set) StackOf(t *snapshot.Thread) (all *Stack) {
	for _, r := range s {
		switch before, own := all, r.StackOf(t); {
		case own == nil:
		case before == nil:
			all = own
		default:
			all = &Stack{Key: before.Key + "\x00" + own.Key, Frames: func(native model.Stack) model.Stack { return own.Frames(before.Frames(native)) }}
		}
	}
	return all
}

// Describe implements Runtime.
func (s Set) Describe(t *snapshot.Thread, a *model.Actor) {
	for _, r := range s {
		r.Describe(t, a)
	}
}

// Notes implements Runtime.
func (s Set) Notes(waits []*mutexstate.Wait) (notes []model.Note) {
	for _, r := range s {
		notes = append(notes, r.Notes(waits)...)
	}
	return notes
}

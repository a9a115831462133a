// Package hotspot knows the HotSpot JVM: the frames of its threads and virtual threads, what each waits for, and who
// can end that. Package vm reads the JVM's memory, and this one says what it means.
package hotspot

import (
	"path"
	"slices"
	"sync"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/hotspot/vm"
	"lockspy/snapshot"
	"lockspy/unwind"
)

type jvm struct {
	runtimes.Base
	target *mutexstate.Target
	open   func() (*vm.VM, bool)

	// mu guards the VM and all below.
	mu     sync.Mutex
	latest *reading
	// names are kept from pass to pass, for they take a search.
	names map[vm.Object]string
	// stacks are shared by their Key.
	stacks map[string]*runtimes.Stack
	// containers is the class that lists virtual threads, once it has been found.
	containers *vm.Class
	// retries counts the readings of the whole look that a collection has made necessary.
	retries int
}

// Find returns the JVM, if the process has one.
func Find(t *mutexstate.Target) runtimes.Runtime {
	libjvm := t.ModuleNamed("libjvm.so")
	if libjvm == nil {
		return nil
	}
	j := &jvm{target: t, names: map[vm.Object]string{}, stacks: map[string]*runtimes.Stack{}}
	j.open = sync.OnceValues(func() (*vm.VM, bool) { return vm.Open(t.Process, libjvm) })
	t.Unwinder.EndsAt = func(pc uint64) bool {
		machine, known := j.open()
		return known && machine.IsGenerated(pc)
	}
	return j
}

// read returns the reading of a pass, or nil for an unknown JVM. The caller holds mu.
func (j *jvm) read(p *mutexstate.Pass) *reading {
	if machine, known := j.open(); known && (j.latest == nil || j.latest.pass != p) {
		j.latest = newReading(j, machine, p)
	}
	return j.latest
}

// Decoder asks HotSpot's own structures. To the kernel, every wait in Java is one for a condition variable.
func (j *jvm) Decoder(p *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	inJava := func(w *mutexstate.Waiter) (*mutexstate.Wait, bool) {
		j.mu.Lock()
		defer j.mu.Unlock()
		if r := j.read(p); r != nil && r.byTID[w.Thread.TID] != nil {
			return r.threadWait(r.byTID[w.Thread.TID], w)
		}
		return nil, false
	}
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		if wait, known := inJava(w); known {
			return wait
		}
		return native(w)
	}
}

// Tasks returns the virtual threads.
func (j *jvm) Tasks(p *mutexstate.Pass, waits []*mutexstate.Wait) []*runtimes.Task {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.read(p)
	if r == nil {
		return nil
	}
	r = j.readPastCollection(r, waits)
	tasks := r.tasks()
	r.nameWritersAhead()
	r.findPartners(waits)
	return tasks
}

// StackOf returns a thread's Java frames.
func (j *jvm) StackOf(t *snapshot.Thread) *runtimes.Stack {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.latest == nil || j.latest.byTID[t.TID] == nil {
		return nil
	}
	a := j.latest.byTID[t.TID]
	if a.seen != t { // it has been read again since
		stack, _ := j.walk(a.thread, t)
		return j.stackOf(stack)
	}
	return j.stackOf(*j.latest.framesOf(a))
}

// Describe gives a thread its full name, of which the kernel keeps 15 bytes.
func (j *jvm) Describe(t *snapshot.Thread, described *model.Actor) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.latest == nil {
		return
	}
	a := j.latest.byTID[t.TID]
	if a == nil {
		described.Internal = described.Internal || j.isStartedByJVM(t)
		return
	}
	described.Internal = j.latest.isInternal(a)
	if a.name != t.Name {
		described.Label = a.name
	}
	if described.Wait == nil && a.status&sleeping != 0 && t.State == snapshot.Sleeping {
		described.Doing = "sleeps"
	}
}

// isStartedByJVM tells a collector's thread, or the launcher's, from one that native code of the program has started.
func (j *jvm) isStartedByJVM(t *snapshot.Thread) bool {
	return slices.ContainsFunc(j.target.Stack(t).Frames, func(f unwind.Frame) bool {
		m := j.target.Space.Module(f.Address())
		return m != nil && (path.Base(m.Path) == "libjvm.so" || path.Base(m.Path) == "libjli.so")
	})
}

// Notes says so if Java's waits could not be read.
func (j *jvm) Notes([]*mutexstate.Wait) []model.Note {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch machine, known := j.open(); {
	case !known:
		return []model.Note{{Kind: model.UnknownJVM, Number: machine.Release}}
	case j.latest != nil && (len(j.latest.byID) == 0 || j.latest.isSpoilt):
		return []model.Note{{Kind: model.UnreadableJavaHeap}}
	case j.latest != nil && j.latest.hasUnlisted():
		return []model.Note{{Kind: model.UnseenVirtualThreads}}
	default:
		return nil
	}
}

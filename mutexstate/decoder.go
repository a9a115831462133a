package mutexstate

import (
	"sync"

	"lockspy/internal/parallel"
	"lockspy/snapshot"
)

// A decoder recognises one kind of wait, and returns nil for any other.
type decoder func(w *waiter) *Wait

// Many waits look alike in the registers, so these go from the most particular evidence to the least.
var (
	restlessDecoders = []decoder{javaMonitor, spinlock}
	futexDecoders    = map[origin][]decoder{
		glibc: {glibcMutex, glibcStdio, glibcCondvar, glibcRWLock, parkedMutex, glibcBarrier, glibcSemaphore, glibcOnce, glibcOwnLock},
		musl:  {muslJoin, muslMutex, muslStdio, muslCondvar, parkedMutex, muslSemaphore, muslOwnLock, muslRWLock, muslBarrier, muslOnce},
	}
	// These have evidence enough whoever made the call. Without symbols, libc's syscall function
	// cannot be told from the rest of libc.
	anyOriginDecoders = []decoder{glibcJoin, rustWait, staticGuard, glibWait}
	callDecoders      = []decoder{fileLock, childWait, streamWait}
)

// Decoder decodes the waits of one process as it is now. It remembers what it has
// read, so another look needs another Decoder. It is safe for concurrent use.
type Decoder struct {
	*Target
	kernel   snapshot.Kernel // nil for a core file
	effort   Effort
	byInner  map[int]*snapshot.Thread
	monitors func() map[int]*Resource
	// sharesMemory reports whether there is a process that can do all that a thread could.
	sharesMemory func() bool

	futexWaits sync.Map // by futexSite
	resources  sync.Map // by Key
}

// futexSite is what waits that decode alike have in common.
type futexSite struct {
	futex
	pc        uint64
	suspended bool
}

// Effort is how far a Decoder goes to find the other side of a wait.
type Effort uint8

// The efforts, least first.
const (
	// Quick makes no search of the system, and marks the resources that need one as Partial.
	Quick Effort = iota
	Thorough
	// Confirming also asks what is worth asking only about a thread that seems hung.
	Confirming
)

// NewDecoder returns a decoder for a process.
func NewDecoder(target *Target, kernel snapshot.Kernel, effort Effort) *Decoder {
	d := &Decoder{Target: target, kernel: kernel, effort: effort, byInner: make(map[int]*snapshot.Thread, len(target.Threads))}
	for _, t := range target.Threads {
		d.byInner[t.InnerTID] = t
	}
	d.monitors = sync.OnceValue(d.pendingMonitors)
	d.sharesMemory = sync.OnceValue(func() bool { return effort == Confirming && kernel.SharesMemory(d.PID) })
	return d
}

// Waits returns the wait of each thread of the process, or nil where it has none, and
// infers the holders of locks that record none.
func (d *Decoder) Waits() []*Wait {
	waits := make([]*Wait, len(d.Threads))
	parallel.For(len(waits), 256, func(i int) { waits[i] = d.Wait(d.Threads[i]) })
	d.findWritersAhead(waits)
	d.inferHolders(waits)
	return waits
}

// Wait decodes one thread's wait, without inferring a holder.
func (d *Decoder) Wait(t *snapshot.Thread) *Wait {
	w := &waiter{Decoder: d, thread: t}
	if wait := w.try(restlessDecoders); wait != nil {
		return wait
	}
	if t.Call == nil {
		return d.waitBeneathSignal(t)
	}
	if !w.readFutexCall() {
		if t.Call.Name == "pause" || t.Call.Name == "ppoll" && [3]uint64(t.Call.Args[:]) == [3]uint64{} {
			return w.try([]decoder{parkedMutex}) // arm64 spells pause as a poll of nothing
		}
		if w.suspended() || d.kernel == nil {
			return nil // whether the call would block again cannot be told
		}
		return w.try(callDecoders)
	}
	if w.wasHandedLock() {
		return nil
	}
	site := futexSite{w.futex, t.Regs.PC, w.suspended()}
	wait, known := d.futexWaits.Load(site)
	if !known {
		decoded := w.futexWait()
		if decoded != nil && decoded.Guessed {
			return decoded // from this thread's own stack, so it holds for no other
		}
		wait, _ = d.futexWaits.LoadOrStore(site, decoded)
	}
	return wait.(*Wait)
}

func (w *waiter) futexWait() *Wait {
	from := w.originOf(w.thread.Regs.PC)
	if from == goRuntime {
		return nil
	}
	for _, decoders := range [][]decoder{anyOriginDecoders, futexDecoders[from], {plainFutex}} {
		if wait := w.try(decoders); wait != nil {
			wait.Woken = w.wasWoken(wait)
			return wait
		}
	}
	return nil
}

// try returns the first decoder's answer, with the resource that the other waiters have too.
func (w *waiter) try(decoders []decoder) *Wait {
	for _, decode := range decoders {
		if wait := decode(w); wait != nil {
			shared, _ := w.resources.LoadOrStore(wait.Key, wait.Resource)
			wait.Resource = shared.(*Resource)
			return wait
		}
	}
	return nil
}

package mutexstate

import (
	"sync"

	"lockspy/internal/parallel"
	"lockspy/model"
	"lockspy/snapshot"
)

// Pass is one reading of the waits of a process. It remembers what it has read, so another
// look needs another Pass. It is safe for concurrent use.
type Pass struct {
	*Target
	Kernel snapshot.Kernel // nil for a core file
	Effort Effort
	// ByInnerTID has the threads by the TIDs that the process itself knows, which are those in its locks.
	ByInnerTID map[int]*snapshot.Thread
	// Decode is asked about each thread. It starts as the native decoders, and a runtime may wrap it.
	Decode Decoder

	decoders Decoders
	// sharesMemory reports whether there is a process that can do all that a thread could.
	sharesMemory func() bool
	futexWaits   sync.Map // by futexSite

	resourcesMu sync.Mutex
	resources   map[model.Key]*Resource
}

// futexSite is what waits that decode alike have in common.
type futexSite struct {
	Futex
	pc        uint64
	suspended bool
}

// Effort is how far a Pass goes to find the other side of a wait.
type Effort uint8

// The efforts, least first.
const (
	// Quick makes no search of the system, and marks the resources that need one as Partial.
	Quick Effort = iota
	Thorough
	// Confirming also asks what is worth asking only about a thread that seems hung.
	Confirming
)

// NewPass starts a reading of a process.
func NewPass(target *Target, kernel snapshot.Kernel, effort Effort, decoders Decoders) *Pass {
	p := &Pass{Target: target, Kernel: kernel, Effort: effort, decoders: decoders, ByInnerTID: make(map[int]*snapshot.Thread, len(target.Threads))}
	for _, t := range target.Threads {
		p.ByInnerTID[t.InnerTID] = t
	}
	p.Decode, p.resources = p.nativeWait, map[model.Key]*Resource{}
	p.sharesMemory = sync.OnceValue(func() bool { return effort == Confirming && kernel.SharesMemory(p.PID) })
	return p
}

// Waits returns the wait of each thread of the process, or nil where it has none.
func (p *Pass) Waits() []*Wait {
	waits := make([]*Wait, len(p.Threads))
	parallel.For(len(waits), 256, func(i int) { waits[i] = p.Wait(p.Threads[i]) })
	p.findWritersAhead(waits)
	return waits
}

// Wait returns one thread's wait, or nil.
func (p *Pass) Wait(t *snapshot.Thread) *Wait { return p.share(p.Decode(p.Waiter(t))) }

// Waiter returns a thread as a decoder sees it.
func (p *Pass) Waiter(t *snapshot.Thread) *Waiter {
	w := &Waiter{Thread: t, Target: p.Target, Kernel: p.Kernel, Effort: p.Effort, pass: p}
	w.InFutex = t.Call != nil && w.readFutexCall()
	return w
}

func (p *Pass) nativeWait(w *Waiter) *Wait {
	switch {
	case w.InFutex:
		return p.futexWait(w)
	case w.Thread.Call == nil:
		if wait := first(w, p.decoders.NoCall); wait != nil {
			return wait
		}
		return p.waitBeneathSignal(w.Thread)
	}
	wait := first(w, p.decoders.Call)
	if wait != nil || w.suspended() || p.Kernel == nil { // whether a suspended call would block again cannot be told
		return wait
	}
	return first(w, p.decoders.Kernel)
}

// futexWait decodes a futex wait once for all the threads that wait alike.
func (p *Pass) futexWait(w *Waiter) *Wait {
	if w.wasHandedLock() {
		return nil
	}
	site := futexSite{w.Futex, w.Thread.Regs.PC, w.suspended()}
	if known, ok := p.futexWaits.Load(site); ok {
		return known.(*Wait)
	}
	wait := first(w, p.decoders.Futex)
	if wait == nil {
		wait = first(w, [...][]Decoder{Glibc: p.decoders.Glibc, Musl: p.decoders.Musl}[p.OriginOf(site.pc)])
	}
	if wait == nil {
		wait = PlainFutex(w)
	}
	wait.Woken = w.wasWoken(p.share(wait))
	if wait.Guessed {
		return wait // from this thread's own stack, so it holds for no other
	}
	known, _ := p.futexWaits.LoadOrStore(site, wait)
	return known.(*Wait)
}

// share gives a wait the Resource that the other waiters have too.
func (p *Pass) share(wait *Wait) *Wait {
	if wait == nil {
		return nil
	}
	p.resourcesMu.Lock()
	defer p.resourcesMu.Unlock()
	if shared := p.resources[wait.Key]; shared == nil {
		p.resources[wait.Key] = wait.Resource
	} else if shared != wait.Resource { // else other threads may be reading it
		wait.Resource = shared
	}
	return wait
}

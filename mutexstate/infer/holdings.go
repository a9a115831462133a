package infer

import (
	"slices"

	"lockspy/disasm"
	"lockspy/mutexstate"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// holding is what a thread's code says of one lock.
type holding struct {
	// takes counts the takings that surely have not been released.
	takes    int
	possible bool
	// awaited is set if a frame is sure to release it later, so that no unknown release can have been of this lock.
	awaited bool
	// initialises is set if the thread runs the routine of a once.
	initialises bool
	// interrupted is set if the code that may hold the lock lies beneath a signal handler.
	interrupted bool
	// latest is set if takes is not 0.
	latest taking
}

// holdings are a thread's holdings by the lock's address.
type holdings map[uint64]holding

// locksOf goes through a thread's frames from the outermost in, and adds up what each has taken and released.
func (hs *Holders) locksOf(a *mutexstate.Analysis, thread *snapshot.Thread) *threadLocks {
	c := &threadLocks{holdings: holdings{}}
	hs.walk(a, thread, hs.Stack(thread).Frames, c)
	return c
}

// visitor is told of what a walk meets.
type visitor interface {
	// add is given an activation. If it is calling, the call at its point has been made.
	add(a *activation, calling bool)
	enterHandler()
	// passUnknown says that the way into a frame is not known, and may have released a lock.
	passUnknown()
}

// walk goes through the activations of a thread's innermost frames, from the outermost in.
func (hs *Holders) walk(a *mutexstate.Analysis, thread *snapshot.Thread, frames []unwind.Frame, v visitor) {
	code := &threadCode{Target: hs.Target, thread: thread, registers: map[int]*snapshot.Registers{}}
	var caller *activation
	for i, frame := range slices.Backward(frames) {
		if frame.Signal {
			v.enterHandler()
			caller = nil
			continue
		}
		route := hs.routeInto(a, frame, frames[i+1:], caller)
		if route.mayRelease {
			v.passUnknown()
		}
		if route.steps == nil {
			caller = nil
		}
		for n, step := range route.steps {
			caller = &activation{Point: step.point, threadCode: code, entry: step.entry, frame: noFrame, caller: caller}
			isLast := n == len(route.steps)-1
			if isLast {
				caller.frame = i
			}
			v.add(caller, !isLast || !frame.Interrupted)
		}
	}
}

// threadLocks is the visitor that adds up the locks of the frames so far.
type threadLocks struct {
	holdings
	// inPrimitive is set inside a lock's own functions, whose workings say nothing of who holds it.
	inPrimitive bool
	// activations are those outside such functions, the outermost first.
	activations []*activation
	// wantsRegisters is set if a lock's address was lost for want of a register.
	wantsRegisters bool
}

func (c *threadLocks) add(a *activation, calling bool) {
	if c.inPrimitive = c.inPrimitive || a.Role().IsPrimitive(); !c.inPrimitive {
		c.activations = append(c.activations, a)
		c.addLocks(a)
	}
	call := a.Call
	if !calling || call == nil {
		return
	}
	if !c.inPrimitive && len(c.holdings) > 0 && (call.Role == disasm.Releases || call.Role == disasm.Lends) {
		if lock, ok := c.address(a, call.Lock); ok {
			c.release(lock)
		} else {
			c.markAllUnsure(call.Role == disasm.Lends)
		}
	}
	c.inPrimitive = c.inPrimitive || call.Role.IsPrimitive()
	if call.Initialises != (disasm.Value{}) {
		c.inPrimitive = false
		if once, ok := c.address(a, call.Initialises); ok {
			c.holdings[once] = holding{initialises: true}
		}
	}
}

func (c *threadLocks) addLocks(a *activation) {
	if len(c.holdings) == 0 && !slices.ContainsFunc(a.Locks, func(l disasm.Lock) bool { return l.MayHold }) {
		return // there is nothing to release
	}
	var released []uint64
	taken := holdings{}
	for _, l := range a.Locks {
		lock, ok := c.address(a, l.Address)
		switch {
		case !ok && l.Unlocks:
			c.markAllUnsure(false)
		case !ok:
		case !l.MayHold:
			released = append(released, lock)
		default:
			if l.MayRelease {
				c.release(lock)
			}
			if succeeded, known := c.succeeded(a, l, lock); known && !succeeded {
				continue
			} else if known {
				l.Held = 1
			}
			taken[lock] = holding{takes: taken[lock].takes + l.Held, awaited: taken[lock].awaited || l.WillRelease, latest: taking{len(c.activations) - 1, l.Address}}
		}
	}
	for lock, more := range taken {
		h := c.holdings[lock]
		h.takes, h.possible, h.awaited, h.latest = h.takes+more.takes, true, h.awaited || more.awaited, more.latest
		c.holdings[lock] = h
	}
	// These come last, since the function itself may have taken them by another name.
	for _, lock := range released {
		c.release(lock)
	}
}

func (c *threadLocks) address(a *activation, lock disasm.Value) (uint64, bool) {
	a.lacked = false
	addr, ok := a.evaluate(lock)
	c.wantsRegisters = c.wantsRegisters || !ok && a.lacked
	return addr, ok
}

// succeeded tells whether a lock that was tried, or taken under a condition, is held.
func (c *threadLocks) succeeded(a *activation, l disasm.Lock, lock uint64) (held, known bool) {
	if l.Guard != (disasm.Value{}) && a.owns(l.Guard, lock) {
		return true, true
	}
	a.lacked = false
	held, known = a.IsZero(l.Unless, a)
	c.wantsRegisters = c.wantsRegisters || !known && a.lacked
	return held, known
}

func (c *threadLocks) release(lock uint64) {
	if h, ok := c.holdings[lock]; ok {
		h.takes = max(h.takes-1, 0)
		h.possible = h.takes > 0
		c.holdings[lock] = h
	}
}

// markAllUnsure notes that some lock has been released, and that there is no telling which.
func (c *threadLocks) markAllUnsure(evenAwaited bool) {
	for lock, h := range c.holdings {
		if !h.awaited || evenAwaited {
			h.takes = 0
			c.holdings[lock] = h
		}
	}
}

func (c *threadLocks) passUnknown() {
	if !c.inPrimitive {
		c.markAllUnsure(false)
	}
}

func (c *threadLocks) enterHandler() {
	c.inPrimitive = false
	for lock, h := range c.holdings {
		h.interrupted = h.possible
		c.holdings[lock] = h
	}
}

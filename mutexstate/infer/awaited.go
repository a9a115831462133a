package infer

import (
	"lockspy/disasm"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// callers is how many frames are read beyond a waiting one. They may have all the copies that are left of a lock's address.
const callers = 4

// Request is a thread's call of a function in the table of libraries.
type Request struct {
	disasm.Use
	// Lock is the address that the function was given, or 0 if the thread's frames and known registers have no copy of it.
	Lock uint64
}

// RequestOf returns the outermost such call that leads to one of a thread's frames. Its Library is nil if there is none.
func RequestOf(t *mutexstate.Target, thread *snapshot.Thread, frame int) Request {
	frames := t.Stack(thread).Frames
	a := t.Analyse()
	defer a.Unlock()
	var r requester
	New(t).walk(a, thread, frames[:min(frame+1+callers, len(frames))], &r)
	return r.Request
}

// requester is the visitor that finds a Request.
type requester struct{ Request }

func (r *requester) add(a *activation, calling bool) {
	if own := disasm.LookupUse(a.Space.Function(a.entry)); own.Library != nil {
		r.meet(own, a, a.Point.Passed(0))
	}
	if calling && a.Call != nil && a.Call.Use.Library != nil {
		r.meet(a.Call.Use, a, a.Call.Lock)
	}
}

func (r *requester) meet(use disasm.Use, a *activation, lock disasm.Value) {
	if r.Library == nil {
		r.Use = use
	}
	// An inner function of the same name works on the same lock.
	if r.Lock == 0 && use.Name == r.Name {
		if addr, ok := a.evaluate(lock); ok {
			r.Lock = addr
		}
	}
}

func (r *requester) enterHandler() { r.Request = Request{} }

func (r *requester) passUnknown() {}

// RetriedBy returns the lock that one of a thread's frames tries in a loop that only success can leave.
func RetriedBy(t *mutexstate.Target, thread *snapshot.Thread, frame int) (lock uint64, ok bool) {
	frames := t.Stack(thread).Frames
	a := t.Analyse()
	defer a.Unlock()
	if !a.NearTestAndSet(frames[frame].PC) {
		return 0, false
	}
	r := retrier{frame: frame}
	New(t).walk(a, thread, frames[:min(frame+1+callers, len(frames))], &r)
	return r.lock, r.found
}

// retrier is the visitor of RetriedBy.
type retrier struct {
	frame int
	lock  uint64
	found bool
}

func (r *retrier) add(a *activation, _ bool) {
	if a.frame != r.frame {
		return
	}
	if lock, ok := a.Retries(); ok {
		r.lock, r.found = a.evaluate(lock)
	}
}

func (r *retrier) enterHandler() {}

func (r *retrier) passUnknown() {}

package predict

import "lockspy/run/trace"

// Request is a thread at a point where it may have to wait.
type Request struct {
	*Moment
	Holds *Hold
	Stack uint64
	// It wants either Lock in Mode, or else what Wait says.
	Lock *Lock
	Wait *Wait
	Mode trace.Mode

	index uint32 // in the requestLog
}

// Wait is a wait for another thread to get somewhere: to its exit, a post or a barrier.
type Wait struct {
	Kind    trace.Kind // Joined, Consumed or Passed
	Channel *Channel   // nil for a join
	// By is the epoch whose end ended the wait. For is that one, or one that ends in the start of its thread.
	By, For *Moment
	// others are posts of other threads, which would have done as well.
	others *[]*Moment
}

// end returns a moment after which the request is sure to be granted.
func (r *Request) end() *Moment {
	if r.Wait != nil {
		return r.Wait.For
	}
	return r.Moment
}

func (w *Wait) alternatives() []*Moment {
	if w == nil || w.others == nil {
		return nil
	}
	return *w.others
}

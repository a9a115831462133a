package mutexstate

import (
	"slices"

	"lockspy/model"
)

// Wait is what a thread is blocked on. Threads that wait alike share one. model.Wait explains its flags.
type Wait struct {
	*Resource
	// Or are more resources, any one of which would end the wait too.
	Or                                     []*Resource
	Timed, Alarm, Woken, Idle, Cancellable bool
	Mode                                   model.Mode
	// Guessed is set if the resource itself is inferred.
	Guessed    bool
	HeldBack   bool
	Behind     int
	BehindTask string
	// MayBeHeldBack is set for a reader of a lock that prefers writers, and does not tell whether readers hold it.
	MayBeHeldBack bool
	// WritersNear is the reader's own futex, if the lock is made of condition variables. The writers' comes next.
	WritersNear uint64
}

// Resource is a model.Resource while it is being decoded. Its Name is empty if the variable at its Address names it.
type Resource struct {
	model.Resource
	Size uint64
	// Named, if set, finds a better name than Name, or returns "". It may be slow, and is called only for what is shown.
	Named func() string
	// Ownerless is set for a lock that records no holder. Package infer looks for one.
	Ownerless bool
	// WantsRegisters is set if it might be identified with all of the waiter's registers.
	WantsRegisters bool
}

// NewWait returns a wait for the resource with some key. It has no Needs yet, so it counts as able to end.
func NewWait(key model.Key, name string) *Wait {
	return &Wait{Resource: &Resource{Resource: model.Resource{Key: key, Kind: key.Kind, Name: name}}}
}

// At returns the resource's address, to read memory with.
func (r *Resource) At() uint64 { return uint64(r.Address) }

// IsEndless reports whether there is a wait, and one that only others can end.
func (w *Wait) IsEndless() bool { return w != nil && !w.Timed && !w.Woken }

// Comparison compares two readings. It remembers the resources, for thousands may wait for one that has thousands of holders.
type Comparison map[[2]*Resource]bool

// Same reports whether a later reading saw the same wait with the same recorded holders.
func (c Comparison) Same(w, other *Wait) bool {
	if w == nil || other == nil {
		return w == other
	}
	// To learn that no alarm is set is no change in the wait.
	sameLimit := w.IsEndless() == other.IsEndless() && w.Alarm == other.Alarm || w.Alarm && other.IsEndless()
	return sameLimit && c.same(w.Resource, other.Resource) && slices.EqualFunc(w.Or, other.Or, c.same)
}

func (c Comparison) same(r, other *Resource) bool {
	is, known := c[[2]*Resource{r, other}]
	if !known {
		is = r.Key == other.Key && r.Ownerless == other.Ownerless && (r.Ownerless || r.HandOvers == other.HandOvers && r.Agrees(&other.Resource))
		c[[2]*Resource{r, other}] = is
	}
	return is
}

// Resources returns all that would end the wait.
func (w *Wait) Resources() []*Resource { return slices.Concat([]*Resource{w.Resource}, w.Or) }

// HeldBy returns the needs of a wait that only one holder can end.
func HeldBy(holder model.Holder) []model.Need { return []model.Need{{Holders: []model.Holder{holder}}} }

// ModeOf returns the mode of a write, or of a read.
func ModeOf(write bool) model.Mode {
	if write {
		return model.Writing
	}
	return model.Reading
}

// JoinDetails joins two parts of a resource's Detail, either of which may be empty.
func JoinDetails(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + ", " + second
}

// IsBroken reports whether there is a wait, and it is from Waiter.Broken.
func (w *Wait) IsBroken() bool { return w != nil && w.Doubt.Kind == model.UndecodableWait }

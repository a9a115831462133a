// Package mutexstate tells what each thread waits for and who holds it. It is the only
// package that knows what the bytes of a lock mean. Each kind of wait has one file with
// one decoder, listed in decoder.go; docs/waits.md has the table.
package mutexstate

import "lockspy/model"

// Wait is what a thread is blocked on. Threads that wait alike share one. model.Wait explains its flags.
type Wait struct {
	*Resource
	Timed, Woken bool
	Mode         model.Mode
	// Guessed is set if the resource itself is inferred.
	Guessed  bool
	HeldBack bool
	Behind   int
}

// Resource is a model.Resource while it is being decoded. Its Name is empty if the variable at its Address names it.
type Resource struct {
	model.Resource
	Size uint64
	// Ownerless is set for a lock that records no holder. Decoder.Waits infers one.
	Ownerless bool
	// WantsRegisters is set if it might be identified with all of the waiter's registers.
	WantsRegisters bool
}

// newWait returns a wait for the resource with some key. Nothing is yet known against its ending.
func newWait(key model.Key, name string) *Wait {
	return &Wait{Resource: &Resource{Resource: model.Resource{Key: key, Kind: key.Kind, Name: name}}}
}

// At returns the resource's address, to read memory with.
func (r *Resource) At() uint64 { return uint64(r.Address) }

// IsEndless reports whether there is a wait, and one that only others can end.
func (w *Wait) IsEndless() bool { return w != nil && !w.Timed && !w.Woken }

// Same reports whether two looks saw the same wait with the same recorded holders.
func (w *Wait) Same(other *Wait) bool {
	if w == nil || other == nil {
		return w == other
	}
	return w.Key == other.Key && w.IsEndless() == other.IsEndless() && w.HandOvers == other.HandOvers && w.Ownerless == other.Ownerless &&
		(w.Ownerless || w.Agrees(&other.Resource.Resource))
}

func heldBy(holder model.Holder) []model.Need { return []model.Need{{Holders: []model.Holder{holder}}} }

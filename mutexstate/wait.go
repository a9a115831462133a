// Package mutexstate tells what each thread waits for and who holds it. It is the only
// package that knows what the bytes of a lock mean. Each kind of wait has one file with
// one decoder, listed in decoder.go; docs/waits.md has the table.
package mutexstate

import (
	"reflect"

	"lockspy/report"
)

// Wait is what a thread is blocked on. Threads that wait alike share one.
type Wait struct {
	*Resource
	// Timed is set if the wait ends by itself.
	Timed bool
	// Woken is set if it has ended already, and the thread has not yet been allowed to notice.
	Woken bool
	Mode  string // "read" or "write", where that matters
	// Guessed is set if the resource itself is inferred.
	Guessed bool
	// HeldBack is set for a reader that waits only because the lock prefers a waiting
	// writer. Behind is the TID of one that will not give up, or 0 if there is none.
	HeldBack bool
	Behind   int
}

// Resource is something that threads wait for.
type Resource struct {
	Key  Key
	Kind report.Kind
	// Name is empty for an object that is named by the variable at Address.
	Name          string
	Address, Size uint64
	Detail        string
	// Needs must all be met for a wait to end. Without any, nothing is known against it.
	Needs []Need

	// Ownerless is set for a lock that records no holder. Decoder.Waits infers one.
	Ownerless bool
	// Lax is set for a lock that lets any thread release it, as a plain mutex does.
	Lax bool
	// Restless is set if its waiters keep running, so that only an unchanged holder
	// and an unchanged Epoch can show that they get nowhere.
	Restless bool
	Epoch    uint64
	// Partial is set if a Decoder with more Effort could say more.
	Partial bool
	// WantsRegisters is set if it might be identified with all of the waiter's registers.
	WantsRegisters bool
	// Doubt says why a hang that rests on this resource is only likely.
	Doubt string
	// Cause and Cure explain a wait that cannot end, where its kind alone does not.
	Cause, Cure string
}

// Key identifies a resource, the same in every process that shares it.
type Key struct {
	Kind    report.Kind
	PID     int // 0 if shared
	Address uint64
	Object  string
}

// Need is met by any one of those who could end a wait. If there is nobody, it never is.
type Need struct {
	Holders []Holder
	// Anyone is set if any thread of the waiter's process could end the wait.
	Anyone bool
	// Open is set if something that cannot be seen could: a signal, or an unreadable process.
	Open bool
}

// Holder is a thread or process that can end a wait.
type Holder struct {
	PID int
	TID int // 0 stands for any thread of the process
	// Vague is set if it could end the wait but is not to blame for it.
	Vague    bool
	Inferred bool
	Gone     bool
	Name     string // for one that will not be in the report
	Source   string // where the evidence lies
}

// IsEndless reports whether there is a wait, and one that only others can end.
func (w *Wait) IsEndless() bool { return w != nil && !w.Timed && !w.Woken }

// Same reports whether two looks saw the same wait with the same recorded holders.
func (w *Wait) Same(other *Wait) bool {
	if w == nil || other == nil {
		return w == other
	}
	return w.Key == other.Key && w.IsEndless() == other.IsEndless() && w.Epoch == other.Epoch && w.Ownerless == other.Ownerless &&
		(w.Ownerless || reflect.DeepEqual(w.Needs, other.Needs))
}

func heldBy(holder Holder) []Need { return []Need{{Holders: []Holder{holder}}} }

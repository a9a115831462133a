package static

import (
	"slices"
	"strings"

	"lockspy/disasm"
)

// object is a lock, a condition variable, a semaphore or a thread's ID: one global, or all those in one field of a type.
type object struct {
	// parts are the global that it lies in, if it does, and the fields that lead to it. An
	// object whose parts end in all of another's is one of those that the other stands for.
	parts []string
	text  string // without the name of a global, which is looked up only if it is needed
	// address is set for a global, pointer for what a global points to, and behindPointer if it is only known by the variable or the field that points to it.
	address, pointer uint64
	behindPointer    bool
	kind             string // the name of its type, if that is known
	sort             disasm.Sort
	// same is the most particular object that it must be.
	same *object
}

// mayBe reports whether two names could be of one object.
func (o *object) mayBe(other *object) bool {
	n := min(len(o.parts), len(other.parts))
	return slices.Equal(o.parts[len(o.parts)-n:], other.parts[len(other.parts)-n:])
}

// mayPointTo reports whether an object is only known by a field that points to it, and may be another that has its type.
func (o *object) mayPointTo(other *object) bool {
	return o.behindPointer && o.pointer == 0 && !other.behindPointer && o.kind == other.kind && o.owner() == other.owner()
}

// owner returns the outermost type that an object is known to lie in.
func (o *object) owner() string { return o.parts[0][:max(strings.LastIndex(o.parts[0], "::"), 0)] }

func (o *object) field() string { return o.parts[len(o.parts)-1] }

// moreSpecific returns the more particular of the names that a caller and its callee have for an object.
func moreSpecific(outer, inner *object) *object {
	if inner == nil || outer != nil && (outer.address != 0 || inner.address == 0 && len(outer.parts) >= len(inner.parts) && outer.mayBe(inner)) {
		return outer
	}
	return inner
}

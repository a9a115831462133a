package trace

import (
	"bytes"
	"encoding/binary"
)

// The kinds of a search for data races. The numbers are those of run/recorder/c/races/report.h.
const (
	Translate    Kind = 96 + iota // a process waits for a copy of the module whose ID is in Value; Kept is 1 for lockspy's own
	Unordered                     // Object is an address, and the payload a Pair
	Unchecked                     // Value is a Gap, and the payload the name of the process
	Untranslated                  // lockspy adds it: Value is the ID of a module that has no copy, and the payload why
	RaceSearch                    // lockspy adds it at the start: Value is 1 if the search samples
)

// Gap is why a process leaves accesses unchecked.
type Gap uint64

// The gaps.
const (
	Generated     Gap = iota + 1 // it has run code that is in no file
	Synchronising                // it has paused the checks, for code without a copy that might order threads
	UnseenThread                 // such code has started a thread
	Confined                     // by a seccomp filter
	UsesGS
	OutOfResources
	Rewritten // it has changed the code of a file
	NoCopy    // it could not map one
)

// Location is an offset in a module, or an address if Module is 0.
type Location struct{ Module, Offset uint64 }

// Text16 is the name of a thread or a process.
type Text16 [16]byte

func (t Text16) String() string {
	name, _, _ := bytes.Cut(t[:], []byte{0})
	return string(name)
}

// The manners that follow those of x86.Manner.
const (
	InLibrary = 5 + iota // a function of the C library makes the access
	Freeing
)

// Side is one access of a Pair.
type Side struct {
	// After is one more than the address of the instruction, or the return address of a call. It replaces the first frame of Stack.
	After      Location
	Stack, TID uint64
	Thread     Text16
	Manner     uint64
	Flags      uint64
	// Locks are those that the thread held. An Offset of 0 is none, and of 1 one that was not remembered.
	Locks [3]Location
}

// Writes reports whether the access is a write.
func (s *Side) Writes() bool { return s.Flags&0x100 != 0 }

// IsMerged reports whether another instruction of the thread, which touched the same 8 bytes, may have made the access.
func (s *Side) IsMerged() bool { return s.Flags&0x200 != 0 }

// The regions of a Pair.
const (
	InModule = iota + 1
	InHeap
	InStack
	InThreadLocals
	InDescriptors // the Offset of Object is one
)

// Pair is two accesses that nothing has ordered, at least one of them a write.
type Pair struct {
	PID     uint64
	Process Text16
	// InLock is 1 if the address has been the object of an exchange.
	InLock, Region uint64
	// Object is the address. In the heap, Module is the size of the block and Offset is in that.
	Object Location
	// Sides has the earlier first. Owner is a block's allocation, or names the thread of a stack.
	Sides [2]Side
	Owner Side
	// Constant is what the word at the address points at, if that is a constant of a module.
	Constant Location
}

// Pair reads the payload of an Unordered event.
func (e *Event) Pair() (pair Pair, ok bool) {
	_, err := binary.Decode(e.Payload, le, &pair)
	return pair, err == nil
}

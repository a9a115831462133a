package races

import (
	"slices"

	"lockspy/disasm/x86"
	"lockspy/run/trace"
)

// Nature is what the code, the debug info and the source say of an instruction.
type Nature uint8

// The natures.
const (
	Unknown Nature = iota
	Ordinary
	Atomic // it is an atomic operation, or polls in a loop that does nothing else
	// Speculative is a load whose value can go unused, so that the compiler may have made it where the source does not.
	Speculative
)

// Verdict is what an unordered pair of accesses is.
type Verdict uint8

// The verdicts.
const (
	Race Verdict = iota
	Synchronisation
	Undecided
)

// IsLocked reports whether an access is a locked instruction.
func IsLocked(s *trace.Side) bool { return has(s, x86.Locked) || has(s, x86.Exchange) }

func has(s *trace.Side, manner x86.Manner) bool { return s.Manner == uint64(manner) && !s.IsMerged() }

// Judge decides on a pair. On x86-64 an atomic load or store is a plain mov, so where
// both sides could be such, it takes the source of one to show that they are not.
func Judge(pair *trace.Pair, natureOf func(*trace.Side) Nature) Verdict {
	sides := []*trace.Side{&pair.Sides[0], &pair.Sides[1]}
	isWord := func(s *trace.Side) bool {
		return s.IsMerged() || has(s, x86.Move) || has(s, x86.Arithmetic) || IsLocked(s)
	}
	some := func(nature Nature) bool {
		return slices.ContainsFunc(sides, func(s *trace.Side) bool { return !IsLocked(s) && !s.IsMerged() && natureOf(s) == nature })
	}
	// LLVM folds an atomic load and store into one instruction, but that is right only for a single writer.
	clashes := func(a, b *trace.Side) bool {
		return has(a, x86.Arithmetic) && (has(b, x86.Arithmetic) || has(b, x86.Move) && b.Writes())
	}
	isSpeculative := func(s *trace.Side) bool {
		return !s.Writes() && s.Manner < trace.InLibrary && natureOf(s) == Speculative
	}
	areWords := isWord(sides[0]) && isWord(sides[1])
	switch {
	case areWords && (pair.InLock != 0 || some(Atomic)):
		return Synchronisation
	case slices.ContainsFunc(sides, isSpeculative):
		return Undecided
	case !areWords || some(Ordinary) || clashes(sides[0], sides[1]) || clashes(sides[1], sides[0]):
		return Race
	default:
		return Undecided
	}
}

package model

import (
	"fmt"
	"slices"

	"lockspy/internal/list"
)

// Conflict is the two accesses of a data race, the earlier one first, and the memory that they share.
type Conflict struct {
	Region  Region  `json:"region"`
	Address Address `json:"address"`
	// Variable is a global's path, or else its file and offset.
	Variable string `json:"variable,omitempty"`
	// Size, Offset and AllocatedAt, which indexes Stacks, are those of a block of the heap.
	Size        uint64 `json:"size,omitempty"`
	Offset      uint64 `json:"offset,omitempty"`
	AllocatedAt *int   `json:"allocated_at,omitempty"`
	// Owner is the name of the thread whose stack or thread-locals it is in.
	Owner    string    `json:"owner,omitempty"`
	Accesses [2]Access `json:"accesses"`
}

// Region is where memory lies.
type Region string

// The regions.
const (
	InGlobals      Region = "global"
	InHeap         Region = "heap"
	InStack        Region = "stack"
	InThreadLocals Region = "thread-local"
	InDescriptors  Region = "descriptor" // its number is the Offset
	Elsewhere      Region = "other"
)

// Access is one side of a Conflict.
type Access struct {
	Host   string `json:"host,omitempty"`
	TID    int    `json:"tid"`
	Action string `json:"action"` // "reads", "writes" or "frees"; of a descriptor, "uses" or "closes"
	Atomic bool   `json:"atomic,omitempty"`
	Stack  int    `json:"stack"`
	// Nearby is set if Stack may be that of the thread's access to a neighbouring byte.
	Nearby bool `json:"nearby,omitempty"`
	// Locks are the names of the locks that the thread held, up to three, the innermost first.
	Locks []string `json:"locks,omitempty"`
}

// ID identifies the thread.
func (a *Access) ID() ID { return ID{Host: a.Host, TID: a.TID} }

// Object names the memory.
func (c *Conflict) Object() string {
	switch c.Region {
	case InGlobals:
		return c.Variable
	case InHeap:
		return fmt.Sprintf("byte %d of a heap block of %d", c.Offset, c.Size)
	case InStack:
		return "a variable on the stack of " + c.Owner
	case InThreadLocals:
		return "a thread-local of " + c.Owner
	case InDescriptors:
		return fmt.Sprintf("descriptor %d", c.Offset)
	default:
		return "the memory at " + c.Address.String()
	}
}

// stableName is the same from one build and run to the next.
func (c *Conflict) stableName() string {
	if c.Region == InGlobals {
		return (&Resource{Name: c.Variable}).stableName()
	}
	return string(c.Region)
}

// sameRaceIn returns the finding of another report that has a race's variable or allocation, and one of its
// functions or better both. Of three functions that race on one variable, runs differ in the two that they meet first.
func (x *Index) sameRaceIn(other *Index, f *Finding) (twin *Finding) {
	if f.Conflict == nil {
		return nil
	}
	functionsOf := func(x *Index, f *Finding) []string {
		return list.Map(x.SitesOf(f), func(s Site) string { return s.Frame.stableName() })
	}
	objectOf := func(x *Index, c *Conflict) string {
		if c.AllocatedAt != nil {
			return "from " + x.Stack(*c.AllocatedAt).OwnSite().stableName()
		}
		return c.stableName()
	}
	own := functionsOf(x, f)
	for i := range other.Findings {
		switch old := &other.Findings[i]; {
		case old.Conflict == nil:
		case other.Signature(old) == x.Signature(f):
			return old
		case objectOf(other, old.Conflict) == objectOf(x, f.Conflict) && slices.ContainsFunc(functionsOf(other, old), func(name string) bool { return slices.Contains(own, name) }):
			twin = old
		}
	}
	return twin
}

// IsFromRecording reports whether a finding of this kind was worked out afterwards, so that its threads are not in it now.
func (v Verdict) IsFromRecording() bool { return v == Potential || v == Race }

// What a search for data races has left out.
const (
	RacesChecked       NoteKind = "races-checked"
	RacesSampled       NoteKind = "races-sampled"
	UndecidedPairs     NoteKind = "undecided-pairs"
	UncheckedFile      NoteKind = "unchecked-file"
	UncheckedGenerated NoteKind = "unchecked-generated-code"
	ChecksPaused       NoteKind = "checks-paused"
	ChecksEnded        NoteKind = "checks-ended"
)

// TellsOfRaceSearch reports whether the note says that data races were looked for.
func (n Note) TellsOfRaceSearch() bool { return n.Kind == RacesChecked || n.Kind == RacesSampled }

func (n Note) raceSentence() string {
	switch n.Kind {
	case RacesChecked:
		return "Memory accesses were checked for data races, in the code that ran."
	case RacesSampled:
		return "Memory accesses were checked for data races only part of the time, so rare ones may have been missed."
	case UndecidedPairs:
		return fmt.Sprintf("%s of unordered accesses in %s could not be told from atomic operations, or from loads that the compiler has added; to decide, build with -g -O0 and keep the source in place.", Count(n.Number, "pair"), n.Subject)
	case UncheckedFile:
		return fmt.Sprintf("%s ran unchecked for data races: %s.", n.Subject, n.Cause)
	case UncheckedGenerated:
		return fmt.Sprintf("Code that %s generated while it ran was not checked for data races.", n.Subject)
	case ChecksPaused:
		return fmt.Sprintf("No thread of %s was checked for data races while one was in unchecked code that might synchronise.", n.Subject)
	case ChecksEnded:
		return fmt.Sprintf("The checks for data races ended early in %s: %s.", n.Subject, n.Cause)
	default:
		return ""
	}
}

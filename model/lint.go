package model

import "fmt"

// Lint is set in a report on files that were read and not run. Its processes are those files, numbered
// from 1, and its tasks are call paths, which stand in for the threads that would take them.
type Lint struct {
	// Calls counts the calls that ask for a lock and were checked.
	Calls int `json:"calls"`
	// Orders is the whole lock-order graph, if that was asked for. They name no actor.
	Orders []Order `json:"orders,omitempty"`
}

// Flaw is a kind of finding in code that was not run.
type Flaw string

// The flaws.
const (
	LockOrder      Flaw = "lock-order"
	DoubleLock     Flaw = "double-lock"
	LeakedLock     Flaw = "leaked-lock"
	JoinUnderLock  Flaw = "join-under-lock"
	WaitUnderLock  Flaw = "wait-under-lock"
	NeverSignalled Flaw = "never-signalled"
)

// What was not checked in a file, which is the Subject.
const (
	FileNotChecked   NoteKind = "file-not-checked"
	NoLockCalls      NoteKind = "no-lock-calls"
	GlobalsOnly      NoteKind = "globals-only"
	UnknownLocks     NoteKind = "unknown-locks"
	UnreadFunctions  NoteKind = "unread-functions"
	MissingLibraries NoteKind = "missing-libraries"
)

func (n Note) lintSentence() string {
	switch n.Kind {
	case FileNotChecked:
		return fmt.Sprintf("%s was not checked: %s.", n.Subject, n.Cause)
	case NoLockCalls:
		return n.Subject + " calls no lock function that is known by name, so nothing in it was checked. A static binary needs its symbols."
	case GlobalsOnly:
		return n.Subject + " has no debug info, so only its global locks were checked; build it with -g, or give --debug-dir."
	case UnknownLocks:
		return fmt.Sprintf("In %s, %d of %s for a lock could not be tied to one, and went unchecked.", n.Subject, n.Number, Count(n.Total, "call"))
	case UnreadFunctions:
		return fmt.Sprintf("In %s, %d of %s with locks could not be followed in full.", n.Subject, n.Number, Count(n.Total, "function"))
	case MissingLibraries:
		return fmt.Sprintf("Calls from %s were not followed into libraries that were not found (%s); give those as files too.", n.Subject, n.Cause)
	default:
		return ""
	}
}

package model

import (
	"fmt"
	"strings"

	"lockspy/internal/list"
)

// Note is a fact beside the findings: what could not be read, is not understood or met a limit,
// or why a finding is only likely. Its kind says what its other fields mean. The zero Note is none.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Host and PID are the process that it belongs with. It leaves a report when that process does.
	Host    string `json:"host,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Subject string `json:"subject,omitempty"`
	Cause   string `json:"cause,omitempty"`
	Number  int    `json:"number,omitempty"`
	Total   int    `json:"total,omitempty"`
}

// IsSet reports whether there is a note.
func (n Note) IsSet() bool { return n.Kind != "" }

// NoteKind is a kind of Note. wording.go has the sentences of those in this file.
// The kinds for explorations, races and lint stand beside their sentences, in files of their own.
type NoteKind string

// Verbatim is a note that was saved only as its sentence, which is its Cause.
const Verbatim NoteKind = "verbatim"

// What a look could not read, or cannot see.
const (
	NoTimeForStacks      NoteKind = "no-time-for-stacks"
	NoTimeForThreads     NoteKind = "no-time-for-threads"
	NoTimeForNames       NoteKind = "no-time-for-names"
	UnreadableProcess    NoteKind = "unreadable-process"
	LeftOut              NoteKind = "left-out"
	MemoryLocked         NoteKind = "memory-locked"
	NotStopped           NoteKind = "not-stopped"
	Traced               NoteKind = "traced"
	IdlesOnHung          NoteKind = "idles-on-hung"
	BlockedDescendant    NoteKind = "blocked-descendant"
	CoreTruncated        NoteKind = "core-truncated"
	CoreLacksFiles       NoteKind = "core-lacks-files"
	CoreLacksThreads     NoteKind = "core-lacks-threads"
	CoreLacksStacks      NoteKind = "core-lacks-stacks"
	CoreLacksPeers       NoteKind = "core-lacks-peers"
	UnseenGoroutines     NoteKind = "unseen-goroutines"
	UnseenJava           NoteKind = "unseen-java"
	UnknownJVM           NoteKind = "unknown-jvm"
	UnreadableJavaHeap   NoteKind = "unreadable-java-heap"
	UnseenPython         NoteKind = "unseen-python" // only in saved reports
	UnknownPython        NoteKind = "unknown-python"
	UnseenGreenlets      NoteKind = "unseen-greenlets"
	UnseenPythonTasks    NoteKind = "unseen-python-tasks"
	UnseenTokio          NoteKind = "unseen-tokio"
	UnseenVirtualThreads NoteKind = "unseen-virtual-threads"
	UnseenLock           NoteKind = "unseen-lock"
	UndecodableWait      NoteKind = "undecodable-wait"
	UnreadableModule     NoteKind = "unreadable-module"
	NotInDebugDir        NoteKind = "not-in-debug-dir"
	NotDownloaded        NoteKind = "not-downloaded"
	WithinGrace          NoteKind = "within-grace"
)

// What became of a command that was run, and of its recording.
const (
	CommandTimedOut     NoteKind = "command-timed-out"
	CommandEnded        NoteKind = "command-ended"
	HungProcessesEnded  NoteKind = "hung-processes-ended"
	InSeveralBinaries   NoteKind = "in-several-binaries"
	CommandLeftChildren NoteKind = "command-left-children"
	CommandUnreadable   NoteKind = "command-unreadable"
	Unrecorded          NoteKind = "unrecorded"
	NothingRecorded     NoteKind = "nothing-recorded"
	RecordedThreads     NoteKind = "recorded-threads"
	RecordingIncomplete NoteKind = "recording-incomplete"
	TraceCutShort       NoteKind = "trace-cut-short"
	SearchCutShort      NoteKind = "search-cut-short"
	ComparedToBaseline  NoteKind = "compared-to-baseline"
)

// What became of asking other hosts.
const (
	HostUnanswered NoteKind = "host-unanswered"
	HostTimedOut   NoteKind = "host-timed-out"
	HostIsAlias    NoteKind = "host-is-alias"
	UnlistedPeer   NoteKind = "unlisted-peer"
	NoSockets      NoteKind = "no-sockets"
)

// Why a finding is only likely, or a cycle is no finding.
const (
	SeparateLooks      NoteKind = "separate-looks"
	InferredLock       NoteKind = "inferred-lock"
	UnknownLock        NoteKind = "unknown-lock"
	InferredHolder     NoteKind = "inferred-holder"
	HolderBeforeFork   NoteKind = "holder-before-fork"
	HolderByRecording  NoteKind = "holder-by-recording"
	UnknownHolder      NoteKind = "unknown-holder"
	LocksMigrate       NoteKind = "locks-migrate"
	AnyoneMayUnlock    NoteKind = "anyone-may-unlock"
	MayBeIdle          NoteKind = "may-be-idle"
	MayBeSupervising   NoteKind = "may-be-supervising"
	MayBeCancelled     NoteKind = "may-be-cancelled"
	MayBeInterrupted   NoteKind = "may-be-interrupted"
	MayGetCarrier      NoteKind = "may-get-carrier"
	MayBeSignalled     NoteKind = "may-be-signalled"
	MayHaveAlarm       NoteKind = "may-have-alarm"
	AwaitsCancellation NoteKind = "awaits-cancellation"
	CatchesAlarm       NoteKind = "catches-alarm"
	BehindTimedWriter  NoteKind = "behind-timed-writer"
	MayHaveTimeout     NoteKind = "may-have-timeout"
	MayBeOpened        NoteKind = "may-be-opened"
	HasTimer           NoteKind = "has-timer"
	HasPendingIO       NoteKind = "has-pending-io"
	MayBeWoken         NoteKind = "may-be-woken"
	KeepsWaking        NoteKind = "keeps-waking"
	UnreadablePeer     NoteKind = "unreadable-peer"
	PeersChurn         NoteKind = "peers-churn"
	EndInFlight        NoteKind = "end-in-flight"
	EndMaybeInFlight   NoteKind = "end-maybe-in-flight"
	RegisteredFiles    NoteKind = "registered-files"
	PrivateDescriptors NoteKind = "private-descriptors"
	OtherNamespace     NoteKind = "other-namespace"
	UnrecordedOrder    NoteKind = "unrecorded-order"
	NotSteered         NoteKind = "not-steered"
)

// String returns the note as a sentence.
func (n Note) String() string {
	sentence, isClause := n.wording()
	if isClause {
		sentence = strings.ToUpper(sentence[:1]) + sentence[1:] + "."
	}
	return sentence
}

// Unanswered returns the hosts that were asked and gave no observation.
func (o *Observation) Unanswered() []string {
	return list.Map(list.Filter(o.Notes, func(n Note) bool { return n.Kind == HostUnanswered }), func(n Note) string { return n.Host })
}

// Sentences returns the notes for people. Among several processes, each says which it is about.
func (o *Observation) Sentences() []string {
	return list.Distinct(list.Map(o.Notes, func(n Note) string {
		if _, isClause := n.wording(); isClause && n.PID != 0 && len(o.Processes) > 1 {
			return fmt.Sprintf("Process %v: %v", ProcessID{n.Host, n.PID}, n)
		}
		if n.Host != "" && (n.Kind == UnreadableProcess || n.Kind == IdlesOnHung || n.Kind == NoTimeForStacks || n.Kind == NoTimeForNames) {
			return fmt.Sprintf("On %s: %v", n.Host, n)
		}
		return n.String()
	}))
}

package model

import (
	"fmt"
	"slices"
)

// Kind is a kind of resource. It does not depend on the runtime.
type Kind string

// The kinds of resource.
const (
	Mutex     Kind = "mutex"
	RWLock    Kind = "rwlock"
	Condvar   Kind = "condvar"
	Semaphore Kind = "semaphore"
	Barrier   Kind = "barrier"
	Once      Kind = "once"
	Join      Kind = "join"
	Stdio     Kind = "stdio"
	Spinlock  Kind = "spinlock"
	Futex     Kind = "futex"
	FileLock  Kind = "file-lock"
	Pipe      Kind = "pipe"
	Socket    Kind = "socket"
	Child     Kind = "child"
	GIL       Kind = "gil"
	Monitor   Kind = "monitor"
	Channel   Kind = "channel"
	WaitGroup Kind = "wait-group"
	Future    Kind = "future"
	Memory    Kind = "memory" // which threads race on
)

// IsLock reports whether to wait for this kind is contention. The other kinds are idle waits.
func (k Kind) IsLock() bool {
	switch k {
	case Mutex, RWLock, Once, Stdio, Spinlock, FileLock, GIL, Monitor:
		return true
	default:
		return false
	}
}

// IsStream reports whether this kind carries bytes between processes.
func (k Kind) IsStream() bool { return k == Pipe || k == Socket }

// Resource is something that actors wait for.
type Resource struct {
	ID   string `json:"id"` // unique in one observation
	Kind Kind   `json:"kind"`
	// Name is a variable's path, a file's path, or a description such as "heap mutex 0x55d0c2a0".
	Name string `json:"name"`
	// Detail is more on its sort or state, such as "recursive, held twice" or "3 of 4 arrived".
	Detail  string  `json:"detail,omitempty"`
	PID     int     `json:"pid,omitempty"` // the process that Address is in
	Address Address `json:"address,omitempty"`
	// Holders sums Needs up in terms of actors: a lock's holders, the thread that is joined, the
	// child, the threads at a pipe's other end. Any is set if one of several suffices, or only one
	// of them really holds it. Judging sets both.
	Holders []Holder `json:"holders"`
	Any     bool     `json:"any,omitempty"`

	Key Key `json:"key,omitzero"`
	// Place is set if it lies in an ELF object that had no name for it, which a debug file may yet give.
	Place Place `json:"place,omitzero"`
	// Needs must all be met for a wait to end. Without any, nothing is known against it.
	Needs []Need `json:"needs,omitempty"`
	// Partial is set if the look did not search for all who could meet them.
	Partial bool `json:"partial,omitempty"`
	// Lax is set for a lock that lets any thread release it, as a plain mutex does.
	Lax bool `json:"lax,omitempty"`
	// Restless is set if its waiters keep running, so that only an unchanged holder and
	// an unchanged count of HandOvers can show that they get nowhere.
	Restless  bool   `json:"restless,omitempty"`
	HandOvers uint64 `json:"hand_overs,omitempty"`
	// Held is for how long several looks have seen a lock keep a waiter and its holders.
	Held Age `json:"held,omitempty"`
	// Motion is set on a connection to another host, once a second look has been compared with the first.
	Motion Motion `json:"motion,omitempty"`
	// Doubt says what could not be read about it: why a need is open, or why a hang on it is only likely.
	Doubt Note `json:"doubt,omitzero"`
	// Fault explains a wait that cannot end, where its kind alone does not.
	Fault Fault `json:"fault,omitempty"`
}

// Process identifies the process that the resource was seen in.
func (r *Resource) Process() ProcessID { return ProcessID{r.Key.Host, r.PID} }

// IsRemote reports whether a wait for it is up to whoever has the far end of a TCP connection.
func (r *Resource) IsRemote() bool {
	return slices.ContainsFunc(r.Needs, func(n Need) bool { return n.Remote })
}

// Agrees reports whether two readings found the same resource with the same needs. Those of
// two processes can differ: one may have a signal handler that could end the wait, say.
func (r *Resource) Agrees(other *Resource) bool {
	sameHolder := func(a, b Holder) bool { a.Source, a.TakenAt = b.Source, b.TakenAt; return a == b }
	return r.Key == other.Key && r.Partial == other.Partial && slices.EqualFunc(r.Needs, other.Needs, func(a, b Need) bool {
		return a.Anyone == b.Anyone && a.Open == b.Open && a.Signal == b.Signal && a.Remote == b.Remote && slices.EqualFunc(a.Holders, b.Holders, sameHolder)
	})
}

// Key identifies a resource from one look to the next, and in every process that shares it.
type Key struct {
	Host string `json:"host,omitempty"`
	Kind Kind   `json:"kind"`
	PID  int    `json:"pid,omitempty"` // 0 if it is shared
	// Address is in the process, or else an offset in the file. A child's is its PID.
	Address Address `json:"address,omitempty"`
	// End is the last byte of a file lock.
	End    Address `json:"end,omitempty"`
	Device uint64  `json:"device,omitempty"`
	Inode  uint64  `json:"inode,omitempty"`
	// Variant tells apart the ways to want one file, pipe or socket.
	Variant string `json:"variant,omitempty"`
	Ends
}

// Place is an address in an ELF object.
type Place struct {
	BuildID string  `json:"build_id"`
	Offset  Address `json:"offset"`
}

// Need is met by any one of those who could end a wait. If there is nobody, it never is.
type Need struct {
	Holders []Holder `json:"holders,omitempty"`
	// Anyone is set if any actor of the resource's process could meet it.
	Anyone bool `json:"anyone,omitempty"`
	// Open is set if something that cannot be seen could, such as an unreadable process.
	Open bool `json:"open,omitempty"`
	// Signal is set if a signal handler of the resource's process could.
	Signal bool `json:"signal,omitempty"`
	// Remote is set if it is up to whoever has the other end of the TCP connection in the resource's Key.
	Remote bool `json:"remote,omitempty"`
}

// Holder is an actor or a process that can end a wait. The observation may lack it: it is
// gone, or was not read, and then counts as able to proceed.
type Holder struct {
	Host string `json:"host,omitempty"`
	PID  int    `json:"pid,omitempty"`
	// TID and Task are both zero for any actor of the process. That occurs only in a Need.
	TID      int      `json:"tid"`
	Task     string   `json:"task,omitempty"`
	Evidence Evidence `json:"evidence"`
	Gone     bool     `json:"gone"`
	// Vague is set if it could end the wait but is not to blame for it. That too occurs only in a Need.
	Vague bool `json:"vague,omitempty"`
	// Name describes a holder that the observation lacks.
	Name string `json:"name,omitempty"`
	// Source says where the evidence lies, such as "owner field at 0x4040a8 = 4124".
	Source string `json:"source,omitempty"`
	// TakenAt indexes Stacks: where the lock was taken. Only a recording knows it.
	TakenAt *int `json:"taken_at,omitempty"`
}

// HolderOf returns an actor as a holder.
func HolderOf(id ID) Holder { return Holder{Host: id.Host, TID: id.TID, Task: id.Task} }

// ID identifies the holder.
func (h *Holder) ID() ID { return ID{h.Host, h.TID, h.Task} }

// Process identifies the holder's process.
func (h *Holder) Process() ProcessID { return ProcessID{h.Host, h.PID} }

// IsProcess reports whether the holder stands for any actor of its process.
func (h *Holder) IsProcess() bool { return h.TID == 0 && h.Task == "" && !h.Gone }

// Evidence says how a holder is known.
type Evidence bool

// The kinds of evidence.
const (
	Recorded Evidence = false // by memory, the kernel or a recording
	Inferred Evidence = true
)

func (e Evidence) String() string {
	if e == Inferred {
		return "inferred"
	}
	return "recorded"
}

// MarshalText implements encoding.TextMarshaler.
func (e Evidence) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Evidence) UnmarshalText(text []byte) error {
	if *e = string(text) == Inferred.String(); string(text) != e.String() && len(text) > 0 {
		return fmt.Errorf("%q is no kind of evidence", text)
	}
	return nil
}

// Fault is a mistake that a decoder can tell from a resource alone.
type Fault string

// The faults.
const (
	HeldAcrossFork   Fault = "held-across-fork"
	HolderDied       Fault = "holder-died" // a process, with a lock in shared memory
	Overwritten      Fault = "overwritten"
	DestroyedInUse   Fault = "destroyed-in-use"
	BrokenPromise    Fault = "broken-promise"
	RefusedByKernel  Fault = "refused-by-kernel"
	OwnEndOpen       Fault = "own-end-open"
	UnderLoadersLock Fault = "under-loaders-lock"

	PoolExhausted       Fault = "pool-exhausted"
	ClassInitialisation Fault = "class-initialisation"
	CarriersPinned      Fault = "carriers-pinned"

	HeldAcrossAwait  Fault = "held-across-await"
	BlocksOwnLoop    Fault = "blocks-own-loop"
	UnderImportLock  Fault = "under-import-lock"
	WorkerDied       Fault = "worker-died"
	PermitsExhausted Fault = "permits-exhausted"
)

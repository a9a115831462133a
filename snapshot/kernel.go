package snapshot

import "lockspy/model"

// Kernel tells what lies between processes. It is safe for concurrent use.
type Kernel interface {
	// Task describes a process or thread, if it exists.
	Task(tid int) (Task, bool)
	// Threads lists the threads of a process.
	Threads(pid int) []Task
	// Children lists the child processes of a process.
	// Of one that /proc hides, only the PID is known.
	Children(pid int) []Task
	// ChildrenOf lists the processes that one thread has forked, without a search of the system.
	ChildrenOf(pid, tid int) []int
	// ListsAllChildren is false if /proc hides processes and has no other way to name them.
	ListsAllChildren() bool
	// Descriptor describes an open file of a process, as its thread tid sees it.
	Descriptor(pid, tid, fd int) (Descriptor, bool)
	// Identify fills in the inode and size that Descriptor lacks where statx fails.
	// It may have to wait for the file system.
	Identify(d Descriptor) (Descriptor, bool)
	// Sharers finds the descriptors, in any process, that are open on d's pipe, socket or
	// file. Unless everywhere is set it may stop at the first relative of d.PID that has one.
	Sharers(d Descriptor, everywhere bool) Search[Descriptor]
	// Mappers finds the processes that map the same shared memory as m.
	Mappers(m *Mapping) Search[int]
	// SharesMemory reports whether a process's parent or a child has the same address space.
	SharesMemory(pid int) bool
	// Connection describes the unix or local TCP connection that d is one end of.
	Connection(d Descriptor) Connection
	// RemoteSockets lists the TCP connections of some processes whose other ends no process
	// in their network namespace has, and the processes whose connections cannot be listed.
	RemoteSockets(pids []int) (ends []model.SocketEnd, refused []int)
	// Interests lists what an epoll descriptor watches. It returns nil for a process with many descriptors.
	Interests(tid, fd int) []Watch
	// IsOpeningFIFO reports whether a thread that is in open waits for a FIFO's other end.
	IsOpeningFIFO(tid int) bool
	// Semaphore reads one of a set of System V semaphores, which a process knows by that ID.
	Semaphore(pid, set, number int) (Semaphore, bool)
	// SocketTimeout tells whether reads, or writes, on a socket time out.
	SocketTimeout(d Descriptor, write bool) (timed, known bool)
	// UserTimeout tells whether a TCP socket gives up on data that its peer does not take.
	UserTimeout(d Descriptor) (timed, known bool)
	// HasPendingIO reports whether a process may have io_uring requests that have not completed.
	HasPendingIO(pid int) bool
	// HasTimer reports whether a timer will end the process: an alarm that is seen to be set, or a POSIX timer if it is armed.
	HasTimer(pid, tid int) bool
	// MayGetAlarm is false if it is known that no timer will interrupt a thread with SIGALRM.
	MayGetAlarm(pid, tid int) bool
	// HidesInnerIDs reports whether a process is in another PID namespace, and the kernel does not
	// tell its IDs there, as before Linux 4.1. The numbers that it stores then name no known thread.
	HidesInnerIDs(pid int) bool
}

// Search is what a search of the system's processes found.
type Search[T any] struct {
	Found []T
	// Partial is set if not every process was looked at.
	Partial bool
	// Hidden tells how closely the processes that could not be read are related to those found.
	Hidden Relation
	// Obstacle is what hides the closest of them.
	Obstacle Obstacle
}

// Obstacle is a reason why a search may have missed a process.
type Obstacle uint8

// The obstacles.
const (
	Unreadable      Obstacle = iota // no permission, or hidepid
	Churn                           // processes came and went too fast
	InFlight                        // descriptors wait in a unix socket's queue
	MaybeInFlight                   // a message does, and the kernel does not count its descriptors
	RegisteredFiles                 // an io_uring holds files that the kernel does not name
	PrivateTables                   // kcmp is refused, and there are too many threads to read each one's descriptors
	OtherNamespace                  // it may be outside this PID namespace, or its IDs in its own are unknown
)

// Relation says how likely a process is to share what others have, which mostly passes on by fork.
type Relation uint8

// The relations, most distant first.
const (
	Nobody Relation = iota
	Unrelated
	Parent         // it may have kept what it handed down
	ChildOrSibling // it may well have inherited it
)

// Task is a process or thread, as far as its status tells.
type Task struct {
	PID, TID  int
	ParentPID int
	Name      string
	// IDs are its TIDs in each PID namespace, outermost first.
	IDs []int
	// SP is its stack pointer, or 0 if it is running or cannot be read.
	SP uint64
	// Call is the number of the system call that it is in, if it has an SP.
	Call int
}

// Watch is a descriptor in a call to poll or its like.
type Watch struct {
	FD     int
	Events uint32 // POLLIN and the rest
	// Inode, if set, is the file's. An epoll set keeps a file under a number that may have been reused.
	Inode uint64
}

// Semaphore is the state of a System V semaphore.
type Semaphore struct {
	Value int
	// LastPID is the process that changed it last, or 0 if none has done more than to set it up.
	LastPID int
}

// Descriptor is an open file of a process.
type Descriptor struct {
	PID, FD int
	TID     int // a thread that has it in its table
	// Target is the file's path, or a name such as "pipe:[4711]".
	Target         string
	Device, Inode  uint64
	Position, Size int64
	Reads, Writes  bool
	IsFIFO         bool       // a pipe with a path
	RefersTo       int        // the process, if this is a pidfd
	Locks          []FileLock // those held through this descriptor
}

// FileLock is a held or wanted lock on a range of a file.
type FileLock struct {
	Class      LockClass
	Write      bool
	Taker      int   // the PID that took it, or -1
	Start, End int64 // inclusive
}

// LockClass is a family of file locks, by its name in /proc.
type LockClass string

// The families of file locks. POSIX and OFD locks conflict with each other.
const (
	Flock LockClass = "FLOCK"
	POSIX LockClass = "POSIX"
	OFD   LockClass = "OFDLCK"
)

// Connection is what is known of a socket's other end.
type Connection struct {
	// Local is set if the other end is on this system. Peer then stands for it, for Kernel.Sharers.
	Local bool
	Peer  Descriptor
	// Ends are those of a TCP connection.
	model.Ends
	// Accepted is set if this end is the server's.
	Accepted bool
	// Refused is set if the kernel would not name a unix socket's peer.
	Refused bool
	// Name is such as "unix socket" or "TCP 127.0.0.1:80 to 127.0.0.1:40112".
	Name string
	// Incoming is set if bytes are on their way from the peer, and PeerDrained if the
	// peer has read all that reached it. The kernel will then end a wait by itself.
	Incoming, PeerDrained bool
	// Outgoing is set if bytes wait to be sent to the peer. All three are for TCP only.
	Outgoing bool
}

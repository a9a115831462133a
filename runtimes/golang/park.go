package golang

import (
	"slices"
	"strings"
)

// activity has the Doing and the Call of a runtimes.Task.
type activity struct{ doing, call string }

// park is a way in which goroutines wait. It is told by their frames, which unlike the runtime's wait reasons are alike in all versions.
type park uint8

const (
	otherwise park = iota
	forEver
	sending
	receiving
	ranging // receiving as idlers do: in a way that notices a close, or for the end of a test
	selecting
	onMutex
	onOnce
	behindWriter // on the mutex that an RWMutex's writers share
	forReaders
	forWriter
	onWaitGroup
	onCond
	onDescriptor
)

// parkOf tells a way of waiting by the innermost calls.
func parkOf(names []string) (park, activity) {
	for i, name := range names {
		caller := ""
		if rest := slices.DeleteFunc(slices.Clone(names[i+1:]), func(name string) bool { return name == "sync.(*Mutex).Lock" }); len(rest) > 0 {
			caller = rest[0]
		}
		switch {
		case name == "runtime.block":
			return forEver, activity{}
		case name == "runtime.chansend":
			return sending, activity{}
		case name == "runtime.chanrecv" && (caller == "runtime.chanrecv2" || i+2 < len(names) && strings.HasPrefix(names[i+2], "testing.")):
			return ranging, activity{}
		case name == "runtime.chanrecv":
			return receiving, activity{}
		case name == "runtime.selectgo":
			return selecting, activity{}
		case name == "sync.(*Mutex).lockSlow" && caller == "sync.(*Once).doSlow":
			return onOnce, activity{}
		case name == "sync.(*Mutex).lockSlow" && caller == "sync.(*RWMutex).Lock":
			return behindWriter, activity{}
		case name == "sync.(*Mutex).lockSlow":
			return onMutex, activity{}
		case name == "sync.(*RWMutex).Lock":
			return forReaders, activity{}
		case name == "sync.(*RWMutex).RLock":
			return forWriter, activity{}
		case name == "sync.(*WaitGroup).Wait":
			return onWaitGroup, activity{}
		case name == "sync.runtime_notifyListWait":
			return onCond, activity{"waits on a sync.Cond", "futex"}
		case name == "poll.(*FD).Accept":
			return otherwise, activity{"waits for a connection", "accept"}
		case name == "poll.(*pollDesc).waitRead" && caller != "poll.(*FD).Accept":
			return onDescriptor, activity{"waits for input", "read"}
		case name == "poll.(*pollDesc).waitWrite":
			return onDescriptor, activity{"waits to write", "write"}
		case name == "poll.runtime_Semacquire":
			return otherwise, activity{"waits for its turn at a descriptor", "futex"}
		case name == "time.Sleep":
			return otherwise, activity{"sleeps", "nanosleep"}
		case name == "os/signal.signal_recv":
			return otherwise, activity{"waits for a signal", "pause"}
		case name == "runtime.cgocall":
			return otherwise, activity{"is in a call of C", ""}
		case strings.HasPrefix(name, "syscall."), strings.HasPrefix(name, "golang.org/x/sys/unix."):
			return otherwise, activity{"is in a system call", ""}
		case !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "sync.") && !strings.HasPrefix(name, "poll."):
			return otherwise, activity{"waits in Go's runtime", "futex"}
		}
	}
	return otherwise, activity{"waits in Go's runtime", "futex"}
}

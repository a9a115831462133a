package kernel

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// mostPolled bounds the descriptors of one call. A loop with more serves many, and is not hung on one.
const mostPolled = 64

// polling is a call of the poll, select or epoll families.
type polling struct {
	// watched reads what it waits for. It returns nil if that is too much, or unreadable.
	watched        func() []snapshot.Watch
	timed, isEpoll bool
	// unblocksSignals is set if it was given a signal mask, as a loop is that waits for signals too.
	unblocksSignals bool
}

func pollingOf(w *mutexstate.Waiter) (call polling, ok bool) {
	args := w.Thread.Call.Args
	isLimit := func(milliseconds uint64) bool { return int32(milliseconds) >= 0 }
	pollFDs := func() []snapshot.Watch { return readPollFDs(w, args[0], int(uint32(args[1]))) }
	fdSets := func() []snapshot.Watch { return readFDSets(w, int(uint32(args[0])), args[1], args[2], args[3]) }
	interests := func() []snapshot.Watch { return w.Kernel.Interests(w.Thread.TID, int(int32(args[0]))) }
	switch w.Thread.Call.Name {
	case "poll":
		return polling{watched: pollFDs, timed: isLimit(args[2])}, true
	case "restart_syscall": // a poll goes on under this name after a stop, and so do sleeps and timed futex waits
		isPoll := strings.Contains(w.Thread.Wchan, "poll") || w.Thread.Wchan == "" && w.LibcCalls("poll")
		return polling{watched: pollFDs, timed: isLimit(args[2])}, isPoll
	case "ppoll":
		return polling{watched: pollFDs, timed: args[2] != 0, unblocksSignals: args[3] != 0}, true
	case "select":
		return polling{watched: fdSets, timed: args[4] != 0}, true
	case "pselect6":
		return polling{watched: fdSets, timed: args[4] != 0, unblocksSignals: args[5] != 0 && w.Target.Pointer(args[5]) != 0}, true
	case "epoll_wait":
		return polling{watched: interests, timed: isLimit(args[3]), isEpoll: true}, true
	case "epoll_pwait":
		return polling{watched: interests, timed: isLimit(args[3]), isEpoll: true, unblocksSignals: args[4] != 0}, true
	case "epoll_pwait2":
		return polling{watched: interests, timed: args[3] != 0, isEpoll: true, unblocksSignals: args[4] != 0}, true
	default:
		return call, false
	}
}

func readPollFDs(w *mutexstate.Waiter, addr uint64, count int) (watched []snapshot.Watch) {
	const size = 8 // struct pollfd: the descriptor in 32 bits, the events in 16
	if count > mostPolled {
		return nil
	}
	for entry := range slices.Chunk(w.Target.Read(addr, count*size), size) {
		if fd := int32(entry.U32(0)); fd >= 0 {
			watched = append(watched, snapshot.Watch{FD: int(fd), Events: entry.U32(4) & 0xffff})
		}
	}
	return watched
}

func readFDSets(w *mutexstate.Waiter, count int, readable, writable, exceptional uint64) (watched []snapshot.Watch) {
	const largestSet = 1 << 16
	for i, addr := range []uint64{readable, writable, exceptional} {
		if addr == 0 {
			continue
		}
		set := w.Target.Read(addr, (min(count, largestSet)+7)/8)
		if set == nil || count > largestSet {
			return nil
		}
		for fd := range count {
			if set[fd/8]>>(fd%8)&1 != 0 {
				watched = append(watched, snapshot.Watch{FD: fd, Events: [...]uint32{unix.POLLIN, unix.POLLOUT, unix.POLLPRI}[i]})
			}
		}
	}
	return watched
}

// polledEnd is a descriptor that is watched in one direction.
type polledEnd struct {
	snapshot.Descriptor
	writing bool
}

// streams returns the pipes and sockets that a call watches, and whether it watches nothing else.
func (call polling) streams(w *mutexstate.Waiter) (ends []polledEnd, only bool) {
	watched := call.watched()
	if len(watched) > mostPolled {
		return nil, false
	}
	only = true
	for _, watch := range watched {
		file, ok := w.Kernel.Descriptor(w.Target.PID, w.Thread.TID, watch.FD)
		if !ok || kindOf(file) == "" || watch.Inode != 0 && watch.Inode != file.Inode {
			only = false
			continue
		}
		// A hang-up is always reported, and that is up to the same peer.
		writing := watch.Events&unix.POLLOUT != 0 && file.Writes || !file.Reads
		if writing {
			ends = append(ends, polledEnd{file, true})
		}
		if !writing || watch.Events&unix.POLLIN != 0 && file.Reads {
			ends = append(ends, polledEnd{file, false})
		}
	}
	return ends, only
}

// Poll recognises poll, select and epoll without a timeout, on pipes and connected sockets alone. Any one of
// them can end the wait. With a timer, a listener or any other file among them it is an event loop, and has no wait.
func Poll(w *mutexstate.Waiter) *mutexstate.Wait {
	call, ok := pollingOf(w)
	if !ok || call.timed || w.Thread.State != snapshot.Sleeping || call.unblocksSignals && w.Target.CatchesSignals() {
		return nil
	}
	ends, only := call.streams(w)
	if !only || len(ends) == 0 {
		return nil
	}
	// None of these calls is restarted after a handler, and another thread can add to an epoll set.
	interrupted, extended := w.Target.CatchesRoutineSignals(), call.isEpoll && len(w.Target.Threads) > 1
	name := strings.Replace(w.Thread.Call.Name, "restart_syscall", "poll", 1)
	var options []*mutexstate.Wait
	for _, end := range ends {
		option := streamWait(w, end.Descriptor, end.writing)
		if len(option.Needs) == 0 {
			return nil
		}
		option.Key.Variant += " in " + name
		option.Detail += ", in " + name
		need := &option.Needs[0]
		need.Signal, need.Anyone = need.Signal || interrupted, need.Anyone || extended
		options = append(options, option)
	}
	// A wait is told by its first resource, and an own pipe mostly serves to wake the loop.
	isOwn := func(option *mutexstate.Wait) bool {
		return option.Fault == model.OwnEndOpen && len(option.Needs[0].Holders) == 0
	}
	foreign := slices.DeleteFunc(slices.Clone(options), isOwn)
	if len(foreign) == 0 && call.isEpoll {
		return nil
	}
	options = append(foreign, list.Filter(options, isOwn)...)
	wait := options[0]
	wait.Idle = wait.Idle || call.isEpoll && wait.Mode == model.Reading || len(foreign) == 0
	for _, option := range options[1:] {
		wait.Or, wait.Timed, wait.Alarm = append(wait.Or, option.Resource), wait.Timed || option.Timed, wait.Alarm && option.Alarm
	}
	return wait
}

// Polled names the few pipes and connections that a thread without a wait is polling, or returns "".
func Polled(w *mutexstate.Waiter) string {
	const mostNamed = 2
	call, ok := pollingOf(w)
	if !ok {
		return ""
	}
	ends, _ := call.streams(w)
	var names []string
	for _, end := range ends {
		if kindOf(end.Descriptor) == model.Pipe && (end.IsFIFO || len(ends) == 1) {
			names = append(names, end.Target)
		} else if kindOf(end.Descriptor) == model.Socket {
			if c := w.Kernel.Connection(end.Descriptor); c.Remote.IsValid() && !c.Accepted {
				names = append(names, c.Name)
			}
		}
	}
	if names = list.Distinct(names); len(names) > mostNamed {
		return ""
	}
	return strings.Join(names, " or ")
}

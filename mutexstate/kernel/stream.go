package kernel

import (
	"cmp"
	"fmt"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Stream recognises a blocked read or write on a pipe, or on a socket whose peer is on this system.
func Stream(w *mutexstate.Waiter) *mutexstate.Wait {
	var writing bool
	switch w.Thread.Call.Name {
	case "write", "writev", "sendto", "sendmsg", "sendfile":
		writing = true
	case "read", "readv", "recvfrom", "recvmsg":
	default:
		return nil
	}
	file, ok := descriptor(w)
	if !ok || kindOf(file) == "" || w.Thread.State != snapshot.Sleeping {
		return nil
	}
	return streamWait(w, file, writing)
}

// kindOf returns the kind of stream that a file is, or "".
func kindOf(file snapshot.Descriptor) model.Kind {
	switch {
	case file.IsFIFO || strings.HasPrefix(file.Target, "pipe:"):
		return model.Pipe
	case strings.HasPrefix(file.Target, "socket:"):
		return model.Socket
	default:
		return ""
	}
}

func streamWait(w *mutexstate.Waiter, file snapshot.Descriptor, writing bool) *mutexstate.Wait {
	mode := mutexstate.ModeOf(writing)
	wait := mutexstate.NewWait(model.Key{Kind: kindOf(file), PID: w.Target.PID, Device: file.Device, Inode: file.Inode, Variant: string(mode)}, file.Target)
	w.AllowForAlarm(wait)
	wait.Mode, wait.Detail = mode, fmt.Sprintf("descriptor %d", file.FD)
	isOtherEnd := func(d snapshot.Descriptor) bool { return writing && d.Reads || !writing && d.Writes }
	switch {
	case wait.Kind == model.Socket:
		findPeer(w, wait, file, writing)
	case file.IsFIFO:
		findFIFOsOtherEnd(w, wait, file, isOtherEnd)
	default:
		findOtherEnd(w, wait, file, isOtherEnd)
	}
	return withWaysOut(w, wait)
}

func findPeer(w *mutexstate.Waiter, wait *mutexstate.Wait, socket snapshot.Descriptor, writing bool) {
	// Naming the peer can mean reading every connection of a busy server, so it is
	// left until the wait is known to matter.
	if w.Effort == mutexstate.Quick {
		wait.Needs, wait.Partial = []model.Need{{}}, true
		return
	}
	connection := w.Kernel.Connection(socket)
	wait.Name, wait.Key.Ends = cmp.Or(connection.Name, wait.Name), connection.Ends
	wait.Idle = connection.Accepted && !writing
	switch {
	case connection.Refused:
		withUnknownHolder(wait, "sock_diag is refused, or the socket is in another network namespace")
	case !connection.Local:
		if wait.Detail += model.OutOfSight; connection.Remote.IsValid() {
			wait.Needs = []model.Need{{Remote: true}}
			findTimeouts(w, wait, socket, nil, connection, writing)
		}
	case writing && connection.PeerDrained || !writing && connection.Incoming:
	default:
		peers := findOtherEnd(w, wait, connection.Peer, func(snapshot.Descriptor) bool { return true })
		findTimeouts(w, wait, socket, peers, connection, writing)
	}
}

// findTimeouts reads the options that end a blocked call. TCP_USER_TIMEOUT ends the connection, at
// either end, but only while that end has data that it cannot send (tcp_probe_timer). Keepalive
// never does, because the kernel answers for a peer that is hung.
func findTimeouts(w *mutexstate.Waiter, wait *mutexstate.Wait, socket snapshot.Descriptor, peers []snapshot.Descriptor, c snapshot.Connection, writing bool) {
	if w.Effort != mutexstate.Confirming {
		return
	}
	count := func(timed, known bool) {
		wait.Timed, wait.Alarm = wait.Timed || timed, wait.Alarm && !timed
		if !known {
			wait.Doubt = cmp.Or(wait.Doubt, model.Note{Kind: model.MayHaveTimeout})
		}
	}
	count(w.Kernel.SocketTimeout(socket, writing))
	if c.Outgoing {
		count(w.Kernel.UserTimeout(socket))
	}
	if c.Incoming && len(peers) > 0 {
		count(w.Kernel.UserTimeout(peers[0]))
	}
}

// findOtherEnd makes the wait depend on the processes that have the other end, and returns their descriptors.
func findOtherEnd(w *mutexstate.Waiter, wait *mutexstate.Wait, stream snapshot.Descriptor, isOtherEnd func(snapshot.Descriptor) bool) []snapshot.Descriptor {
	sharers := w.Kernel.Sharers(stream, w.Effort > mutexstate.Quick)
	need := model.Need{Open: sharers.Hidden == snapshot.ChildOrSibling}
	listed := map[int]bool{}
	for _, d := range sharers.Found {
		switch {
		case !isOtherEnd(d) || listed[d.PID]:
		case d.PID == w.Target.PID: // which any of its threads, or a signal handler, may use
			need.Anyone, need.Signal = true, w.Target.CatchesSignals()
			wait.Fault = model.OwnEndOpen
		default:
			listed[d.PID] = true
			need.Holders = append(need.Holders, model.Holder{PID: d.PID, Source: fmt.Sprintf("/proc/%d/fd/%d is the other end", d.PID, d.FD)})
		}
	}
	wait.Partial, wait.Doubt = sharers.Partial, mutexstate.SearchDoubt(sharers)
	// The call would have returned if nobody had the other end, so then it is out of sight.
	if need.Anyone || len(need.Holders) > 0 || sharers.Partial {
		wait.Needs = []model.Need{need}
	}
	return sharers.Found
}

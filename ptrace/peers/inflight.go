package peers

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// carriesDescriptors reports whether f is a unix socket with descriptors in its queue.
func (f openFile) carriesDescriptors() bool {
	if !f.isSocket() {
		return false
	}
	info, _ := procfs.Root.Text(f.path("fdinfo"))
	return strings.Contains(info, "scm_fds: ") && !strings.Contains(info, "scm_fds: 0\n")
}

// countsDescriptors reports whether fdinfo has scm_fds, which came with Linux 5.6.
func countsDescriptors() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 6
}

// inFlight tells whether what some processes share may be on its way to another through a unix socket.
// The kernel does not say which files are in a queue, so this goes by who sent them.
func (k *Kernel) inFlight(found map[int]bool) (snapshot.Relation, snapshot.Obstacle) {
	index := k.descriptors()
	if !countsDescriptors() {
		// Any message that they have sent to an outsider may hold one.
		if k.anyUnread(found, func(peer string) bool {
			return !slices.ContainsFunc(index.byName[peer], func(f openFile) bool { return found[f.pid] })
		}) {
			return snapshot.ChildOrSibling, snapshot.MaybeInFlight
		}
	}
	if len(index.carriers) == 0 {
		return snapshot.Nobody, snapshot.InFlight
	}
	senders := k.family().around(found)
	// A datagram, or a connection that waits to be accepted, has no peer to tell where it went.
	sent := k.anyUnread(senders, func(peer string) bool {
		_, isCarrier := index.carriers[peer]
		return isCarrier || peer == socketName(0)
	})
	for _, carrier := range index.carriers {
		// The sender may have closed its socket.
		if state, _ := carrier.unixState(); !sent && state.peer == 0 {
			sent = senders[carrier.pid] || senders[carrier.connectedBy()]
		}
	}
	if sent {
		return snapshot.ChildOrSibling, snapshot.InFlight
	}
	return snapshot.Nobody, snapshot.InFlight
}

// anyUnread reports whether any of some processes has sent a message that has yet to be received, to a peer that counts.
func (k *Kernel) anyUnread(pids map[int]bool, counts func(peer string) bool) bool {
	for pid := range pids {
		if slices.ContainsFunc(remember(&k.outboxes, pid, func() []string { return unreadBy(k.descriptors().sockets[pid]) }), counts) {
			return true
		}
	}
	return false
}

// unreadBy names the peers that have not received, or may not have, all that some sockets have sent.
func unreadBy(sockets []openFile) (peers []string) {
	for _, f := range sockets {
		if protocol := f.protocol(); protocol == "" || strings.HasPrefix(protocol, "UNIX") {
			if state, known := f.unixState(); state.unread || !known && protocol != "" {
				peers = append(peers, socketName(state.peer))
			}
		}
	}
	return peers
}

package peers

import (
	"maps"
	"net/netip"
	"os"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/snapshot"
)

// RemoteSockets implements snapshot.Kernel. It leaves out a socket that an unseen process may share.
func (k *Kernel) RemoteSockets(pids []int) (ends []model.SocketEnd, refused []int) {
	var nat translator
	defer nat.close()
	listed := map[*dumpedSocket]bool{}
	for _, pid := range pids {
		files := k.descriptors().sockets[pid]
		if len(files) == 0 {
			continue
		}
		dump := k.tcpDump(files[0].via)
		if dump == nil {
			refused = append(refused, pid)
			continue
		}
		for _, s := range dump.connectionsOf(files) {
			if peer := dump.byEnds[s.Reversed()]; listed[s] || peer != nil && !peer.Backlog && !s.Backlog {
				continue
			}
			end := s.SocketEnd
			if outside := nat.outside(files[0].via, s.Ends); outside != s.Ends {
				end.Translated = outside
			}
			if listed[s], end.PIDs = true, k.owners(pid, dump, s); len(end.PIDs) > 0 {
				ends = append(ends, end)
			}
		}
	}
	return ends, refused
}

// connectionsOf returns those that some descriptors are open on, or could accept.
func (d *tcpDump) connectionsOf(files []openFile) (found []*dumpedSocket) {
	for _, f := range files {
		switch s := d.byInode[f.inode()]; {
		case s == nil:
		case s.listening:
			found = append(found, list.Filter(d.backlogs[s.Local.Port()], func(queued *dumpedSocket) bool { return slices.Contains(d.acceptors(queued), s) })...)
		default:
			found = append(found, s)
		}
	}
	return found
}

// owners returns all the processes that could use a connection, or none if some may be unseen.
func (k *Kernel) owners(pid int, dump *tcpDump, s *dumpedSocket) (pids []int) {
	sockets := []*dumpedSocket{s}
	if s.Backlog {
		sockets = dump.acceptors(s)
	}
	for _, socket := range sockets {
		sharers := k.Sharers(snapshot.Descriptor{PID: pid, Target: socketName(socket.inode)}, true)
		if sharers.Hidden == snapshot.ChildOrSibling {
			return nil
		}
		pids = append(pids, list.Map(sharers.Found, func(d snapshot.Descriptor) int { return d.PID })...)
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// FarEnds returns the processes, in any network namespace, that may have the other ends of some connections.
// Where a NAT is out of sight only the client's address is the same at both ends.
func (k *Kernel) FarEnds(connections []model.Ends) (pids []int) {
	var nat translator
	defer nat.close()
	wanted, clients := map[model.Ends]bool{}, map[netip.AddrPort]bool{}
	for _, c := range connections {
		wanted[c.Reversed()], wanted[nat.outside(os.Getpid(), c).Reversed()], clients[c.Local] = true, true, true
	}
	sockets := k.descriptors().sockets
	for _, pid := range slices.Sorted(maps.Keys(sockets)) {
		if dump := k.tcpDump(sockets[pid][0].via); dump != nil && slices.ContainsFunc(dump.connectionsOf(sockets[pid]), func(s *dumpedSocket) bool {
			isServer := len(dump.listeners[s.Local.Port()]) > 0
			return wanted[s.Ends] || isServer && clients[s.Remote] && !s.Remote.Addr().IsLoopback()
		}) {
			pids = append(pids, pid)
		}
	}
	return pids
}

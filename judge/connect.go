package judge

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// connected returns the observation with each wait on a remote peer joined to the processes that have the other end.
func connected(o *model.Observation) *model.Observation {
	if len(o.Sockets) == 0 {
		return o
	}
	n, joined := newNetwork(o), *o
	joined.Resources = list.Edit(o.Resources, func(r *model.Resource) {
		c := n.connectionOf(r)
		if c.far == nil {
			return
		}
		r.Needs = list.Edit(r.Needs, func(need *model.Need) {
			if !need.Remote {
				return
			}
			need.Remote, need.Open = false, need.Open || r.Motion == model.Moving || !c.holdsUp(r.Key.Variant == string(model.Writing))
			need.Holders = list.Map(c.far.PIDs, func(pid int) model.Holder {
				h := model.Holder{Host: c.far.Host, PID: pid, Evidence: c.evidence, Source: c.describe(pid)}
				h.Vague = c.far.Backlog && h.Process() == r.Process() // any of its own threads could accept it, and none is to blame
				return h
			})
		})
	})
	return &joined
}

// network finds the two ends of connections among the sockets of an observation.
type network struct {
	// sockets are by their ends on their host, and by those outside it under no host.
	sockets map[address][]*model.SocketEnd
	// byLocal and byRemote are by one end outside the host.
	byLocal, byRemote map[netip.AddrPort][]*model.SocketEnd
}

type address struct {
	host      string
	isOutside bool
	model.Ends
}

func newNetwork(o *model.Observation) *network {
	n := &network{make(map[address][]*model.SocketEnd, 2*len(o.Sockets)), map[netip.AddrPort][]*model.SocketEnd{}, map[netip.AddrPort][]*model.SocketEnd{}}
	for i := range o.Sockets {
		s := &o.Sockets[i]
		at := address{host: s.Host, Ends: s.Ends}
		// Two looks at one machine can both have a socket that their processes share.
		if same := n.sockets[at]; len(same) > 0 && slices.Equal(same[0].PIDs, s.PIDs) {
			continue
		}
		n.sockets[at] = append(n.sockets[at], s)
		if ends := s.Outside(); !ends.Remote.Addr().IsLoopback() {
			at = address{isOutside: true, Ends: ends}
			n.sockets[at] = append(n.sockets[at], s)
			n.byLocal[ends.Local], n.byRemote[ends.Remote] = append(n.byLocal[ends.Local], s), append(n.byRemote[ends.Remote], s)
		}
	}
	return n
}

// connection is the two sockets of one. Either is nil if it was not found.
type connection struct {
	near, far *model.SocketEnd
	evidence  model.Evidence
	// ambiguous is set if more than one socket could be either end. That is no match.
	ambiguous bool
}

func (n *network) connectionOf(r *model.Resource) connection {
	near := n.sockets[address{host: r.Key.Host, Ends: r.Key.Ends}]
	if len(near) != 1 {
		return connection{ambiguous: len(near) > 1}
	}
	far, evidence := n.farEnds(near[0])
	if len(far) == 1 {
		if back, _ := n.farEnds(far[0]); len(back) == 1 {
			return connection{near: near[0], far: far[0], evidence: evidence}
		}
	}
	return connection{near: near[0], ambiguous: len(far) > 0}
}

// farEnds returns the sockets that could be the peer. Through a DNAT that is out of sight, as
// a Kubernetes Service's is from a pod, it has the client's address and the same counts of bytes.
func (n *network) farEnds(s *model.SocketEnd) ([]*model.SocketEnd, model.Evidence) {
	if exact := n.mirrors(s); len(exact) > 0 {
		return exact, model.Recorded
	}
	servers := list.Filter(n.byRemote[s.Outside().Local], func(server *model.SocketEnd) bool { return countsAgree(s, server) })
	clients := list.Filter(n.byLocal[s.Outside().Remote], func(client *model.SocketEnd) bool { return countsAgree(client, s) })
	return list.Filter(append(servers, clients...), func(far *model.SocketEnd) bool { return len(n.mirrors(far)) == 0 }), model.Inferred
}

// mirrors returns the sockets that have the same addresses, the other way round.
func (n *network) mirrors(s *model.SocketEnd) []*model.SocketEnd {
	// A NAT between two sockets of one host is undone at both, so that each has the other's ends as its outside.
	found := slices.Concat(n.sockets[address{isOutside: true, Ends: s.Outside().Reversed()}], n.sockets[address{host: s.Host, Ends: s.Outside().Reversed()}])
	if len(found) > 1 {
		found = list.Distinct(found)
	}
	return found
}

// countsAgree reports whether each end has had acknowledged just what the other has received.
func countsAgree(client, server *model.SocketEnd) bool {
	c, s := client.Traffic, server.Traffic
	return c != nil && s != nil && c.Acked == s.Received+1 && s.Acked == c.Received
}

// isQuiet reports whether neither bytes nor acknowledgements were on their way, as far as can be told.
func (c connection) isQuiet() bool {
	if c.near.Traffic == nil || c.far.Traffic == nil {
		return true
	}
	agrees := func(from, to *model.Traffic) bool { return from.Acked-to.Received <= 1 }
	return agrees(c.near.Traffic, c.far.Traffic) && agrees(c.far.Traffic, c.near.Traffic)
}

// holdsUp reports whether only the far process can end a wait. Bytes on their way, or room in its queue, would do so without it.
func (c connection) holdsUp(writing bool) bool {
	if writing {
		return c.isQuiet() && c.far.Unread > 0 && (c.far.Traffic == nil || c.far.Traffic.Full)
	}
	return c.isQuiet() && c.far.Unsent == 0 && c.near.Unread == 0
}

// describe gives the evidence that a process is at the far end, and what it has done with the connection.
func (c connection) describe(pid int) string {
	far := c.far
	facts := []string{fmt.Sprintf("process %v has the far end, %v", model.ProcessID{Host: far.Host, PID: pid}, far.Local)}
	switch {
	case c.evidence == model.Inferred:
		facts = append(facts, "matched by the client's address and the counts of bytes")
	case far.Reversed() != c.near.Ends:
		facts = append(facts, "matched through NAT")
	}
	switch {
	case far.Backlog:
		facts = append(facts, "has not accepted it")
	case far.Unread > 0:
		facts = append(facts, "has left "+model.Count(far.Unread, "byte")+" unread")
	case far.Traffic != nil && far.Traffic.Received > 0 && far.OwesAnswer() && far.Traffic.SinceReceived.IsTelling():
		facts = append(facts, fmt.Sprintf("has sent nothing since it received data %v ago", far.Traffic.SinceReceived))
	}
	return strings.Join(facts, ", ")
}

// awaited returns all the resources that an actor waits for.
func (w *waitGraph) awaited(a actor) []*resource {
	if a.Wait == nil {
		return nil
	}
	return list.Map(a.Wait.Resources(), func(id string) *resource { return w.resources[id] })
}

// awaitsQueuedRequest reports whether an actor waits for the answer to a request that the far end has not picked up.
func (w *waitGraph) awaitsQueuedRequest(a actor) bool {
	far := w.network().connectionOf(a.resource.Resource).far
	return far != nil && far.IsQueued() && !a.isBlockedWrite()
}

// isConnected reports whether an actor waits for a socket that was joined to its far end.
func (w *waitGraph) isConnected(a actor) bool {
	return len(w.observation.Sockets) > 0 && slices.ContainsFunc(w.awaited(a), func(r *resource) bool {
		return w.network().connectionOf(r.Resource).far != nil
	})
}

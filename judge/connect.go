package judge

import (
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
)

// connected returns the observation with each wait on a remote peer joined to the processes that
// have the other end, if it has them. An ambiguous match is no match.
func connected(o *model.Observation) *model.Observation {
	if len(o.Sockets) == 0 {
		return o
	}
	byEnds := map[model.Ends][]*model.SocketEnd{}
	for i := range o.Sockets {
		byEnds[o.Sockets[i].Ends] = append(byEnds[o.Sockets[i].Ends], &o.Sockets[i])
	}
	joined := *o
	joined.Resources = list.Edit(o.Resources, func(r *model.Resource) {
		peers := byEnds[r.Key.Reversed()]
		if len(peers) != 1 || len(byEnds[r.Key.Ends]) > 1 || !slices.ContainsFunc(r.Needs, func(n model.Need) bool { return n.Remote }) {
			return
		}
		// Bytes on their way, or room in the peer's queue, end the wait without the peer's doing.
		if peer := peers[0]; r.Key.Variant == string(model.Writing) && peer.Unread > 0 || r.Key.Variant == string(model.Reading) && peer.Unsent == 0 {
			r.Needs = []model.Need{{Holders: list.Map(peer.PIDs, func(pid int) model.Holder {
				return model.Holder{Host: peer.Host, PID: pid, Source: fmt.Sprintf("process %d has the socket from %v to %v", pid, peer.Local, peer.Remote)}
			})}}
		}
	})
	return &joined
}

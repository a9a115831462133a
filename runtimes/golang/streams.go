package golang

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/snapshot"
)

// followStreams gives a goroutine that waits in the netpoller the wait that a thread in the same call would have, which
// leads to another process. A server may have a million idle connections, so this is only for files' pipes and for holders.
func (r *reading) followStreams() {
	const most, descriptorField = 64, 16 // in a poll.FD
	followed := 0
	for _, g := range r.goroutines {
		if g.park != onDescriptor || !g.isParked || g.inPoll < 0 || r.pass.Kernel == nil || followed == most {
			continue
		}
		i := slices.IndexFunc(g.frames, func(f frame) bool {
			return f.Name == "internal/poll.(*FD).Read" || f.Name == "internal/poll.(*FD).Write"
		})
		if i < 0 || !g.holds && !strings.HasPrefix(g.frames[i+1].Name, "os.") {
			continue
		}
		followed++
		call := &snapshot.Call{Name: strings.ToLower(strings.TrimPrefix(g.frames[i].Name, "internal/poll.(*FD)."))}
		fd, poller := r.activation(r.heap, g, i).firstArgument(), r.activation(r.heap, g, g.inPoll).firstArgument()
		if call.Args[0] = uint64(r.heap.U32(fd + descriptorField)); fd == 0 || poller == 0 {
			continue
		}
		if wait := r.pass.Wait(&snapshot.Thread{TID: r.Threads[0].TID, State: snapshot.Sleeping, Call: call}); wait != nil {
			wait.Timed = wait.Timed || r.timed[poller]
			g.Wait, wait.Idle = wait, !g.holds && wait.Mode == model.Reading
		}
	}
}

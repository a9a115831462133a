package steer

import (
	"lockspy/internal/procfs"
	"lockspy/run/explore"
	"lockspy/run/recorder"
	"lockspy/snapshot"
)

// probe tells a thread whether an object that may be shared between processes can be steered. It can if its memory
// has no name, for then only fork has passed it on. A process that lockspy does not see may use any other.
func (t *liveRun) probe(seat *recorder.Seat, r explore.Request) {
	var m *snapshot.Mapping
	if r.Value == 1 {
		mappings, _ := procfs.Root.Mappings(procfs.Path(int(seat.TID), "maps"))
		m = mappings.At(r.Object)
	}
	if m == nil || m.Shared && !m.IsAnonymous() {
		t.Inexact = true
		seat.Answer(explore.Refused)
		return
	}
	if m.Shared {
		t.shared[seat] = append(t.shared[seat], explore.Shared{Address: r.Object, Region: int(m.Inode)})
	}
	seat.Answer(explore.Go)
}

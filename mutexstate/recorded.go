package mutexstate

import (
	"lockspy/model"
)

// isDisowned reports whether a recording has seen a thread release the lock without holding it.
func (p *Pass) isDisowned(lock uint64) bool { return p.Disowned != nil && p.Disowned(p.PID, lock) }

// recordedHolders returns a lock's holders as the recording has them, or nil if there is none that knows.
func (p *Pass) recordedHolders(lock uint64) (needs []model.Need) {
	if p.Recorded == nil {
		return nil
	}
	tids, known := p.Recorded(p.PID, lock)
	for _, tid := range tids {
		holder := model.Holder{TID: tid, Gone: true, Source: "the recording"}
		if t := p.ByInnerTID[tid]; t != nil {
			holder.PID, holder.TID, holder.Gone = p.PID, t.TID, false
		}
		// An unlisted thread may live on under another TID, or not have been read.
		if !known || holder.Gone && (p.Forked || p.Incomplete) {
			return nil
		}
		needs = append(needs, HeldBy(holder)...)
	}
	return needs
}

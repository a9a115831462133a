package text

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// locks is the table of locks, with their holders and waiters.
func (t *text) locks(locks []*model.Resource) {
	if len(locks) == 0 {
		return
	}
	if len(t.x.Findings) > 0 {
		t.print(0, "Contended locks")
	}
	rows := [][]report.Phrase{{report.Words("LOCK"), report.Words("HELD BY"), report.Words("WAITERS")}}
	shown := min(len(locks), t.limits.rows)
	for _, lock := range locks[:shown] {
		sites := t.x.BySite(t.x.Waiters(lock))
		room := max(t.limits.rows/shown, 1) // rows for this lock; the last takes all the waiters that are left
		lead := []report.Phrase{t.x.Title(lock), t.x.Holders(lock)}
		for i, g := range sites[:min(len(sites), room)] {
			where := report.Columns(t.x.Stack(g[0].Stack).OwnSite())
			if i == room-1 && len(sites) > room {
				g, where = slices.Concat(sites[i:]...), []report.Phrase{report.Words("in " + model.Count(len(sites)-i, "place"))}
			}
			rows, lead = append(rows, slices.Concat(lead, []report.Phrase{report.Joined(" ", t.x.Several(g), report.Waited(g))}, where)), []report.Phrase{nil, nil}
		}
	}
	t.table(2, append(rows, more(len(locks)-shown, "lock")...))
	t.blank()
	if i := slices.IndexFunc(locks, func(r *model.Resource) bool { return len(r.Holders) == 0 && r.Doubt.IsSet() }); i >= 0 {
		t.paragraph(2, "", locks[i].Doubt.String())
		t.blank()
	}
}

// holders tells what the holders of locks are doing, and adds those that it tells of to told.
func (t *text) holders(locks []*model.Resource, told map[model.ID]bool) {
	chains := t.x.LongestChains()
	var holders []*model.Actor
	for _, chain := range chains { // their ends hold all the others up, so they come first
		end := slices.IndexFunc(chain.Links, func(l report.Link) bool { return !t.x.WaitsForLock(l.Threads[0]) })
		for i := end; end > 0 && i < len(chain.Links); i++ {
			holders = append(holders, chain.Links[i].Threads[0])
		}
	}
	for _, lock := range locks[:min(len(locks), t.limits.rows)] {
		for _, holder := range lock.Holders {
			if t.x.IsPresent(&holder) {
				holders = append(holders, t.x.Actor(holder.ID()))
			}
		}
	}
	rows := t.withCalls(singletons(list.Filter(list.Distinct(holders), func(a *model.Actor) bool { return !t.x.IsCause(a.ID()) })), told)
	t.table(2, rows)
	t.blank()
	if slices.ContainsFunc(chains, report.Chain.IsTimedCycle) {
		t.paragraph(2, "", report.TimedCycle)
		t.blank()
	}
}

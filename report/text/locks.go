package text

import (
	"slices"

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
			where := report.Columns(t.x.Stack(g[0].Stack).Site())
			if i == room-1 && len(sites) > room {
				g, where = slices.Concat(sites[i:]...), []report.Phrase{report.Words("in " + model.Count(len(sites)-i, "place"))}
			}
			rows, lead = append(rows, slices.Concat(lead, []report.Phrase{t.x.Several(g)}, where)), []report.Phrase{nil, nil}
		}
	}
	t.table(2, append(rows, more(len(locks)-shown, "lock")...))
	t.blank()
	if i := slices.IndexFunc(locks, func(r *model.Resource) bool { return len(r.Holders) == 0 && r.Doubt.IsSet() }); i >= 0 {
		t.paragraph(2, "", locks[i].Doubt.String())
		t.blank()
	}
}

// holders tells what the holders of locks are doing, and returns those that it told of.
func (t *text) holders(locks []*model.Resource) map[model.ID]bool {
	chains := t.x.LongestChains()
	var holders []model.Holder
	for _, chain := range chains { // their ends hold all the others up, so they come first
		if !chain.Closed && len(chain.Links) > 1 {
			holders = append(holders, model.HolderOf(chain.Links[len(chain.Links)-1].Threads[0].ID()))
		}
	}
	for _, lock := range locks[:min(len(locks), t.limits.rows)] {
		holders = append(holders, lock.Holders...)
	}
	told := map[model.ID]bool{}
	var threads []*model.Actor
	for _, holder := range holders {
		if t.x.IsPresent(&holder) && !told[holder.ID()] && !t.x.IsCause(holder.ID()) && len(threads) < t.limits.threads {
			told[holder.ID()] = true
			threads = append(threads, t.x.Actor(holder.ID()))
		}
	}
	var rows [][]report.Phrase
	for _, thread := range threads {
		sentence := report.Joined(" ", t.x.Who(thread), report.Joined(" and ", t.x.Holding(thread), t.x.Predicate(report.Group{thread})))
		rows = append(rows, t.told(sentence, t.x.Stack(thread.Stack).Folded(), thread.Gap)...)
	}
	t.table(2, rows)
	t.blank()
	if slices.ContainsFunc(chains, report.Chain.IsTimedCycle) {
		t.paragraph(2, "", report.TimedCycle)
		t.blank()
	}
	return told
}

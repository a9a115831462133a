package report

import "slices"

// locks is the table of locks, with their holders and waiters.
func (t *text) locks(locks []*Resource) {
	if len(locks) == 0 {
		return
	}
	if len(t.x.Findings) > 0 {
		t.print(0, "Contended locks")
	}
	rows := [][]Phrase{{prose("LOCK"), prose("HELD BY"), prose("WAITERS")}}
	shown := min(len(locks), t.limits.rows)
	for _, lock := range locks[:shown] {
		sites := t.x.BySite(t.x.Waiters(lock))
		room := max(t.limits.rows/shown, 1) // rows for this lock; the last takes all the waiters that are left
		lead := []Phrase{t.x.Title(lock), t.x.Holders(lock)}
		for i, g := range sites[:min(len(sites), room)] {
			where := t.x.Stack(g[0].Stack).Site().Columns()
			if i == room-1 && len(sites) > room {
				g, where = slices.Concat(sites[i:]...), []Phrase{prose("in " + Count(len(sites)-i, "place"))}
			}
			rows, lead = append(rows, slices.Concat(lead, []Phrase{t.x.Several(g)}, where)), []Phrase{nil, nil}
		}
	}
	t.table(2, append(rows, more(len(locks)-shown, "lock")...))
	t.blank()
}

// holders tells what the holders of locks are doing, and returns those that it told of.
func (t *text) holders(locks []*Resource) map[int]bool {
	chains := t.x.LongestChains()
	var holders []Holder
	for _, chain := range chains { // their ends hold all the others up, so they come first
		if !chain.Closed && len(chain.Links) > 1 {
			holders = append(holders, Holder{TID: chain.Links[len(chain.Links)-1].Threads[0].TID})
		}
	}
	for _, lock := range locks[:min(len(locks), t.limits.rows)] {
		holders = append(holders, lock.Holders...)
	}
	told := map[int]bool{}
	var threads []*Thread
	for _, holder := range holders {
		if t.x.IsPresent(&holder) && !told[holder.TID] && !t.x.causes[holder.TID] && len(threads) < t.limits.threads {
			told[holder.TID] = true
			threads = append(threads, t.x.Thread(holder.TID))
		}
	}
	var rows [][]Phrase
	for _, thread := range threads {
		sentence := Joined(" ", t.x.Who(thread), Joined(" and ", t.x.Holding(thread), t.x.Predicate(Group{thread})))
		rows = append(rows, t.told(sentence, t.x.Stack(thread.Stack).Folded(), thread.Gap)...)
	}
	t.table(2, rows)
	t.blank()
	if slices.ContainsFunc(chains, Chain.IsTimedCycle) {
		t.paragraph(2, "", TimedCycle)
		t.blank()
	}
	return told
}

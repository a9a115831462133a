package static

import (
	"lockspy/disasm"
	"lockspy/internal/list"
)

// joinPoints are where the threads of one start are known to have ended.
type joinPoints struct {
	// joins are the calls that do not return before that, and joined the instructions after a loop that joins an array.
	joins, joined map[uint64]bool
}

func (j joinPoints) ends(pc uint64) bool { return j.joins[pc] || j.joined[pc] }

// joinPointsOf finds the joins of a start's one thread, the loops that join its array of threads, and the calls that are sure to lead to either.
func (c *checker) joinPointsOf(start *use, joinsOne, joinsArray func(*use) bool) joinPoints {
	const mostJoiners = 32
	points := joinPoints{map[uint64]bool{}, map[uint64]bool{}}
	var joiners []*disasm.Trace
	hasLoop := map[*disasm.Trace]bool{}
	for _, join := range c.joins {
		switch {
		case !join.isCertainBelow():
			continue
		case joinsOne(join):
			points.joins[join.site.PC] = true
		case joinsArray(join):
			hasLoop[join.trace()] = c.markAfterLoop(join.site, start.site.PC, points.joined) || hasLoop[join.trace()]
		default:
			continue
		}
		joiners = append(joiners, join.trace())
	}
	for i := 0; i < len(joiners) && i < mostJoiners; i++ {
		t := joiners[i]
		body := c.analyzer.Function(t.Entry)
		if t == start.trace() || body == nil || !hasLoop[t] && !points.ends(t.Entry) && body.Walk(t.Entry, false, points.ends) {
			continue
		}
		for site := range c.callsOf(t, c.image.FunctionAt(t.Entry).Callers) {
			points.joins[site.PC], joiners = true, list.Distinct(append(joiners, site.Trace))
		}
	}
	return points
}

// isCertainBelow reports whether none of the callees on a use's path can return without making its call.
func (u *use) isCertainBelow() bool {
	return u.inner == nil || u.inner.site.IsCertain && u.inner.isCertainBelow()
}

// joinsArrayOf reports whether a join and a start both work on the elements of one array.
func (c *checker) joinsArrayOf(join, start *use) bool {
	const idSize = 8 // a compiler may count from 1
	address, ok := join.other.Source()
	mine, myOffset, isElement := c.arrayOf(join.trace(), address)
	theirs, theirOffset, fillsArray := c.arrayOf(start.trace(), start.value)
	isSame := mine == theirs && (mine == disasm.Value{} || join.trace() == start.trace()) && max(myOffset-theirOffset, theirOffset-myOffset) <= idSize
	return ok && isElement && fillsArray && (isSame || join.object != nil && join.object == start.object)
}

// arrayOf returns where an address would be in the first element, if it has an index or a loop moves it. The base of a global is zero.
func (c *checker) arrayOf(t *disasm.Trace, address disasm.Value) (base disasm.Value, offset int64, isElement bool) {
	first := t.FirstOf(address)
	if _, offset = first.Split(); c.image.ModuleAt(uint64(offset)) == nil {
		base = first.Unindexed()
	}
	return base, offset, base.Plus(offset) != address
}

// markAfterLoop marks the instructions that follow the loop around a join, and cannot come back to it but by way of the start.
// The way around the loop leads there too, but is taken only if there is no thread. It reports whether there is a loop.
func (c *checker) markAfterLoop(join *disasm.Site, start uint64, marks map[uint64]bool) bool {
	body := c.analyzer.Function(join.Trace.Entry)
	if body == nil || body.At(join.PC) == nil || !body.At(join.PC).InLoop() {
		return false
	}
	before := map[uint64]bool{}
	body.Walk(join.PC, true, func(pc uint64) bool {
		before[pc] = true
		return pc == start
	})
	body.Walk(join.PC, false, func(pc uint64) bool {
		marks[pc] = marks[pc] || !before[pc]
		return pc == start
	})
	return true
}

package tui

import (
	"fmt"
	"sync"
	"time"

	"lockspy/model"
	"lockspy/report"
)

// history words what comparing looks has shown of each thread.
type history struct {
	// get works the history out when it is first needed, which is not before the second look.
	get     func() model.History
	isFirst bool
}

// after returns the history with one more report. h may be nil.
func (h *history) after(x *report.View) *history {
	if h == nil {
		return &history{sync.OnceValue(func() model.History { return model.History{}.After(x.Index) }), true}
	}
	next := h.get().After(x.Index)
	return &history{get: func() model.History { return next }}
}

// progress sums up some actors' pasts. Its times are the shortest among them.
type progress struct {
	threads, moved, added int
	still                 time.Duration
	// waiting is for how long the looks have found the same waits, or 0 if the waits' own ages are as long.
	waiting time.Duration
	waits   bool
	// aged is set if their own ages say as much as still does.
	aged bool
	// hasTasks is set if some are tasks. The kernel does not count their switches, so one may have run and come back to its wait.
	hasTasks bool
}

// progress is zero after one look, when there is nothing to compare.
func (h *history) progress(g report.Group) progress {
	if h.isFirst {
		return progress{}
	}
	seen := h.get()
	p := progress{threads: len(g), still: 1<<63 - 1, waiting: 1<<63 - 1, waits: g[0].Wait != nil}
	for _, t := range g {
		is := seen.Of(t.ID())
		if is.New {
			p.added++
			continue
		}
		p.waiting, p.hasTasks = min(p.waiting, seen.Taken.Sub(is.WaitingSince)), p.hasTasks || t.Task != ""
		if is.Moved {
			p.moved++
		} else {
			p.still = min(p.still, seen.Taken.Sub(is.StillSince))
		}
	}
	// A look takes a while, so the two measures of one wait differ a little.
	_, youngest := g.Ages()
	covers := func(span time.Duration) bool {
		return youngest.IsTelling() && time.Duration(youngest) >= span-time.Second
	}
	if p.aged = covers(p.still); covers(p.waiting) {
		p.waiting = 0
	}
	return p
}

// brief says in a word or two whether actors have moved.
func (p progress) brief() line {
	switch {
	case p.threads == 0:
		return nil
	case p.added == p.threads:
		return say(calm, "new")
	case p.hasTasks && p.waiting > 0:
		return say(report.Doubtful, "same wait "+duration(p.waiting))
	case p.hasTasks:
		return nil
	case p.moved == 0 && p.aged:
		return say(report.Doubtful, "still")
	case p.moved == 0:
		return say(report.Doubtful, "still "+duration(p.still))
	case p.moved < p.threads:
		return say(calm, fmt.Sprintf("%d moved", p.moved))
	default:
		return say(calm, "moved")
	}
}

// cell is brief, with the time for which threads that move have been found in the same wait.
func (p progress) cell() cell {
	if p.moved > 0 && p.waiting > 0 && !p.hasTasks {
		return cell{full: words(p.brief(), say(report.Aside, "(waits "+duration(p.waiting)+")")), short: p.brief()}
	}
	return cell{full: p.brief()}
}

// sentence spells out what cell abbreviates.
func (p progress) sentence() line {
	switch {
	case p.brief() == nil:
		return nil
	case p.added == p.threads:
		return say(calm, "new since the last look")
	case p.hasTasks:
		return say(report.Doubtful, "seen waiting for "+duration(p.waiting))
	case p.moved == 0 && p.waits && p.waiting > 0:
		return say(report.Doubtful, "seen waiting for "+duration(p.waiting)+", still for "+duration(p.still))
	case p.moved == 0:
		return say(report.Doubtful, "has not run for "+duration(p.still))
	case p.waiting > 0:
		return words(p.brief(), say(calm, "but seen in this wait for "+duration(p.waiting)))
	default:
		return words(p.brief(), say(calm, "since the last look"))
	}
}

func duration(d time.Duration) string { return model.AgeOf(d).String() }

package tui

import (
	"cmp"
	"fmt"
	"time"

	"lockspy/report"
)

// history is what comparing looks has shown of each thread. It is never changed, only succeeded.
type history struct {
	taken   time.Time
	looks   int
	threads map[int]trace
}

type trace struct {
	switches     uint64 // what the next look will count if the thread does not run
	resource     string
	isNew, moved bool
	stillSince   time.Time
	waitingSince time.Time
}

// after returns the history with one more report. h may be nil.
func (h *history) after(x *report.Index) *history {
	h = cmp.Or(h, &history{})
	now := cmp.Or(x.Taken, time.Now())
	next := &history{taken: now, looks: h.looks + 1, threads: make(map[int]trace, len(x.Threads))}
	keys := map[string]string{}
	for i := range x.Resources {
		keys[x.Resources[i].ID] = resourceKey(&x.Resources[i])
	}
	for _, t := range x.AllThreads() {
		is := trace{switches: t.Switches + t.OwnSwitches, stillSince: now, waitingSince: now}
		if t.Wait != nil {
			is.resource = keys[t.Wait.Resource]
		}
		was, seen := h.threads[t.TID]
		is.isNew, is.moved = !seen, seen && (t.Switches != was.switches || t.State == report.Running)
		if seen && !is.moved {
			is.stillSince = was.stillSince
		}
		if seen && is.resource != "" && is.resource == was.resource {
			is.waitingSince = was.waitingSince
		}
		next.threads[t.TID] = is
	}
	return next
}

// progress sums up some threads' traces. Its times are the shortest among them.
type progress struct {
	threads, moved, fresh int
	still, waiting        time.Duration
}

func (h *history) progress(g report.Group) progress {
	p := progress{threads: len(g), still: 1<<63 - 1, waiting: 1<<63 - 1}
	for _, t := range g {
		switch is := h.threads[t.TID]; {
		case is.isNew:
			p.fresh++
		case is.moved:
			p.moved++
			p.waiting = min(p.waiting, h.taken.Sub(is.waitingSince))
		default:
			p.still, p.waiting = min(p.still, h.taken.Sub(is.stillSince)), min(p.waiting, h.taken.Sub(is.waitingSince))
		}
	}
	return p
}

// brief says in a word or two whether threads have moved. After one look there is nothing to say.
func (h *history) brief(g report.Group) line {
	if h.looks < 2 {
		return nil
	}
	switch p := h.progress(g); {
	case p.fresh == p.threads:
		return say(calm, "new")
	case p.moved == 0:
		return say(report.Doubtful, "still "+duration(p.still))
	case p.moved < p.threads:
		return say(calm, fmt.Sprintf("%d moved", p.moved))
	default:
		return say(calm, "moved")
	}
}

// cell is brief, with the time for which threads that move have been found in the same wait.
func (h *history) cell(g report.Group) cell {
	brief := h.brief(g)
	if brief != nil {
		if p := h.progress(g); p.moved > 0 && p.waiting > 0 {
			return cell{full: words(brief, say(report.Aside, "(waits "+duration(p.waiting)+")")), short: brief}
		}
	}
	return cell{full: brief}
}

// sentence spells out what cell abbreviates.
func (h *history) sentence(g report.Group) line {
	if h.looks < 2 {
		return nil
	}
	switch p := h.progress(g); {
	case p.fresh == p.threads:
		return say(calm, "new since the last look")
	case p.moved == 0 && g[0].Wait != nil:
		return say(report.Doubtful, "seen waiting for "+duration(p.waiting)+", still for "+duration(p.still))
	case p.moved == 0:
		return say(report.Doubtful, "has not run for "+duration(p.still))
	case p.waiting > 0:
		return words(h.brief(g), say(calm, "but seen in this wait for "+duration(p.waiting)))
	default:
		return words(h.brief(g), say(calm, "since the last look"))
	}
}

func duration(d time.Duration) string {
	if d < time.Second {
		return "<1s"
	}
	return d.Round(time.Second).String()
}

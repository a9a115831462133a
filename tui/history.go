package tui

import (
	"cmp"
	"fmt"
	"time"

	"lockspy/model"
	"lockspy/report"
)

// history words what comparing looks has shown of each thread.
type history struct{ model.History }

// after returns the history with one more report. h may be nil.
func (h *history) after(x *report.View) *history {
	return &history{cmp.Or(h, &history{}).After(x.Index)}
}

// progress sums up some threads' pasts. Its times are the shortest among them.
type progress struct {
	threads, moved, fresh int
	still, waiting        time.Duration
}

func (h *history) progress(g report.Group) progress {
	p := progress{threads: len(g), still: 1<<63 - 1, waiting: 1<<63 - 1}
	for _, t := range g {
		switch is := h.Of(t.ID()); {
		case is.New:
			p.fresh++
		case is.Moved:
			p.moved++
			p.waiting = min(p.waiting, h.Taken.Sub(is.WaitingSince))
		default:
			p.still, p.waiting = min(p.still, h.Taken.Sub(is.StillSince)), min(p.waiting, h.Taken.Sub(is.WaitingSince))
		}
	}
	return p
}

// brief says in a word or two whether threads have moved. After one look there is nothing to say.
func (h *history) brief(g report.Group) line {
	if h.Looks < 2 {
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
	if h.Looks < 2 {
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

package reporttest

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"lockspy/model"
)

// Random returns a report that Read accepts but that need make no sense: anything waits for
// anything, and its text is long, wide and full of escape sequences.
func Random(seed uint64) *model.Report {
	g := generator{rand.New(rand.NewPCG(seed, 0)), 1 + int(seed%7*seed%60), seed%3 == 0}
	r := &model.Report{Verdict: oneOf(g, model.Contended, model.Clear)}
	r.TimedOut = g.rare()
	for i := range g.size {
		r.Stacks = append(r.Stacks, several(g, 12, g.frame))
		r.Resources = append(r.Resources, model.Resource{
			ID: strconv.Itoa(i), Name: g.text(), Detail: g.text(), Any: g.rare(), Holders: several(g, 6, g.holder),
			Kind: oneOf(g, model.Mutex, model.Mutex, model.RWLock, model.Condvar, model.Join, model.Pipe, model.Child, model.Kind(g.text())),
		})
		r.Threads = append(r.Threads, g.thread(g.id(i)))
	}
	for i := range 1 + g.IntN(4) {
		r.Processes = append(r.Processes, model.Process{PID: g.id(i), Name: g.text(), Stopped: g.rare(), Frozen: g.rare(), Truncated: g.rare(), Unit: g.text()})
	}
	r.Notes, r.Findings = several(g, 12, g.note), several(g, 6, g.finding)
	if len(r.Findings) > 0 {
		r.Verdict = r.Findings[0].Kind
	}
	return r
}

type generator struct {
	*rand.Rand
	size int  // of each list
	huge bool // all text and numbers are as long as can be
}

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func several[T any](g generator, most int, one func() T) []T {
	var list []T
	for range g.IntN(1 + g.IntN(most+1)) {
		list = append(list, one())
	}
	return list
}

func (g generator) rare() bool       { return g.IntN(5) == 0 }
func (g generator) place() int       { return g.IntN(g.size) }
func (g generator) tid() int         { return g.id(g.place()) }
func (g generator) resource() string { return strconv.Itoa(g.place()) }

func (g generator) id(i int) int {
	if g.huge {
		return 1<<62 + i
	}
	return 1 + i
}

func (g generator) text() string {
	piece := func() string {
		return oneOf(g, "lock", "worker-", "7", "0x1f", " ", "錠", "🔒", "e\u0301", "\x1b[31m", "\n", "\xff", "\u009b", "\u202e", `"\`)
	}
	text := strings.Join(several(g, 5, piece), "")
	if g.huge {
		return strings.Repeat(text+piece(), 200)
	}
	return text
}

func (g generator) note() model.Note { return note(g.text()) }

func (g generator) frame() model.Frame {
	return model.Frame{
		Function: g.text(), File: g.text(), Line: g.tid() - 1, Module: g.text(), Offset: model.Address(g.Uint64()),
		Runtime: g.rare(), Signal: g.rare(), Guessed: g.rare(),
	}
}

func (g generator) holder() model.Holder {
	h := model.Holder{TID: g.tid() + 1, Evidence: oneOf(g, model.Recorded, model.Inferred), Gone: g.rare(), Name: g.text(), Source: g.text()}
	if g.rare() {
		h.TakenAt = new(g.place())
	}
	return h
}

func (g generator) thread(tid int) model.Actor {
	t := model.Actor{
		PID: g.id(g.IntN(4)), TID: tid, Name: g.text(), Stack: g.place(), Doing: g.text(), Wchan: g.text(), Gap: g.text(),
		State: oneOf(g, model.Sleeping, model.Running, model.Uninterruptible, model.State(g.text())),
	}
	if !g.rare() {
		t.Wait = &model.Wait{Resource: g.resource(), Timed: g.rare(), Inferred: g.rare(), Mode: oneOf(g, model.Reading, model.Writing, model.Mode(g.text()))}
		t.Wait.Behind = oneOf(g, 0, 0, 0, g.tid()+1)
	}
	return t
}

func (g generator) finding() model.Finding {
	f := model.Finding{
		Kind: oneOf(g, model.Deadlock, model.Deadlock, model.Stuck, model.Stuck, model.Potential), Certainty: oneOf(g, model.Proven, model.Likely),
		Actors: IDs(append(several(g, 12, g.tid), g.tid())...), Blocked: IDs(several(g, 30, g.tid)...), Cause: g.text(), Cure: g.text(), Doubt: g.note(),
	}
	if f.Kind == model.Potential {
		f.Orders = several(g, 6, func() model.Order {
			return model.Order{TID: g.tid(), Held: g.resource(), HeldAt: g.place(), Wants: g.resource(), WantsAt: g.place(), Owes: g.text()}
		})
		f.Schedule = several(g, 6, func() model.Step {
			return model.Step{TID: g.tid(), Action: g.text(), Resource: g.resource(), Stack: g.place()}
		})
	}
	return f
}

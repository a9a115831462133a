package golang

import (
	"cmp"
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
)

// mostDistinct bounds the objects that are told apart among those on which alike goroutines idle.
// A server may have a million sessions, each with channels of its own.
const mostDistinct = 256

// choice is a channel on which a goroutine waits, or a Cond.
type choice struct {
	objectKey
	element string
}

// pipeElement is what an io.Pipe carries, which counts as one channel.
const pipeElement = "io.Pipe"

// pools names what some functions hand out shares of. Each of their waiters has a channel of its own, which would look like idling.
var pools = map[string]string{
	"database/sql.(*DB).conn":                         "the connections of sql.DB",
	"golang.org/x/sync/semaphore.(*Weighted).Acquire": "semaphore.Weighted",
}

// readChannelWaits reads the waits on channels and Conds, once it is known who holds a lock.
func (r *reading) readChannelWaits() {
	type group struct {
		*trace
		timed bool
	}
	distinct, groups := map[*trace]int{}, map[group]*mutexstate.Wait{}
	var choices []choice
	for _, g := range r.goroutines {
		var timed, ok bool
		switch {
		case !g.isParked:
			continue
		case g.park == onCond && g.inCond >= 0:
			at := r.activation(r.heap, g, g.inCond).firstArgument()
			choices, ok = append(choices[:0], choice{objectKey: objectKey{kind: model.Condvar, at: at}}), at != 0
		case g.park == selecting && g.inPipe >= 0:
			at := r.activation(r.heap, g, g.inPipe).firstArgument()
			choices, ok = append(choices[:0], choice{objectKey{model.Channel, at, model.Writing}, pipeElement}), at != 0
		case forEver <= g.park && g.park <= selecting:
			if choices, timed, ok = r.choicesOf(g, choices[:0]); !ok {
				g.Doing = justWoken
			} else if at := r.poolOf(g); at != 0 {
				choices = append(choices[:0], choice{objectKey{kind: model.Semaphore, at: at}, pools[g.frames[g.inPool].Name]})
			}
		}
		switch isNew := ok && slices.ContainsFunc(choices, func(c choice) bool { return r.objects[c.objectKey] == nil }); {
		case !ok:
		case isNew && distinct[g.trace] >= mostDistinct && !g.holds:
			if g.Wait = groups[group{g.trace, timed}]; g.Wait == nil {
				g.Wait = r.groupWait(g, choices[0], timed)
				groups[group{g.trace, timed}] = g.Wait
			}
		default:
			if g.Wait = r.waitFor(g, choices, timed); isNew {
				distinct[g.trace]++
			}
		}
	}
}

// poolOf returns the pool in whose own code a goroutine waits, or 0.
func (r *reading) poolOf(g *goroutine) uint64 {
	if g.inPool < 1 || !g.frames[g.inPool-1].IsRuntime() {
		return 0
	}
	return r.activation(r.heap, g, g.inPool).firstArgument()
}

// choicesOf appends the cases of a send, a receive or a select. It fails if the goroutine has moved on.
func (r *reading) choicesOf(g *goroutine, choices []choice) (_ []choice, timed, ok bool) {
	const most = 1 << 16
	heap, l := r.heap, &r.image.Layout
	for waiter := g.waiting; waiter != 0 && len(choices) < most; waiter = heap.U64(waiter + l.Waiter.Link) {
		channel := heap.U64(waiter + l.Waiter.Channel)
		if channel == 0 || heap.U64(waiter+l.Waiter.G) != g.at {
			return choices, false, false
		}
		mode := mutexstate.ModeOf(g.park == sending || g.park == selecting && r.isSender(waiter, channel))
		choices = append(choices, choice{objectKey{model.Channel, channel, mode}, r.image.ElementOf(heap, channel).Name})
		timed = timed || r.timed[channel]
	}
	if len(choices) == 0 {
		return append(choices, choice{objectKey: objectKey{kind: model.Channel}}), false, true
	}
	// The runtime orders them by address. A channel of values says more in a report than one that only signals, so it goes first.
	rank := func(c choice) int { return slices.Index([]string{"struct {}", "time.Time"}, c.element) }
	slices.SortStableFunc(choices, func(a, b choice) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.mode, a.mode), cmp.Compare(a.element, b.element))
	})
	return slices.Compact(choices), timed, true
}

// isSender tells which of a channel's queues a case of a select is in. Only a select can wait on both sides at once.
func (r *reading) isSender(waiter, channel uint64) bool {
	const longest = 1 << 10
	heap, l := r.heap, &r.image.Layout
	receiver, sender := heap.U64(channel+l.Chan.Receivers), heap.U64(channel+l.Chan.Senders)
	if receiver == 0 || sender == 0 {
		return sender != 0
	}
	for n := 0; sender != 0 && sender != waiter && n < longest; n++ {
		sender = heap.U64(sender + l.Waiter.Next)
	}
	return sender == waiter
}

func (r *reading) waitFor(g *goroutine, choices []choice, timed bool) *mutexstate.Wait {
	first := r.objectOf(g, choices[0])
	if len(choices) > 1 {
		others := list.Map(choices[1:], func(c choice) *mutexstate.Resource { return &r.objectOf(g, c).Resource })
		cancellable := !timed && isCancellable(g, choices)
		return &mutexstate.Wait{Resource: &first.Resource, Or: others, Mode: first.mode, Timed: timed, Idle: !g.holds && !cancellable, Cancellable: cancellable}
	}
	wait := first.only()
	wait.Timed, wait.Idle = timed, wait.Idle || g.park == ranging && !g.holds || first.at == 0 || choices[0].element == "os.Signal"
	return wait
}

func (r *reading) objectOf(g *goroutine, c choice) *object {
	o, isNew := r.object(c.objectKey, g)
	switch {
	case !isNew || c.kind == model.Condvar:
	case c.kind == model.Semaphore || c.element == pipeElement:
		o.Name, o.Named = fmt.Sprintf("%s %#x", c.element, c.at), nil
	case c.at == 0:
		o.Name = "nothing (a nil channel or an empty select)"
	default:
		o.Name, o.onlySignals = fmt.Sprintf("chan %s %#x", c.element, c.at), c.onlySignals()
		if capacity := r.heap.U64(c.at + r.image.Chan.Capacity); capacity > 0 && c.mode == model.Writing {
			o.Detail = fmt.Sprint("full at ", capacity)
		}
	}
	return o
}

// groupWait is the one wait of all the further goroutines that have the same stack.
func (r *reading) groupWait(g *goroutine, first choice, timed bool) *mutexstate.Wait {
	var name string
	switch first.kind {
	case model.Channel:
		name = "a chan " + first.element + " each"
	case model.Semaphore:
		name = first.element
	default:
		name = "a sync.Cond each"
	}
	wait := mutexstate.NewWait(model.Key{Kind: first.kind, PID: r.PID, Variant: "like " + g.ID}, name)
	wait.Needs, wait.Mode, wait.Timed, wait.Idle = r.anyone, first.mode, timed, g.park != sending
	return wait
}

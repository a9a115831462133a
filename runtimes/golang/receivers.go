package golang

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/runtimes"
	"lockspy/runtimes/golang/code"
)

// Idle workers receive too, and one stage of a pipeline may feed another now and then. So receivers are a deadlock
// only if each waits for a channel that another of them is sure to serve as soon as its own wait has ended.
// If that one only may, the cycle is told of, but is no finding. Workers that range wait for a close, which their joiner may owe them.

// receiversThatSend returns the goroutines in a plain receive whose code may send or close.
func (r *reading) receiversThatSend() (receivers []*goroutine) {
	const most = 1024
	maySend := map[*trace]bool{}
	for _, g := range r.goroutines {
		if g.park != receiving || !g.isWhole || !g.Wait.IsEndless() || g.Wait.Idle || g.Wait.At() == 0 || len(receivers) == most {
			continue
		}
		if _, known := maySend[g.trace]; !known {
			maySend[g.trace] = slices.ContainsFunc(g.frames, func(f frame) bool { return !f.IsRuntime() && (f.Defers || r.code.MayCommit(f.Func)) })
		}
		if maySend[g.trace] {
			receivers = append(receivers, g)
		}
	}
	return receivers
}

// waitingForEachOther returns those of some receivers whose channels are all served from among them.
func waitingForEachOther(receivers []*goroutine, servedBy func(*goroutine) []uint64) []*goroutine {
	if len(receivers) < 2 {
		return nil
	}
	serves := map[*goroutine][]uint64{}
	for _, g := range receivers {
		serves[g] = servedBy(g)
	}
	for {
		isServed := map[uint64]bool{}
		for _, g := range receivers {
			for _, channel := range serves[g] {
				isServed[channel] = isServed[channel] || channel != g.Wait.At()
			}
		}
		rest := list.Filter(receivers, func(g *goroutine) bool { return isServed[g.Wait.At()] })
		if len(rest) == len(receivers) {
			return rest
		}
		receivers = rest
	}
}

// awaitingTheirJoiner returns the workers that range over a channel which is to be closed only when their WaitGroup is done.
func (r *reading) awaitingTheirJoiner() (workers []*goroutine) {
	const mostJoiners = 64
	ranged := map[uint64][]*goroutine{}
	var joiners []*goroutine
	for _, g := range r.goroutines {
		switch {
		case !g.isWhole || !g.Wait.IsEndless():
		case g.park == ranging:
			ranged[g.Wait.At()] = append(ranged[g.Wait.At()], g)
		case g.Wait.Kind == model.WaitGroup && len(joiners) < mostJoiners:
			joiners = append(joiners, g)
		}
	}
	if len(ranged) == 0 {
		return nil
	}
	for _, joiner := range joiners {
		r.sureToDo(joiner, func(action code.Action, channel uint64) {
			if action == code.Close && channel != 0 {
				workers = append(workers, list.Filter(ranged[channel], func(g *goroutine) bool { return r.defersDone(g, joiner.Wait.At()) })...)
			}
		})
	}
	return list.Distinct(workers)
}

// serves reports whether an action on a channel is what its receivers wait for.
// To close a channel that carries values is mostly a cleanup, and those come from elsewhere.
func (r *reading) serves(action code.Action, channel uint64) bool {
	return action == code.Send || r.image.ElementOf(r.heap, channel).Size == 0
}

// sureToDo tells the sends and closes that a goroutine is sure to do, once its present wait has ended.
func (r *reading) sureToDo(g *goroutine, found func(action code.Action, channel uint64)) {
	const innermost = 16
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		if f.IsRuntime() {
			continue
		}
		a, sure := r.activation(r.heap, g, i), r.code.Commitments(f.Func, f.pc)
		for _, c := range sure.All {
			if at, known := a.evaluate(c.Channel); known {
				found(c.Action, at)
			}
		}
		if sure.Loops { // it may never return
			break
		}
		for closure := range a.pendingDefers() {
			for _, e := range r.code.SureWakings(r.code.ClosureCall(r.heap, closure)) {
				found(e.Action, e.Object)
			}
		}
	}
}

// surelyServedBy returns the channels that a goroutine is sure to serve.
func (r *reading) surelyServedBy(g *goroutine) (channels []uint64) {
	r.sureToDo(g, func(action code.Action, channel uint64) {
		if r.serves(action, channel) {
			channels = append(channels, channel)
		}
	})
	return channels
}

// maybeServedBy returns the channels that a goroutine serves on some way on.
func (r *reading) maybeServedBy(g *goroutine) (channels []uint64) {
	for _, action := range []code.Action{code.Send, code.Close} {
		r.prospects(g, action, func(at uint64, known bool, _ claim) {
			if known && r.serves(action, at) {
				channels = append(channels, at)
			}
		})
	}
	return channels
}

// doubtReceivers gives partners to some receivers whose waits are still up to anyone, and leaves those waits open.
func (r *reading) doubtReceivers(receivers []*goroutine) {
	if len(receivers) == 0 || !r.hasFreeAgent() { // they are stuck then
		return
	}
	objects := map[objectKey]*object{}
	for _, g := range receivers {
		if key := keyOf(g.Wait.Resource); !isDefinite(g.Wait.Resource) {
			objects[key] = r.objects[key]
		}
	}
	for o := range r.setAllPartners(objects) {
		if !o.Needs[0].Open {
			runtimes.LeaveOpen(&o.Resource.Resource, "An idle pipeline looks the same, and new work")
		}
	}
}

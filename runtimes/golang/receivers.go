package golang

import (
	"slices"

	"lockspy/internal/list"
)

// Idle workers receive too, and one stage of a pipeline may feed another now and then. So receivers are suspected of
// a cycle only if each waits for a channel that another of them is sure to serve as soon as its own wait has ended.

// waitingForEachOther returns such receivers.
func (r *reading) waitingForEachOther() []*goroutine {
	const most = 1024
	mayCommit := map[*trace]bool{}
	var receivers []*goroutine
	for _, g := range r.goroutines {
		if g.park != receiving || !g.isWhole || !g.Wait.IsEndless() || g.Wait.Idle || g.Wait.At() == 0 || len(receivers) == most {
			continue
		}
		if _, known := mayCommit[g.trace]; !known {
			mayCommit[g.trace] = slices.ContainsFunc(g.frames, func(f frame) bool { return r.code.MayCommit(f.Func) })
		}
		if mayCommit[g.trace] {
			receivers = append(receivers, g)
		}
	}
	if len(receivers) < 2 {
		return nil
	}
	serves := map[*goroutine][]uint64{}
	for _, g := range receivers {
		serves[g] = r.channelsServedBy(g)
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

// channelsServedBy returns the channels that a goroutine is sure to send to, or to close as a signal.
// To close a channel that carries values is mostly a cleanup, and those come from elsewhere.
func (r *reading) channelsServedBy(g *goroutine) (channels []uint64) {
	const innermost = 16
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		if f.IsRuntime() {
			continue
		}
		a, sure := r.activation(r.heap, g, i), r.code.Commitments(f.Func, f.pc)
		for _, v := range sure.Sends {
			if at, known := a.evaluate(v); known {
				channels = append(channels, at)
			}
		}
		for _, v := range sure.Closes {
			if at, known := a.evaluate(v); known && r.image.ElementOf(r.heap, at).Size == 0 {
				channels = append(channels, at)
			}
		}
		if sure.Loops { // it may never return to its callers
			break
		}
	}
	return channels
}

package ptrace

import (
	"context"
	"slices"
	"time"

	"lockspy/snapshot"
)

// quiet is how long a thread must have slept before it is stopped. One that wakes
// more often could be in a call that a stop disturbs by the time the stop lands.
const quiet = 100 * time.Millisecond

// Complete implements snapshot.Host.
func (h *Host) Complete(ctx context.Context, p *snapshot.Process, threads []*snapshot.Thread) []*snapshot.Thread {
	t := h.use(p)
	if t == nil {
		return nil
	}
	defer t.done()
	if h.options.Stop && p.TracerPID == 0 {
		return t.completeByStop(ctx, threads)
	}
	began := time.Now()
	learned, threads := t.completeSleepers(ctx, p, threads)
	var running, stoppable []*snapshot.Thread
	for _, thread := range threads {
		if thread.State == snapshot.Running {
			running = append(running, thread)
		} else if !h.options.NoStop && p.TracerPID == 0 && t.stopIsHarmless(thread) {
			stoppable = append(stoppable, thread)
		}
	}
	learned = append(learned, t.watch(ctx, running, t.clocks != nil)...)
	if len(stoppable) > 0 && slices.ContainsFunc(p.Threads, t.signalsDisturb) {
		stoppable = slices.DeleteFunc(stoppable, t.receivesProcessSignals)
	}
	return append(learned, t.stopEach(ctx, t.keepingStill(ctx, stoppable, began))...)
}

// keepingStill waits until the threads have been quiet for long enough, and leaves out those that wake.
func (t *target) keepingStill(ctx context.Context, threads []*snapshot.Thread, since time.Time) []*snapshot.Thread {
	isYoung := func(thread *snapshot.Thread) bool {
		return thread.State != snapshot.Stopped && thread.Asleep+time.Since(since) < quiet
	}
	for slices.ContainsFunc(threads, isYoung) && ctx.Err() == nil {
		time.Sleep(quiet / 10)
		threads = slices.DeleteFunc(threads, func(thread *snapshot.Thread) bool { return !t.unmoved(thread) })
	}
	return threads
}

// completeByStop is Complete for those who have asked for stops, harmless or not.
func (t *target) completeByStop(ctx context.Context, threads []*snapshot.Thread) []*snapshot.Thread {
	if t.lacksSyscallFile {
		return t.stopTogether(ctx, threads, false)
	}
	running := slices.DeleteFunc(slices.Clone(threads), func(thread *snapshot.Thread) bool { return thread.State != snapshot.Running })
	asleep := t.watch(ctx, running, false)
	return overlay(asleep, t.stopTogether(ctx, overlay(threads, asleep), false))
}

// overlay returns both lists as one, ordered by TID. Where both have a thread, it is the newer.
func overlay(older, newer []*snapshot.Thread) []*snapshot.Thread {
	all := slices.Concat(newer, older)
	slices.SortStableFunc(all, func(a, b *snapshot.Thread) int { return a.TID - b.TID })
	return slices.CompactFunc(all, func(a, b *snapshot.Thread) bool { return a.TID == b.TID })
}

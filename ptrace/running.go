package ptrace

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

const (
	// chase is how long a thread that runs and sleeps by turns is watched, to catch it asleep.
	chase = 20 * time.Millisecond
	// starved is how long threads are waited for when the scheduler gives none of them any time.
	starved = time.Second
	// mostSamplers bounds the kernel memory that is in use for samples at one time.
	mostSamplers = 1024
)

// runner is a running thread that is being watched.
type runner struct {
	tid     int
	sleeps  uint64   // how often it had slept when the watch began
	sampler *sampler // while a sample is awaited
	sampled bool     // the sampler has ended, with a sample or with a gap
	regs    snapshot.Registers
	stack   []byte
	gap     string
}

// watcher follows running threads without stopping them.
type watcher struct {
	*target
	sampling        bool
	began, progress time.Time
	samplers, room  int
	learned         []*snapshot.Thread
}

// watch returns the running threads that it caught asleep, and with sampling the others too.
// Asleep is better, for a thread that wakes only to wait again then shows what it waits for.
func (t *target) watch(ctx context.Context, running []*snapshot.Thread, sampling bool) []*snapshot.Thread {
	w := watcher{target: t, sampling: sampling, began: time.Now(), progress: time.Now(), room: mostSamplers}
	runners := make([]*runner, len(running))
	for i, thread := range running {
		status, _ := t.tasks.Status(taskFile(thread.TID, "status"))
		runners[i] = &runner{tid: thread.TID, sleeps: status.Sleeps}
	}
	for pause := 50 * time.Microsecond; len(runners) > 0; pause = min(pause*3/2, 2*time.Millisecond) {
		last := ctx.Err() != nil || time.Since(w.progress) > starved
		runners = slices.DeleteFunc(runners, func(r *runner) bool {
			done := w.check(r, last) || last
			if done {
				w.endSampler(r)
			}
			return done
		})
		if len(runners) > 0 {
			nap(pause)
		}
	}
	return w.learned
}

// check looks at a thread once more, and reports whether there is no more to learn.
func (w *watcher) check(r *runner, last bool) bool {
	if r.sampler != nil {
		w.collect(r)
	}
	now := w.readThread(r.tid, true)
	chased := time.Since(w.began) > chase
	switch {
	case now == nil:
		return true
	case now.State != snapshot.Running:
		w.learned = append(w.learned, now)
		return true
	case !w.sampling:
		return chased
	case !r.sampled && last:
		r.gap = "it was ready to run, but got too little processor time to be sampled; try --stop"
	case !r.sampled:
		if r.sampler == nil && w.samplers < w.room {
			w.startSampler(r)
		}
		return false
	}
	status, _ := w.tasks.Status(taskFile(r.tid, "status"))
	if computes := r.gap == "" && status.Sleeps == r.sleeps; !computes && !chased && !last {
		return false
	}
	now.Regs, now.Stack, now.Gap = r.regs, r.stack, r.gap
	now.Regs.PC = w.originalPC(now.Regs.PC)
	w.learned = append(w.learned, now)
	return true
}

func (w *watcher) startSampler(r *runner) {
	var err error
	switch r.sampler, err = newSampler(r.tid); {
	case err == nil:
		w.samplers++
	case w.samplers > 0 && !errors.Is(err, unix.ESRCH): // out of descriptors or of locked memory, until others end
		w.room = w.samplers
	default:
		r.sampled, r.gap = true, "it was running, and the system refuses to sample it (perf_event_open: "+err.Error()+"); try --stop"
	}
}

func (w *watcher) collect(r *runner) {
	if r.regs, r.stack, r.sampled = r.sampler.take(); !r.sampled && r.sampler.timeRun() > chase {
		r.sampled, r.gap = true, "it was running inside the kernel; try --stop"
	}
	if r.sampled {
		w.endSampler(r)
	}
}

func (w *watcher) endSampler(r *runner) {
	if r.sampler != nil {
		r.sampler.close()
		r.sampler, w.progress = nil, time.Now()
		w.samplers--
	}
}

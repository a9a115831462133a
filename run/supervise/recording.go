package supervise

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/run/analysis"
	"lockspy/run/races"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

// recording moves events from the recorder to the analysis and the trace, in the background.
type recording struct {
	*recorder.Recorder
	copier            *races.Copier // nil unless it looks for races
	stopping, stopped chan struct{}

	mu                 sync.Mutex
	analysis           *analysis.Analysis
	trace              *trace.Writer
	unflushed          bool
	processes, threads int
	incomplete         bool
}

func startRecording(into *analysis.Analysis, options Options) (*recording, error) {
	r := &recording{stopping: make(chan struct{}), stopped: make(chan struct{}), analysis: into, trace: options.Trace}
	if err := r.open(options); err != nil {
		return nil, err
	}
	go r.drainUntilStopped()
	return r, nil
}

func (r *recording) open(options Options) (err error) {
	if !options.Races {
		r.Recorder, err = recorder.New()
		return err
	}
	if r.copier, err = races.NewCopier(options.Files, options.Sampled); err != nil {
		return err
	}
	search := &trace.Event{Kind: trace.RaceSearch}
	if options.Sampled {
		search.Value = 1
	}
	r.Recorder = r.copier.Recorder
	r.add(search)
	return nil
}

func (r *recording) drainUntilStopped() {
	defer close(r.stopped)
	// The log has room for some 70,000 events. Only when it is full does the program wait.
	const busy, shortest, longest = 10_000, time.Millisecond, 16 * time.Millisecond
	tidy := time.NewTicker(time.Second)
	defer tidy.Stop()
	for nap := shortest; ; {
		select {
		case <-r.stopping:
			return
		case <-tidy.C:
			r.current(r.tidy)
		case <-time.After(nap):
			r.mu.Lock()
			count := r.Drain(r.add)
			r.mu.Unlock()
			if nap = min(max(2*nap, shortest), longest); count > busy {
				nap = 0
			} else if r.copier != nil && count > 0 {
				nap = shortest // a process that starts waits for each of its files
			}
		}
	}
}

func (r *recording) add(e *trace.Event) {
	switch e.Kind {
	case trace.Process:
		r.processes++
	case trace.Start:
		r.threads++
	}
	if r.copier != nil {
		r.copier.Add(e)
	}
	r.analysis.Add(e)
	if r.trace != nil {
		r.trace.Write(e)
		r.unflushed = true
	}
}

// current runs use with the analysis to itself and up to date.
func (r *recording) current(use func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Drain(r.add)
	use()
}

// tidy frees what is known of processes that have ended, and writes out the trace.
func (r *recording) tidy() {
	var gone []uint32
	for _, p := range r.analysis.Processes() {
		if errors.Is(unix.Kill(p.PID, 0), unix.ESRCH) {
			gone = append(gone, p.Number)
		}
	}
	r.Drain(r.add) // their last events
	for _, number := range gone {
		r.add(&trace.Event{Kind: trace.Gone, Thread: number})
	}
	if r.unflushed {
		r.trace.Flush()
		r.unflushed = false
	}
}

func (r *recording) stop() {
	close(r.stopping)
	<-r.stopped
	r.tidy()
	if r.copier != nil {
		for _, refusal := range r.copier.Finish() {
			r.add(refusal)
		}
	}
	r.incomplete = r.Incomplete()
	r.Close()
}

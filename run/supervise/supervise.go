// Package supervise runs a command under the recorder, and watches it for hangs.
package supervise

import (
	"context"
	"fmt"
	"os"
	"time"

	"lockspy/model"
	"lockspy/objfile"
	"lockspy/run/analysis"
	"lockspy/run/trace"
)

// Options say how to run a command.
type Options struct {
	Files *objfile.Store
	// Root is the directory in which the paths of the command's files are looked up.
	Root   *os.File
	NoStop bool
	// StalledAfter is diagnose.Options.StalledAfter.
	StalledAfter time.Duration
	// Timeout ends the command, unless it is 0.
	Timeout time.Duration
	// Trace gets every event, unless it is nil.
	Trace *trace.Writer
	// Races also looks for data races, and Sampled does so only part of the time.
	Races, Sampled bool
	// Grace is how long a hang must last to count as lasting.
	Grace time.Duration
	// EndLikely makes a hang that is only likely worth ending too. KeepGoing ends only the hung processes.
	EndLikely, KeepGoing bool
	// OnHang is told of each new hang at once, and again when it has lasted. It gets
	// the findings that have, and returns whether to end the command.
	OnHang func(hang *model.Report, lasting []model.Finding, run *Run) (end bool)
}

// Run is one run of a command.
type Run struct {
	// Seen is the last look if the command hung or ran out of time. Else it has only notes.
	// It also has the hangs that were ended under KeepGoing.
	Seen     *model.Report
	Analysis *analysis.Analysis
	// Status is the command's, as a shell gives it. If Ended is set, it is that of SIGKILL.
	Status int
	// Ended is set if lockspy ended the command, and TimedOut if that was for its Timeout.
	Ended, TimedOut bool

	command     *Command
	options     Options
	process     *process
	recording   *recording
	took        time.Duration // until it ended, or hung
	interrupted bool
	ages        model.History // for StalledAfter
	outlived    outlived
	lookError   error
	unrecorded  unrecorded
	history     model.History
	surveyed    tally // by the last poll
}

// Run runs the command to its end.
func (c *Command) Run(ctx context.Context, options Options) (*Run, error) {
	r := &Run{command: c, options: options, Analysis: analysis.New(options.Files, options.Root)}
	if options.Races && c.isUnrecordable() {
		return nil, fmt.Errorf("%s is static or setuid, so its data races cannot be found; link it dynamically, or leave out --races", c.name())
	}
	var err error
	if r.recording, err = startRecording(r.Analysis, options); err != nil {
		return nil, err
	}
	began := time.Now()
	if r.process, err = c.start(r.recording.Environment); err != nil {
		r.recording.stop()
		return nil, err
	}
	r.watch(ctx)
	r.took = time.Since(began)
	if r.Ended {
		r.took -= r.hungFor()
		r.process.endTree()
		r.Status = killedStatus
	}
	r.interrupted = r.process.release()
	survivors := len(r.process.roots())
	r.recording.stop()
	r.addNotes(survivors)
	r.Seen = r.outlived.addTo(r.Seen)
	return r, nil
}

// watch returns when the command has exited, or is to be ended.
func (r *Run) watch(ctx context.Context) {
	// Polling takes at most this share of a processor, however large the tree.
	const soonest, pollShare = 100 * time.Millisecond, 40
	poll := time.NewTimer(soonest)
	defer poll.Stop()
	var timeout <-chan time.Time
	if r.options.Timeout > 0 {
		timeout = time.After(r.options.Timeout)
	}
	for !r.Ended {
		select {
		case <-r.process.childEnded:
			if status, exited := r.process.reap(); exited {
				// A hang that the command got over was none.
				if r.Status = shellStatus(status); !status.Signaled() {
					r.Seen = nil
				}
				return
			}
		case <-timeout:
			r.Seen, r.lookError = r.Look(ctx)
			r.Ended, r.TimedOut = true, true
		case <-poll.C:
			began := time.Now()
			if r.poll(ctx); r.Ended && r.options.KeepGoing {
				r.Ended = !r.endHung()
			}
			r.options.Files.Sweep()
			poll.Reset(min(max(2*soonest, pollShare*time.Since(began)), 100*soonest))
		}
	}
}

func (r *Run) addNotes(survivors int) {
	if r.Seen == nil {
		r.Seen = r.command.emptyReport(r.process.Pid)
	}
	note := func(n model.Note) { r.Seen.Notes = append(r.Seen.Notes, n) }
	switch {
	case r.TimedOut:
		note(model.Note{Kind: model.CommandTimedOut, Subject: r.options.Timeout.String()})
	case r.Ended:
		note(model.Note{Kind: model.CommandEnded})
	case survivors > 0:
		note(model.Note{Kind: model.CommandLeftChildren, Number: survivors})
	}
	if r.lookError != nil {
		note(model.Note{Kind: model.CommandUnreadable, Cause: r.lookError.Error()})
	}
	if r.command.isUnrecordable() {
		r.unrecorded.add(r.command.name())
	}
	switch {
	case len(r.unrecorded.names) > 0:
		note(model.Note{Kind: model.Unrecorded, Subject: r.unrecorded.String()})
	case r.recording.threads == 0:
		note(model.Note{Kind: model.NothingRecorded})
	}
	if r.recording.threads > 0 {
		note(model.Note{Kind: model.RecordedThreads, Number: r.recording.threads, Total: r.recording.processes})
	}
	if r.recording.incomplete {
		note(model.Note{Kind: model.RecordingIncomplete})
	}
}

// Package watch looks for hangs again and again, and acts once on each: it saves
// a report, runs a command and keeps metrics. How to look is up to its caller.
package watch

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"lockspy/report"
)

// Options say what to watch and what to do about a hang.
type Options struct {
	// PIDs are the processes to watch until they have all ended.
	PIDs []int
	// Look makes one report on those of PIDs that are left. If none were given, it gets none.
	// With an error it may still return a report, for its counts.
	Look  func(ctx context.Context, pids []int) (*report.Report, error)
	Every time.Duration
	// Proven leaves out findings that are only likely. Once ends the watch at the first hang.
	Proven, Once bool

	Show           func(*report.Report) error // is called for each hang
	Dir            string                     // receives the reports
	Command        string                     // for the shell, or empty
	CommandTimeout time.Duration
	Metrics        string    // a file's path, or empty
	Log            io.Writer // must be safe for concurrent use
}

// Run watches until ctx ends or the processes do. With Once, it reports whether it met a hang.
func Run(ctx context.Context, options Options) (hung bool, err error) {
	w := &watcher{Options: options, journal: newJournal(options.Log), known: known{}, metrics: newMetrics(options.Metrics)}
	w.archive = &archive{dir: options.Dir, journal: w.journal}
	w.hook = &hook{command: options.Command, timeout: options.CommandTimeout, journal: w.journal}
	if err := errors.Join(w.hook.check(), w.metrics.check(), w.archive.check()); err != nil {
		return false, err
	}
	for _, pid := range options.PIDs {
		w.targets = append(w.targets, openProcess(pid))
	}
	defer w.close()

	ticker := time.NewTicker(options.Every)
	defer ticker.Stop()
	for w.hasTargets() {
		if w.round(ctx) && options.Once {
			return true, nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return false, nil
		}
	}
	w.journal.say("every watched process has ended")
	return false, nil
}

type watcher struct {
	Options
	targets []process
	known   known
	journal *journal
	archive *archive
	hook    *hook
	metrics *metrics
}

// hasTargets drops the named processes that have ended, so that a reused PID is not watched.
func (w *watcher) hasTargets() bool {
	w.targets = slices.DeleteFunc(w.targets, process.closeIfEnded)
	return len(w.targets) > 0 || len(w.PIDs) == 0
}

// round takes one look, and reports whether it found a new hang.
func (w *watcher) round(ctx context.Context) (found bool) {
	var pids []int
	for _, target := range w.targets {
		pids = append(pids, target.PID)
	}
	started := time.Now()
	r, err := w.Look(ctx, pids)
	if ctx.Err() != nil {
		return false
	}
	w.metrics.looked(r, err, started)
	w.archive.retry()
	if err == nil {
		found = w.act(ctx, r)
		if r.TimedOut {
			err = errors.New("it timed out, so hangs may be missed; raise --timeout")
		}
	}
	w.journal.trouble("the look", err)
	w.journal.trouble("writing the metrics", w.metrics.write(w.known))
	return found
}

func (w *watcher) act(ctx context.Context, r *report.Report) (found bool) {
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return w.Proven && f.Certainty != report.Proven })
	for _, hang := range w.known.update(report.NewIndex(r), findings) {
		found = true
		w.metrics.hangs[hang[0].Kind]++
		excerpt := excerptOf(r, hang)
		w.journal.trouble("printing the report", w.Show(excerpt))
		entry := newEntry(excerpt)
		w.hook.start(ctx, excerpt, w.archive.add(entry), entry.json)
	}
	return found
}

func (w *watcher) close() {
	w.hook.running.Wait()
	w.archive.close()
	for _, target := range w.targets {
		target.Close()
	}
	for _, hung := range w.known {
		hung.Close()
	}
}

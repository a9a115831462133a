// Package watch looks for hangs again and again, and acts once on each: it saves
// a report, runs a command and keeps metrics. How to look is up to its caller.
package watch

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// Options say what to watch and what to do about a hang.
type Options struct {
	// PIDs are the processes to watch until they have all ended.
	PIDs []int
	// Look makes one report on those of PIDs that are left. If none were given, it gets none.
	// With an error it may still return a report, for its counts.
	Look  func(ctx context.Context, pids []int) (*model.Report, error)
	Every time.Duration
	// Grace is how long a hang must last before Command runs, and before Once ends the watch.
	// It is shown, saved and counted at first sight, for it may be gone by then.
	Grace time.Duration
	// Proven leaves out findings that are only likely. Once ends the watch at the first hang that lasts.
	Proven, Once bool

	Show           func(*model.Report) error // is called for each hang
	Dir            string                    // receives the reports
	Command        string                    // for the shell, or empty
	CommandTimeout time.Duration
	Metrics        string    // a file's path, or empty
	Log            io.Writer // must be safe for concurrent use
}

// Run watches until ctx ends or the processes do. With Once, it reports whether it met a hang that lasted.
func Run(ctx context.Context, options Options) (hung bool, err error) {
	w := &watcher{Options: options, logger: newLogger(options.Log), tracker: tracker{processes: map[int]*hungProcess{}}, metrics: newMetrics(options.Metrics)}
	w.archive = &archive{dir: options.Dir, logger: w.logger}
	w.hook = &hook{command: options.Command, timeout: options.CommandTimeout, logger: w.logger}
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
		case <-w.graceOver:
		case <-ctx.Done():
			return false, nil
		}
	}
	w.logger.printf("every watched process has ended")
	return false, nil
}

type watcher struct {
	Options
	targets []process
	tracker tracker
	logger  *logger
	archive *archive
	hook    *hook
	metrics *metrics
	// graceOver tells when a hang of the last look will have lasted. It is nil if nothing waits for that.
	graceOver <-chan time.Time
}

// hasTargets drops the named processes that have ended, so that a reused PID is not watched.
func (w *watcher) hasTargets() bool {
	w.targets = slices.DeleteFunc(w.targets, process.closeIfEnded)
	return len(w.targets) > 0 || len(w.PIDs) == 0
}

// round takes one look, and reports whether a hang has now lasted.
func (w *watcher) round(ctx context.Context) (lasted bool) {
	pids := list.Map(w.targets, func(p process) int { return p.PID })
	started := time.Now()
	w.graceOver = nil
	r, err := w.Look(ctx, pids)
	// If a named process has ended meanwhile, the look may be of another that has got its PID.
	if w.hasTargets(); ctx.Err() != nil || len(w.targets) < len(pids) {
		w.graceOver = time.After(0)
		return false
	}
	w.metrics.looked(r, err, started)
	w.archive.retry()
	if err == nil {
		lasted = w.act(ctx, r)
		if r.TimedOut {
			err = errors.New("it timed out, so hangs may be missed; raise --timeout")
		}
	}
	w.logger.noteOutcome("the look", err)
	w.logger.noteOutcome("writing the metrics", w.metrics.write(w.tracker.processes))
	return lasted
}

func (w *watcher) act(ctx context.Context, look *model.Report) (lasted bool) {
	r := *look
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f model.Finding) bool { return w.Proven && !f.IsCertain() })
	x := report.NewView(&r)
	if !w.tracker.update(x) {
		w.graceOver = time.After(0)
		return false
	}
	for _, hang := range w.tracker.justLasted(x, r.Findings, 0) {
		w.metrics.hangs[hang[0].Kind]++
		w.publish(x, excerptOf(&r, hang))
	}
	if w.Command == "" && !w.Once {
		return false
	}
	for _, hang := range w.tracker.justLasted(x, r.Findings, w.Grace) {
		lasted = true
		excerpt, first := excerptOf(&r, hang), w.tracker.causing(x, hang)[0]
		if first.saved == nil { // the hang has spread to this process
			w.publish(x, excerpt)
		}
		w.hook.start(ctx, excerpt, first.saved)
	}
	if at, pending := w.tracker.history.Due(r.Findings, w.Grace); pending {
		w.graceOver = time.After(time.Until(at))
	}
	return lasted
}

// publish shows and saves the report of one hang.
func (w *watcher) publish(x *report.View, excerpt *model.Report) {
	w.logger.noteOutcome("printing the report", w.Show(excerpt))
	saved := newSavedReport(excerpt)
	w.archive.add(saved)
	for _, p := range w.tracker.causing(x, excerpt.Findings) {
		p.saved = saved
	}
}

func (w *watcher) close() {
	w.hook.running.Wait()
	w.archive.close()
	for _, target := range w.targets {
		target.Close()
	}
	for _, hung := range w.tracker.processes {
		hung.Close()
	}
}

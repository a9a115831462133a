// Package diagnose observes, the same for every command: it reads and decodes, follows waits into other
// processes, confirms what seems hung, and names. It is the only loop from judging back to the system.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lockspy/internal/parallel"
	"lockspy/internal/warm"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/objfile"
	"lockspy/snapshot"
)

// Options say what to look at, and with what.
type Options struct {
	// Tree adds all descendants of the processes.
	Tree bool
	// Remote adds what another host needs to follow its own waits into this one.
	Remote bool
	// MayHaveEnded is set if it is no error that one of the processes cannot be read.
	MayHaveEnded bool
	// Files caches ELF files between looks. It may be nil.
	Files *objfile.Store
	// StalledAfter, if set, is the limit past which a wait that gets nowhere is a finding.
	StalledAfter time.Duration
	// History, if set, carries ages from one look to the next. Looks that share it must not overlap.
	History *model.History
	// Holders, if set, knows from a recording who holds a lock that records no holder.
	// The TIDs are those that the process itself knows.
	Holders func(pid int, address uint64) (tids []int, known bool)
	// Disowned, if set, knows from a recording that a lock was released by a thread that did not hold it.
	Disowned func(pid int, address uint64) bool
}

// look is the state of one pass through the pipeline.
type look struct {
	ctx     context.Context
	options Options
	host    snapshot.Host   // nil for a core file
	kernel  snapshot.Kernel // likewise
	began   time.Time

	subjects []*subject
	byPID    map[int]*subject
	// able are the processes that count as able to proceed without being subjects.
	able     map[int]bool
	followed int
	survey   *model.Survey
	notes    []model.Note
	sockets  []model.SocketEnd
	// searched is set once the system has been searched for the other side of a wait.
	searched bool
	// observed, if set, is the latest observation of all the subjects.
	observed *observer
	// duties has what dutiesIn has read, by dutiesKey.
	duties sync.Map
	// lastRead is when a thread was last read.
	lastRead time.Time

	// partial makes the report to give if time runs out.
	partial  atomic.Pointer[func() *model.Observation]
	sketched []sketch
}

// Live looks at running processes, and follows their waits into others. When ctx
// expires it returns what it has, marked as timed out.
func Live(ctx context.Context, host snapshot.Host, pids []int, options Options) (*model.Report, error) {
	l := newLook(ctx, host, options)
	return l.run(func() error {
		for i, id := range l.withDescendants(pids) {
			if l.byPID[id] != nil || id == os.Getpid() && i >= len(pids) {
				continue
			}
			p, err := l.readUnwinding(id)
			switch {
			case err != nil && i < len(pids) && !options.MayHaveEnded:
				return err
			case err != nil:
				l.cannotRead(id, err)
			case l.byPID[p.PID] == nil:
				l.readAsked(p)
			}
		}
		return nil
	})
}

// Survey is Live for many processes. It passes over those that cannot be read, and
// reports only those that are hung.
func Survey(ctx context.Context, host snapshot.Host, pids []int, options Options) (*model.Report, error) {
	l := newLook(ctx, host, options)
	l.survey = &model.Survey{}
	return l.run(func() error {
		pids := slices.Compact(slices.Sorted(slices.Values(l.withDescendants(pids))))
		suspects := make([]*subject, len(pids))
		var mu sync.Mutex
		parallel.For(len(pids), 1, func(i int) {
			suspect, err := l.screen(pids[i])
			mu.Lock()
			defer mu.Unlock()
			if suspects[i] = suspect; err == nil {
				l.survey.Read++
			} else if !errors.Is(err, snapshot.ErrNoProcess) {
				l.survey.Unreadable++
			}
		})
		for i, s := range suspects {
			if s == nil {
				l.able[pids[i]] = true
			} else if l.byPID[s.PID] == nil {
				l.add(s, true)
			}
		}
		return nil
	})
}

// Dump looks at a process in a core file.
func Dump(ctx context.Context, p *snapshot.Process, options Options) (*model.Report, error) {
	l := newLook(ctx, nil, options)
	return l.run(func() error {
		l.readAsked(l.newTarget(p))
		return nil
	})
}

func (l *look) readAsked(p *mutexstate.Target) {
	l.sketched = append(l.sketched, sketch{p.Process, p.Threads})
	l.publishSketch()
	effort := mutexstate.Quick
	if l.options.Remote { // any connection may be the far end of another host's
		effort = mutexstate.Thorough
	}
	l.read(l.add(l.newSubject(p, effort), true), true)
}

func newLook(ctx context.Context, host snapshot.Host, options Options) *look {
	if options.Files == nil {
		options.Files = objfile.NewStore(objfile.Options{})
	}
	l := &look{ctx: ctx, options: options, host: host, began: time.Now(), byPID: map[int]*subject{}, able: map[int]bool{os.Getpid(): true}}
	if host != nil {
		l.kernel = host.Kernel()
	}
	return l
}

// run runs the pipeline after gather has added the subjects. Any read of a sick process can
// block in the kernel, so the work is done apart, and is left behind when time is up.
func (l *look) run(gather func() error) (*model.Report, error) {
	type outcome struct {
		observation *model.Observation
		err         error
	}
	l.publishSketch()
	done := make(chan outcome, 1)
	go func() {
		warm.Stack()
		var result outcome
		defer func() { done <- result }()
		defer fence(&result.err)
		if result.err = gather(); result.err != nil {
			return
		}
		l.lastRead = time.Now()
		l.followLeads()
		draft := l.draft(l.settle())
		l.publish(draft.observation)
		draft.name()
		result.observation = draft.observation()
	}()
	select {
	case result := <-done:
		if result.err != nil {
			return nil, result.err
		}
		return l.judged(result.observation), nil
	case <-l.ctx.Done():
	}
	if !errors.Is(l.ctx.Err(), context.DeadlineExceeded) {
		return nil, l.ctx.Err()
	}
	o := (*l.partial.Load())()
	o.TimedOut = true
	return l.judged(o), nil
}

// fence turns a panic into an error, so that a target with unforeseen garbage in it
// neither ends a watch nor leaves a terminal in the UI's mode.
func fence(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v; please report it, with a core file of the target if you can", cause)
	}
}

func (l *look) publish(partial func() *model.Observation) { l.partial.Store(&partial) }

// patient returns a context for reading one process. It ends before the look's own does,
// so that there is time to report a process that blocks its readers.
func (l *look) patient() context.Context {
	deadline, ok := l.ctx.Deadline()
	if !ok {
		return l.ctx
	}
	patience := time.Until(deadline) * 3 / 4
	if l.survey != nil {
		patience /= 4 // one process must not cost all the others their turn
	}
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	context.AfterFunc(ctx, cancel)
	return ctx
}

// withDescendants returns pids, followed by their descendants if the whole tree is wanted.
func (l *look) withDescendants(pids []int) []int {
	all := slices.Clone(pids)
	seen := map[int]bool{}
	for i := 0; l.options.Tree && i < len(all); i++ {
		if task, ok := l.kernel.Task(all[i]); ok && !seen[task.PID] {
			seen[task.PID] = true
			for _, child := range l.kernel.Children(task.PID) {
				all = append(all, child.PID)
			}
		}
	}
	return all
}

func (l *look) cannotRead(pid int, err error) {
	l.able[pid] = true
	const mostNotes = 5
	if err != nil && !errors.Is(err, snapshot.ErrNoProcess) && len(l.notes) < mostNotes {
		l.notes = append(l.notes, model.Note{Kind: model.UnreadableProcess, PID: pid, Cause: err.Error()})
	}
}

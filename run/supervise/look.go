package supervise

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"lockspy/diagnose"
	"lockspy/internal/procfs"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/run/races"
	"lockspy/run/recorder"
	"lockspy/snapshot"
)

// lookTimeout bounds each look at the tree.
const lookTimeout = 10 * time.Second

// ErrExited is the error for a look at a command of which nothing is left.
var ErrExited = errors.New("the command has exited")

type looker func(context.Context, snapshot.Host, []int, diagnose.Options) (*model.Report, error)

// tally counts the findings of a poll: all, those that have lasted, and whether one of these is certain.
type tally struct {
	hangs, lasting int
	certain        bool
}

// poll looks for hangs without stopping anything, and takes a full look if there is news.
func (r *Run) poll(ctx context.Context) {
	survey, err := r.survey(ctx)
	if err != nil || survey.TimedOut {
		return
	}
	lasting := r.remember(survey)
	now := tally{len(survey.Findings), len(lasting), model.AnyCertain(lasting)}
	isNew := func(f model.Finding) bool { return r.history.JustLasted(f, 0) }
	if r.Seen != nil && now == r.surveyed && !slices.ContainsFunc(survey.Findings, isNew) {
		return
	}
	if r.Seen, r.surveyed = nil, now; now.hangs == 0 {
		return
	}
	if hang, err := r.Look(ctx); err == nil && len(hang.Findings) > 0 {
		r.Seen = hang
		r.Ended = r.options.OnHang(hang, r.remember(hang), r)
	}
}

func (r *Run) survey(ctx context.Context) (*model.Report, error) {
	_, tree := r.process.family()
	r.unrecorded.check(tree)
	survey, err := r.look(ctx, diagnose.Survey, tree, true)
	if err != nil || survey.TimedOut || len(survey.Findings) > 0 {
		return survey, err
	}
	// A survey takes waits on semaphores for idle ones, and leaves their processes out.
	var pids []int
	r.recording.current(func() { pids = r.Analysis.WorthACloserLook() })
	if pids = slices.DeleteFunc(pids, func(pid int) bool { return !slices.Contains(tree, pid) }); len(pids) > 0 {
		if closer, err := r.look(ctx, diagnose.Live, pids, true); err == nil {
			return closer, nil
		}
	}
	return survey, nil
}

// remember adds a look to the history, and returns its findings that have lasted.
func (r *Run) remember(look *model.Report) []model.Finding {
	r.history = r.history.After(model.NewIndex(look))
	return r.history.Lasting(look.Findings, r.options.Grace)
}

// hungFor returns for how long the command has been seen to hang.
func (r *Run) hungFor() (longest time.Duration) {
	if r.Seen != nil {
		for _, f := range r.Seen.Findings {
			longest = max(longest, r.history.Lasted(f))
		}
	}
	return longest
}

// Look reports on the command's whole tree, with the places where held locks were taken.
func (r *Run) Look(ctx context.Context) (look *model.Report, err error) {
	// A root may exit at any moment, and then the look fails.
	for range 5 {
		roots, refusals := readable(ctx, r.process.roots())
		if len(roots) == 0 {
			return nil, cmp.Or(errors.Join(refusals...), ErrExited)
		}
		if look, err = r.look(ctx, diagnose.Live, roots, false); err == nil {
			for _, refusal := range refusals {
				look.Notes = append(look.Notes, model.Note{Kind: model.LeftOut, Cause: refusal.Error()})
			}
			break
		}
	}
	return look, err
}

// readable puts its children in the place of each process that cannot be read, such as sudo or ssh-agent.
func readable(ctx context.Context, pids []int) (kept []int, refusals []error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: true})
	defer host.Close()
	kernel := host.Kernel()
	for i := 0; i < len(pids); i++ {
		switch _, err := host.Process(ctx, pids[i], nil); {
		case err == nil:
			kept = append(kept, pids[i])
		case !errors.Is(err, snapshot.ErrNoProcess):
			refusals = append(refusals, err)
			for _, child := range kernel.Children(pids[i]) {
				pids = append(pids, child.PID)
			}
		}
	}
	return kept, refusals
}

func (r *Run) look(ctx context.Context, how looker, pids []int, quick bool) (*model.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: quick || r.options.NoStop, Ages: r.options.StalledAfter > 0, Original: races.Original})
	defer host.Close()

	holders := r.Analysis.Holders(func(tid int) snapshot.Memory { return ptrace.Memory(tid) })
	ask := func(question func()) {
		if ctx.Err() == nil { // a look that was left behind must not touch the recording
			r.recording.current(question)
		}
	}
	look, err := how(ctx, host, pids, diagnose.Options{
		Tree: !quick, Files: r.options.Files, StalledAfter: r.options.StalledAfter, History: &r.ages,
		Holders: func(pid int, address uint64) (tids []int, known bool) {
			ask(func() { tids, known = holders.Of(pid, address) })
			return tids, known
		},
		Disowned: func(pid int, address uint64) (disowned bool) {
			ask(func() { disowned = holders.Disowned(pid, address) })
			return disowned
		},
	})
	if err == nil {
		r.recording.current(func() { look = holders.AddSemaphoreHolders(look, isStill) })
	}
	if err == nil && !quick {
		r.recording.current(func() { holders.AddTakings(look) })
		hideLibrary(look)
	}
	return look, err
}

// hideLibrary takes the frames of the preloaded library out of a look.
func hideLibrary(look *model.Report) {
	for i, stack := range look.Stacks {
		look.Stacks[i] = slices.DeleteFunc(slices.Clone(stack), func(f model.Frame) bool { return strings.Contains(f.Module, recorder.LibraryName) })
	}
}

// isStill reports whether a thread has slept ever since a look.
func isStill(t *model.Actor) bool {
	status, err := procfs.Root.Status(procfs.Path(t.TID, "status"))
	return err == nil && status.State == 'S' && status.Switches == t.Switches+t.OwnSwitches
}

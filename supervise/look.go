package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/diagnose"
	"lockspy/ptrace"
	"lockspy/recorder"
	"lockspy/report"
	"lockspy/snapshot"
)

// lookTimeout bounds each look at the tree.
const lookTimeout = 10 * time.Second

// ErrExited is the error for a look at a command of which nothing is left.
var ErrExited = errors.New("the command has exited")

type looker func(context.Context, snapshot.Host, []int, diagnose.Options) (*report.Report, error)

// poll looks for hangs without stopping anything, and takes a full look if there is a new one.
func (r *Run) poll(ctx context.Context) {
	_, tree := r.process.family()
	r.unrecorded.check(tree)
	survey, err := r.look(ctx, diagnose.Survey, tree, true)
	if err != nil || survey.TimedOut || r.Seen != nil && identify(survey) == r.surveyed {
		return
	}
	r.Seen, r.surveyed = nil, identify(survey)
	if len(survey.Findings) == 0 {
		return
	}
	if hang, err := r.Look(ctx); err == nil && len(hang.Findings) > 0 {
		r.Seen = hang
		r.Ended = r.options.OnHang(hang, r)
	}
}

func identify(r *report.Report) (hangs string) {
	for _, f := range r.Findings {
		hangs += fmt.Sprint(f.Kind, f.Certainty, f.Threads)
	}
	return hangs
}

// Look reports on the command's whole tree, with the places where held locks were taken.
func (r *Run) Look(ctx context.Context) (look *report.Report, err error) {
	// A root may exit at any moment, and then the look fails.
	for range 5 {
		roots, refusals := readable(ctx, r.process.roots())
		if len(roots) == 0 {
			return nil, cmp.Or(errors.Join(refusals...), ErrExited)
		}
		if look, err = r.look(ctx, diagnose.Live, roots, false); err == nil {
			for _, refusal := range refusals {
				look.Notes = append(look.Notes, fmt.Sprintf("Left out: %v.", refusal))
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
		switch _, err := host.Process(ctx, pids[i], false); {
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

func (r *Run) look(ctx context.Context, how looker, pids []int, quick bool) (*report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: quick || r.options.NoStop})
	defer host.Close()

	holders := r.Forecast.Holders(func(tid int) snapshot.Memory { return memory(tid) })
	look, err := how(ctx, host, pids, diagnose.Options{Tree: !quick, Files: r.options.Files, Holders: func(pid int, address uint64) (tids []int, known bool) {
		if ctx.Err() == nil { // a look that was left behind must not touch the recording
			r.recording.current(func() { tids, known = holders.Of(pid, address) })
		}
		return tids, known
	}})
	if err == nil && !quick {
		r.recording.current(func() { holders.AddTakings(look) })
		for i, stack := range look.Stacks {
			look.Stacks[i] = slices.DeleteFunc(slices.Clone(stack), func(f report.Frame) bool { return strings.Contains(f.Module, recorder.LibraryName) })
		}
	}
	return look, err
}

// memory is the memory of a live thread.
type memory int

func (tid memory) Read(p []byte, addr uint64) int {
	local := unix.Iovec{Base: &p[0]}
	local.SetLen(len(p))
	n, _ := unix.ProcessVMReadv(int(tid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(p)}}, 0)
	return max(n, 0)
}

package supervise

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/diagnose"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/run/explore/steer"
	"lockspy/run/recorder"
)

// theatre has the stages on which a command is run under the scheduler, and clears up after the runs.
type theatre struct {
	// ctx ends when lockspy is asked to.
	ctx     context.Context
	stop    context.CancelFunc
	command *Command
	options Options
	stages  []*steer.Stage
	// running is shared by the runs, and looking is taken by one look at a time.
	running sync.RWMutex
	looking sync.Mutex
	// points are the instructions at which threads switch too. They change only while no run is under way.
	points      []model.Point
	breakpoints []recorder.Point
	runs        []int // of each stage
	orphans     process
	children    *os.File // lists those of the first thread; nil if the kernel does not
	kept        bool     // a hung or crashed run is to stay
}

func (c *Command) newTheatre(ctx context.Context, options Options, stages int) (*theatre, error) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), stages+1)) // each stage keeps one while it waits
	t := &theatre{command: c, options: options, runs: make([]int, stages)}
	t.orphans.strangers = t.orphans.roots()
	t.children, _ = os.Open(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	t.ctx, t.stop = signal.NotifyContext(ctx, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	mayFork := c.hasOnlySystemLibraries()
	for range stages {
		stage, err := steer.NewStage(steer.Command{Environment: c.inherited.Environment, Start: t.start, MayFork: mayFork, Look: t.look, Grace: options.Grace})
		if err != nil {
			t.close()
			return nil, err
		}
		t.stages = append(t.stages, stage)
	}
	return t, nil
}

func (t *theatre) close() {
	t.sweep()
	for _, stage := range t.stages {
		stage.Close()
	}
	t.children.Close()
	t.stop()
}

func (t *theatre) usePoints(points []model.Point) {
	t.points = points[:min(len(points), recorder.MostPoints)]
	t.breakpoints = list.Map(t.points, breakpointOf)
}

// run makes one run on a stage. Different stages may be used at once.
func (t *theatre) run(ctx context.Context, stage int, options steer.Options) (*steer.Run, error) {
	const sweepEvery = 64 // runs of a stage, since a sweep holds up the others
	options.Points = t.breakpoints
	t.running.RLock()
	run, err := t.stages[stage].Run(ctx, options)
	t.running.RUnlock()
	if err == nil && run.Kept {
		t.kept = true
	}
	if t.runs[stage]++; len(t.stages) == 1 || t.runs[stage]%sweepEvery == 0 {
		t.sweep()
	}
	return run, err
}

// renew gives a stage's next run a new layout of memory.
func (t *theatre) renew(stage int) {
	t.running.RLock()
	defer t.running.RUnlock()
	t.stages[stage].Dismiss()
}

// sweep ends the processes that have left their run's group.
func (t *theatre) sweep() {
	t.running.Lock()
	defer t.running.Unlock()
	if !t.kept && t.hasOrphans() {
		for _, stage := range t.stages {
			stage.Dismiss()
		}
		t.orphans.childEnded = make(chan os.Signal, 1)
		signal.Notify(t.orphans.childEnded, unix.SIGCHLD)
		t.orphans.endTree()
		signal.Stop(t.orphans.childEnded)
	}
}

// hasOrphans is asked after every run. The kernel gives orphans to a process's first thread, so one short list will do.
func (t *theatre) hasOrphans() bool {
	isStray := func(pid int) bool {
		return !slices.Contains(t.orphans.strangers, pid) && !slices.ContainsFunc(t.stages, func(s *steer.Stage) bool { return s.Keeps(pid) })
	}
	if t.children == nil {
		return slices.ContainsFunc(t.orphans.roots(), isStray)
	}
	var text [4096]byte
	n, _ := t.children.ReadAt(text[:], 0)
	return n == len(text) || slices.ContainsFunc(strings.Fields(string(text[:n])), func(field string) bool {
		pid, _ := strconv.Atoi(field)
		return isStray(pid)
	})
}

func (t *theatre) start(env []string, output *os.File) (pid int, err error) {
	command, done, err := t.command.apart(output)
	if err != nil {
		return 0, err
	}
	defer done() //nolint:errcheck // it closes a file that was only read
	if pid, err = command.spawn(env); err != nil {
		return 0, startError(command.argv[0], err)
	}
	return pid, nil
}

func (t *theatre) look(ctx context.Context, command int, pids []int, holders func(int, uint64) ([]int, bool)) (*model.Report, error) {
	t.looking.Lock()
	defer t.looking.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
	defer cancel()
	if pids, _ = readable(ctx, pids); len(pids) == 0 {
		return nil, ErrExited
	}
	host := ptrace.NewHost(ptrace.Options{NoStop: t.options.NoStop, Unforked: command})
	defer host.Close()
	look, err := diagnose.Live(ctx, host, pids, diagnose.Options{Tree: true, Files: t.options.Files, Holders: holders})
	if err == nil {
		hideLibrary(look)
	}
	return look, err
}

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"lockspy/diagnose"
	"lockspy/internal/procfs"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/tui"
)

func attachCommand() *cli.Command {
	return &cli.Command{
		Name:      "attach",
		Usage:     "browse live processes in the terminal; without a PID, pick one from a list",
		ArgsUsage: "[PID | HOST:PID]...",
		Description: `The processes run on while you browse. Without a terminal, or with --format or
--output, this writes a report as snapshot does. The exit status is snapshot's.

   lockspy attach
   lockspy attach 4121
   lockspy attach --tree $(pidof -s nginx)
   lockspy attach --hosts web2,db web1:4121`,
		Flags:  slices.Concat(reportFlags(), lookFlags(), hostsFlags()),
		Action: attach,
	}
}

func attach(ctx context.Context, command *cli.Command) error {
	targets := command.Args().Slice()
	pids, arePIDs := parsePIDs(targets)
	switch {
	case wantsHosts(command):
		return attachToHosts(ctx, command)
	case !isInteractive(command) && len(targets) == 0:
		return errors.New("name a PID, since there is no terminal to pick one in; to find hung processes, try: lockspy scan")
	case !isInteractive(command) || !arePIDs:
		return view(ctx, command, func(ctx context.Context) (*model.Report, error) { return lookAtTargets(ctx, command, targets) })
	case len(pids) == 0:
		return statusOfLast(command)(tui.Pick(ctx, choices(command)))
	default:
		return statusOfLast(command)(tui.Browse(ctx, liveTarget(command, "process "+strings.Join(targets, " "), pids, ptrace.NewCommands())))
	}
}

func choices(command *cli.Command) tui.Choices {
	options := lookOptions(command)
	options.Tree = false
	commands := ptrace.NewCommands()
	return tui.Choices{
		Commands: commands.Of,
		List: func() ([]tui.Process, error) {
			listed, err := ptrace.List()
			processes := make([]tui.Process, len(listed))
			for i, l := range listed {
				processes[i] = tui.Process{PID: l.PID, Name: l.Name, User: l.User, Threads: l.Threads}
			}
			return processes, err
		},
		Survey: func(ctx context.Context, pids []int) (*model.Report, error) {
			return diagnose.Patiently(ctx, options, func() (*model.Report, error) { return survey(ctx, command, pids, options) })
		},
		Open: func(p tui.Process) tui.Target { return liveTarget(command, p.Name, []int{p.PID}, commands) },
	}
}

// liveTarget looks at processes again and again, for as long as one of them lives.
func liveTarget(command *cli.Command, name string, ids []int, commands *ptrace.Commands) tui.Target {
	options := lookOptions(command)
	var pinned, added []procfs.Process
	again := func(ctx context.Context, more ...int) (*model.Report, error) {
		pids := living(pinned)
		if len(pids) == 0 {
			return nil, tui.ErrExited
		}
		defer options.Files.Sweep()
		debug.SetGCPercent(100) // from here on the earlier reports are garbage
		r, err := lookAtProcesses(ctx, command, slices.Concat(pids, living(added), more), options)
		if len(living(pinned)) == 0 { // so this report is of its end, not of its hang
			return nil, tui.ErrExited
		}
		if err == nil {
			added = append(added, pin(r, more)...)
		}
		return r, err
	}
	return tui.Target{
		Name: name, OpenSource: openSource, Commands: commands.Of,
		// Only further looks can tell for how long a holder that runs has had its lock.
		KeepLooking: options.StalledAfter > 0,
		First: func(ctx context.Context) (*model.Report, error) {
			postponeCollection(lookMB, 100)
			r, err := lookAtProcesses(ctx, command, ids, options)
			if err == nil {
				pinned = pin(r, ids)
			}
			return r, err
		},
		Again: func(ctx context.Context) (*model.Report, error) { return again(ctx) },
		Add: func(ctx context.Context, process model.ProcessID) (*model.Report, error) {
			if process.Host != "" {
				return nil, errors.New("it is on another host")
			}
			return again(ctx, process.PID)
		},
	}
}

// openSource opens a file as a process itself would, so that a container's path never shows a file of the host.
func openSource(pid int, path string) (*os.File, error) {
	if filepath.IsAbs(path) {
		return ptrace.OpenIn(pid, path)
	}
	cwd, _ := os.Readlink(procfs.Path(pid, "cwd"))
	if filepath.Ext(path) == ".java" { // a class records no more than its package
		for _, root := range []string{"src/main/java", "src/test/java", "src"} {
			if file, err := ptrace.OpenIn(pid, filepath.Join("/", cwd, root, path)); err == nil {
				return file, nil
			}
		}
	}
	return ptrace.OpenIn(pid, filepath.Join("/", cwd, path))
}

// pin pins the processes that some PIDs or TIDs stand for in a report.
func pin(r *model.Report, ids []int) []procfs.Process {
	var pinned []procfs.Process
	for _, pid := range ids {
		if i := slices.IndexFunc(r.Threads, func(t model.Actor) bool { return t.TID == pid }); i >= 0 {
			pid = r.Threads[i].PID
		}
		pinned = append(pinned, procfs.Pin(pid))
	}
	return pinned
}

func living(pinned []procfs.Process) []int {
	var pids []int
	for _, p := range pinned {
		if !p.Ended() {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/watch"
)

func watchCommand() *cli.Command {
	return &cli.Command{
		Name:      "watch",
		Usage:     "keep looking without stopping; for each hang, save a report and run a command",
		ArgsUsage: "[PID...]",
		Description: `Without a PID it watches every process. The command gets the JSON report on stdin, and
LOCKSPY_PID, _PIDS, _NAME, _CONTAINER, _UNIT, _VERDICT, _CERTAINTY, _SUMMARY and _REPORT in its environment.

   sudo lockspy watch --dir /var/lib/lockspy
   lockspy watch 4121 --proven --exec 'kill -ABRT "$LOCKSPY_PID"'
   lockspy watch 4121 --tree --once --every 1s`,
		Flags: append([]cli.Flag{
			durationFlag("every", 10*time.Second, "look once in each `DURATION`"),
			&cli.StringFlag{Name: "dir", Value: ".", Usage: "save a JSON report of each hang in `DIR`", TakesFile: true},
			graceFlag(defaultGrace, "hold back --exec and --once until a hang has lasted `DURATION`; may be 0"),
			&cli.StringFlag{Name: "exec", Usage: "run the shell command `CMD` for each hang that lasts"},
			durationFlag("exec-timeout", 5*time.Minute, "end that command after `DURATION`"),
			&cli.BoolFlag{Name: "once", Usage: "exit 1 at the first hang that lasts"},
			&cli.BoolFlag{Name: "proven", Usage: "ignore findings that are only likely"},
			&cli.StringFlag{Name: "metrics", Usage: "keep Prometheus metrics in the textfile `FILE`", TakesFile: true},
			treeFlag(), formatFlag(), allFlag(),
		}, surveyFlags()...),
		Action: runWatch,
	}
}

func runWatch(ctx context.Context, command *cli.Command) error {
	ctx, stop := signal.NotifyContext(ctx, endingSignals()...)
	defer stop()
	// A reader of stdout that has gone away must not end the watch before the report is saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	pids, err := readablePIDs(ctx, command)
	if err != nil {
		return err
	}
	options := lookOptions(command)
	hung, err := watch.Run(ctx, watch.Options{
		PIDs: pids,
		Look: func(ctx context.Context, pids []int) (*model.Report, error) {
			defer options.Files.Sweep()
			return survey(ctx, command, pids, options)
		},
		Show:  func(r *model.Report) error { return writeAs(command, r, os.Stdout) },
		Every: command.Duration("every"), Grace: command.Duration("grace"), Proven: command.Bool("proven"), Once: command.Bool("once"),
		Dir: command.String("dir"), Metrics: command.String("metrics"), Log: os.Stderr,
		Command: command.String("exec"), CommandTimeout: command.Duration("exec-timeout"),
	})
	if hung {
		return exitHung
	}
	return err
}

// endingSignals leaves out one that was ignored from the start, as nohup ignores SIGHUP.
func endingSignals() []os.Signal {
	return append(slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGINT}, signal.Ignored), syscall.SIGTERM)
}

// readablePIDs returns the processes that the arguments name. It refuses one that cannot be read, whose hangs the watch would never see.
func readablePIDs(ctx context.Context, command *cli.Command) ([]int, error) {
	pids, ok := parsePIDs(command.Args().Slice())
	if !ok {
		return nil, fmt.Errorf("watch takes PIDs, not %q; try: lockspy watch $(pidof NAME)", strings.Join(command.Args().Slice(), " "))
	}
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: true})
	defer host.Close()
	for i, id := range pids {
		p, err := host.Process(ctx, id, nil)
		if err != nil {
			return nil, err
		}
		pids[i] = p.PID
		host.Release(p)
	}
	return pids, nil
}

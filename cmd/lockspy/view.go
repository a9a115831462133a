package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/tui"
)

func viewCommand() *cli.Command {
	return &cli.Command{
		Name:      "view",
		Usage:     "browse a saved report, a core file or a recording in the terminal",
		ArgsUsage: "FILE | -",
		Description: `Without a terminal, or with --format or --output, this writes a report as
snapshot does. The exit status is snapshot's.

   lockspy view hang.json
   lockspy view --debug-dir ./symbols core.4121
   ssh prod lockspy snapshot --format json 4121 | lockspy view -`,
		Flags: slices.Concat(reportFlags(), []cli.Flag{timeoutFlag(), debugDirFlag(), sysrootFlag(), debuginfodFlag()}),
		Action: func(ctx context.Context, command *cli.Command) error {
			if command.NArg() != 1 {
				return errors.New("name one saved report, core file or recording; for a live process, try: lockspy attach PID")
			}
			return view(ctx, command, func(ctx context.Context) (*model.Report, error) {
				return lookAtFile(ctx, command, command.Args().First())
			})
		},
	}
}

// view browses the one report that a look yields, or writes it if it cannot be browsed.
func view(ctx context.Context, command *cli.Command, look tui.Look) error {
	postponeCollection(lookMB, 100)
	if command.Bool("debuginfod") {
		// Downloads show their progress, so they come before the UI takes the terminal.
		r, err := look(ctx)
		if err != nil {
			return err
		}
		addDownloadedSymbols(ctx, command, r)
		look = func(context.Context) (*model.Report, error) { return r, nil }
	}
	if isInteractive(command) {
		return statusOfLast(command)(tui.Browse(ctx, tui.Target{Name: strings.Join(command.Args().Slice(), " "), First: look}))
	}
	r, err := look(ctx)
	if err != nil {
		return err
	}
	return deliver(command, r)
}

// isInteractive reports whether to open the UI. If the file comes on stdin, keys are read from /dev/tty.
func isInteractive(command *cli.Command) bool {
	hasTerminal := tui.Available() || command.Args().First() == "-" && tui.CanDraw()
	return hasTerminal && !command.IsSet("format") && !command.IsSet("output")
}

// statusOfLast turns what the UI returns into the exit status of the last report that it showed.
func statusOfLast(command *cli.Command) func(*model.Report, error) error {
	return func(last *model.Report, err error) error {
		if last == nil {
			return err
		}
		return statusOf(command, last)
	}
}

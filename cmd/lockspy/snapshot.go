package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"lockspy/diagnose"
	"lockspy/ptrace"
	"lockspy/report"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name:      "snapshot",
		Usage:     "write one report on live processes, a core file or a saved report",
		ArgsUsage: "PID... | FILE | -",
		Description: `Exits 1 if something is hung, 0 if not, and 2 if it could not look.

   lockspy snapshot 4121
   lockspy snapshot --all --tree $(pidof nginx)
   lockspy snapshot --format json --output hang.json 4121
   lockspy snapshot --format dot hang.json | dot -Tsvg > hang.svg`,
		Flags: slices.Concat(reportFlags(), lookFlags()),
		Action: func(ctx context.Context, command *cli.Command) error {
			r, err := lookAtTargets(ctx, command, command.Args().Slice())
			if err != nil {
				return err
			}
			return deliver(command, r)
		},
	}
}

func lookAtTargets(ctx context.Context, command *cli.Command, targets []string) (*report.Report, error) {
	if len(targets) == 0 {
		return nil, errors.New("name a PID, a core file or a saved report; to find hung processes, try: lockspy scan")
	}
	if pids, ok := parsePIDs(targets); ok {
		return lookAtProcesses(ctx, command, pids, lookOptions(command))
	}
	if len(targets) > 1 {
		return nil, errors.New("a file is a report of its own: name either PIDs or one file, and run lockspy once for each file")
	}
	return lookAtFile(ctx, command, targets[0])
}

// lookAtProcesses takes one look under --no-stop and --timeout.
func lookAtProcesses(ctx context.Context, command *cli.Command, pids []int, options diagnose.Options) (*report.Report, error) {
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: command.Bool("no-stop")})
	defer host.Close()
	return diagnose.Live(ctx, host, pids, options)
}

// lookAtFile opens a saved report, or analyses a core file or a recording. "-" is stdin.
func lookAtFile(_ context.Context, _ *cli.Command, path string) (*report.Report, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%q is neither a PID nor a file; for a process of that name, try: lockspy %s $(pidof %[1]q)", path, "snapshot")
		} else if err != nil {
			return nil, err
		}
		defer file.Close()
	}
	r, err := report.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

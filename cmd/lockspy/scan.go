package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"lockspy/diagnose"
	"lockspy/model"
	"lockspy/ptrace"
)

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:  "scan",
		Usage: "look at every process without stopping any, and report the hung ones",
		Description: `Exits 1 if something is hung, 0 if not, and 2 if it could not look.

   sudo lockspy scan
   sudo lockspy scan --format json --output hung.json
   lockspy scan --hosts web1,web2,db --stalled-after 30s`,
		Flags: slices.Concat(reportFlags(), surveyFlags(), hostsFlags(), []cli.Flag{lookAgainFlag()}),
		Action: func(ctx context.Context, command *cli.Command) error {
			if command.Args().Present() {
				return fmt.Errorf("scan looks at every process and takes no arguments; try: lockspy snapshot --no-stop %s", command.Args().First())
			}
			if wantsHosts(command) {
				return reportOnHosts(ctx, command)
			}
			options := lookOptions(command)
			return deliverLasting(command, func() (*model.Report, error) {
				r, err := diagnose.Patiently(ctx, options, func() (*model.Report, error) { return survey(ctx, command, nil, options) })
				if r != nil {
					r = r.OnlyHung()
				}
				return r, err
			})
		},
	}
}

// surveyFlags say how many processes are read. A survey never stops a thread, and it is no error to ask for that.
func surveyFlags() []cli.Flag {
	return []cli.Flag{stalledAfterFlag(), timeoutFlag(), debugDirFlag(), &cli.BoolFlag{Name: "no-stop", Hidden: true}}
}

// survey takes one look under --timeout at some processes, or at all if none is named.
// If it could read none of them, it returns the report and an error.
func survey(ctx context.Context, command *cli.Command, pids []int, options diagnose.Options) (*model.Report, error) {
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	if len(pids) == 0 {
		all, err := ptrace.List()
		if err != nil {
			return nil, err
		}
		for _, process := range all {
			pids = append(pids, process.PID)
		}
		options.Tree = false
	}
	host := ptrace.NewHost(ptrace.Options{NoStop: true, Ages: options.StalledAfter > 0})
	defer host.Close()
	r, err := diagnose.Survey(ctx, host, pids, options)
	if err == nil && r.Survey != nil && r.Survey.Read == 0 && r.Survey.Unreadable > 0 {
		err = errNothingRead()
	}
	return r, err
}

func errNothingRead() error {
	return errors.New("no process could be read; run lockspy as root, or see why with: lockspy snapshot PID")
}

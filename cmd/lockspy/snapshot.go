package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"lockspy/corefile"
	"lockspy/diagnose"
	"lockspy/internal/warm"
	"lockspy/judge"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/run/trace"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name:      "snapshot",
		Usage:     "write one report on live processes, a core file, a recording or a saved report",
		ArgsUsage: "(PID | HOST:PID | FILE | -)...",
		Description: `Exits 1 if something is hung, 0 if not, and 2 if it could not look.

   lockspy snapshot 4121
   lockspy snapshot --all --tree $(pidof nginx)
   lockspy snapshot --hosts web2,db web1:4121
   coredumpctl dump ledgerd | lockspy snapshot -
   lockspy snapshot --format json --output hang.json 4121
   lockspy snapshot --format dot hang.json | dot -Tsvg > hang.svg`,
		Flags: slices.Concat(ciFlags(outputFlag()), lookFlags(), hostsFlags(), []cli.Flag{lookAgainFlag(), sysrootFlag(), debuginfodFlag()}),
		Action: func(ctx context.Context, command *cli.Command) error {
			if wantsModel(command) {
				return exportModel(command)
			}
			postponeCollection(lookMB, 100)
			if command.String("format") == "json" {
				go func() { warm.Stack(); model.PrepareJSON() }()
			}
			targets := command.Args().Slice()
			if len(targets) > 0 && wantsHosts(command) {
				return reportOnHosts(ctx, command)
			}
			if _, live := parsePIDs(targets); !live && command.Duration("grace") > 0 {
				return errors.New("--grace looks twice, so it takes only live processes; leave it out for a file")
			}
			return deliverLasting(command, func() (*model.Report, error) {
				r, err := lookAtTargets(ctx, command, targets)
				if err == nil {
					addDownloadedSymbols(ctx, command, r)
				}
				return r, err
			})
		},
	}
}

func lookAtTargets(ctx context.Context, command *cli.Command, targets []string) (*model.Report, error) {
	if len(targets) == 0 {
		return nil, errors.New("name a PID, a core file or a saved report; to find hung processes, try: lockspy scan")
	}
	var live []int
	var reports []*model.Report
	for _, target := range targets {
		if pids, ok := parsePIDs([]string{target}); ok {
			live = append(live, pids...)
			continue
		}
		r, err := lookAtFile(ctx, command, target)
		if err != nil {
			return nil, err
		}
		reports = append(reports, r)
	}
	if len(live) > 0 {
		options := lookOptions(command)
		r, err := diagnose.Patiently(ctx, options, func() (*model.Report, error) { return lookAtProcesses(ctx, command, live, options) })
		if err != nil {
			return nil, err
		}
		reports = append(reports, r)
	}
	joined, err := judge.Join(reports...)
	if err != nil {
		return nil, fmt.Errorf("these cannot be one report: %w; run lockspy once for each", err)
	}
	if limit := model.AgeOf(command.Duration("stalled-after")); limit > 0 && limit != joined.StalledAfter { // a saved look has its ages
		joined.StalledAfter = limit
		joined = judge.Again(joined)
	}
	return joined, nil
}

// lookAtProcesses takes one look under --no-stop and --timeout.
func lookAtProcesses(ctx context.Context, command *cli.Command, pids []int, options diagnose.Options) (*model.Report, error) {
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	host := ptrace.NewHost(ptrace.Options{NoStop: command.Bool("no-stop"), Stop: command.Bool("stop"), Ages: options.StalledAfter > 0})
	defer host.Close()
	return diagnose.Live(ctx, host, pids, options)
}

// lookAtFile opens a saved report, or analyses a core file or a recording. "-" is stdin.
func lookAtFile(ctx context.Context, command *cli.Command, path string) (*model.Report, error) {
	// Unpacking a large core takes long, so only a deadline that was asked for covers it.
	if command.IsSet("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = withTimeout(ctx, command)
		defer cancel()
	}
	in, err := within(ctx, func() (*input, error) { return openInput(command, path) })
	if err != nil {
		return nil, err
	}
	defer in.close()
	var r *model.Report
	switch {
	case corefile.Recognises(in.Reader):
		r, err = lookAtCore(ctx, command, in)
	case trace.Is(in.Reader):
		r, err = within(ctx, func() (*model.Report, error) {
			_, r, err := replayTrace(command, in)
			return r, err
		})
	default:
		r, err = within(ctx, func() (*model.Report, error) {
			r, err := model.Read(in)
			if err == nil {
				addLocalSymbols(command, r)
			}
			return r, err
		})
	}
	if errors.Is(err, model.ErrForeign) {
		err = fmt.Errorf("not a core file, and %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return r, nil
}

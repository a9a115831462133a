package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"lockspy/diagnose"
	"lockspy/fleet"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/ptrace/peers"
)

// observeCommand is what --hosts runs on each host.
func observeCommand() *cli.Command {
	return &cli.Command{
		Name: fleet.Command, Hidden: true,
		Usage: "answer another lockspy of the same version, which runs this for --hosts",
		Flags: append(lookFlags(), &cli.BoolFlag{Name: "again"}, &cli.StringSliceFlag{Name: "far-end"}),
		Action: func(ctx context.Context, command *cli.Command) error {
			return fleet.Answer(ctx, os.Stdout, version, func(ctx context.Context) (*model.Report, error) { return observe(ctx, command) })
		},
	}
}

func observe(ctx context.Context, command *cli.Command) (*model.Report, error) {
	pids, arePIDs := parsePIDs(command.Args().Slice())
	if !arePIDs {
		return nil, errors.New("observe takes only PIDs")
	}
	options := lookOptions(command)
	options.Remote = true
	if len(pids) == 0 && !command.Bool("again") {
		return diagnose.Patiently(ctx, options, func() (*model.Report, error) { return survey(ctx, command, nil, options) })
	}
	var connections []model.Ends
	for _, text := range command.StringSlice("far-end") {
		ends, err := fleet.ParseConnection(text)
		if err != nil {
			return nil, err
		}
		connections = append(connections, ends)
	}
	if len(connections) > 0 {
		pids = list.Distinct(slices.Concat(pids, peers.New().FarEnds(connections)))
	}
	options.MayHaveEnded = command.Bool("again")
	return diagnose.Patiently(ctx, options, func() (*model.Report, error) { return lookAtProcesses(ctx, command, pids, options) })
}

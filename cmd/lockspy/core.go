package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"lockspy/corefile"
	"lockspy/diagnose"
	"lockspy/model"
)

func sysrootFlag() cli.Flag {
	return &cli.StringFlag{Name: "sysroot", Usage: "find a core's program and libraries under `DIR`, as if that were /", TakesFile: true}
}

func lookAtCore(ctx context.Context, command *cli.Command, in *input) (*model.Report, error) {
	core, err := within(ctx, func() (*corefile.Core, error) {
		return corefile.Read(ctx, in.file, in.Reader, command.String("sysroot"))
	})
	if err != nil {
		return nil, err
	}
	defer core.Close()
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	r, err := diagnose.Dump(ctx, core.Process, lookOptions(command))
	if err != nil {
		return nil, err
	}
	if info, err := in.file.Stat(); err == nil && info.Mode().IsRegular() {
		r.Taken = info.ModTime() // a core does not say when it was dumped
	}
	return r, nil
}

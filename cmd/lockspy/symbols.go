package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/objfile"
	"lockspy/objfile/symbolize"
)

// downloadTimeout is the deadline of all downloads together, unless --timeout gives one.
const downloadTimeout = 2 * time.Minute

func debuginfodFlag() cli.Flag {
	return &cli.BoolFlag{
		Name: "debuginfod", Usage: "download missing debug files from the servers in $DEBUGINFOD_URLS",
		Action: func(_ context.Context, _ *cli.Command, wanted bool) error {
			if !wanted {
				return nil
			}
			return symbolize.CheckDebuginfod()
		},
	}
}

func checkDebugDirs(dirs []string) error {
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w; name a folder of debug files or unstripped binaries", errors.Unwrap(err))
		}
	}
	return nil
}

// addLocalSymbols applies --debug-dir to a saved report.
func addLocalSymbols(command *cli.Command, r *model.Report) {
	if !command.IsSet("debug-dir") {
		return
	}
	store := lookOptions(command).Files
	absent := symbolize.Later(r, func(buildID string) *objfile.Detached { return store.Detached(buildID) })
	for _, wanted := range absent {
		if !command.Bool("debuginfod") && isProgram(r, wanted.Module) {
			r.Notes = append(r.Notes, model.Note{Kind: model.NotInDebugDir, Subject: wanted.Module, Cause: wanted.BuildID})
		}
	}
}

func isProgram(r *model.Report, module string) bool {
	return slices.ContainsFunc(r.Processes, func(p model.Process) bool { return p.Executable == module })
}

// addDownloadedSymbols applies --debuginfod. It follows the look, so a slow server cannot spoil that.
func addDownloadedSymbols(ctx context.Context, command *cli.Command, r *model.Report) {
	if !command.Bool("debuginfod") {
		return
	}
	timeout := downloadTimeout
	if command.IsSet("timeout") {
		timeout = command.Duration("timeout")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A store remembers that a shared file was missing, so the one that finds out is not used for names.
	probe := lookOptions(command).Files
	paths := map[string][]string{}
	for _, wanted := range symbolize.Missing(r) {
		var err error
		paths[wanted.BuildID], err = symbolize.Download(ctx, wanted, probe, os.Stderr)
		if err != nil && (ctx.Err() != nil || !objfile.IsLibc(wanted.Module)) {
			r.Notes = append(r.Notes, model.Note{Kind: model.NotDownloaded, Subject: wanted.Module, Cause: err.Error()})
		}
	}
	store := lookOptions(command).Files
	symbolize.Later(r, func(buildID string) *objfile.Detached { return store.Detached(buildID, paths[buildID]...) })
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/objfile"
	"lockspy/static"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "find locking faults in programs and libraries without running them",
		ArgsUsage: "FILE...",
		Description: `Exits 1 if it finds a fault, 0 if not, and 2 if it finds none and a file could not be checked.
With --all, a DOT or JSON report has the whole lock-order graph.

   lockspy lint ./server
   lockspy lint --debug-dir ./symbols ./server ./libstore.so
   lockspy lint --format json ./server | lockspy view -`,
		Flags: append(ciFlags(outputFlag()), debugDirFlag()),
		Action: func(_ context.Context, command *cli.Command) error {
			files := command.Args().Slice()
			if len(files) == 0 {
				return errors.New("name a program or a library, as in: lockspy lint ./server")
			}
			for _, file := range files {
				if info, err := os.Stat(file); err == nil && isOutput(command, info) {
					return fmt.Errorf("the report would overwrite %s; choose another --output", file)
				}
			}
			postponeCollection(400, 50)
			progress, clearProgress := lintProgress()
			r, failures := static.Lint(files, static.Options{
				Files:     objfile.Options{DebugDirs: command.StringSlice("debug-dir")},
				AllOrders: command.Bool("all") && !strings.EqualFold(command.String("format"), "text"),
				Progress:  progress,
			})
			clearProgress()
			for _, failure := range failures {
				say("%v", failure)
			}
			if r != nil {
				r.Taken = time.Now()
				if err := deliver(command, r); err != nil || len(failures) == 0 {
					return err
				}
			}
			return exitFailed
		},
	}
}

// lintProgress keeps one line up to date on a terminal, once the work has lasted a moment.
func lintProgress() (show func(file string, percent int), erase func()) {
	const interval = 500 * time.Millisecond
	status, last := newStatusLine(), time.Now()
	var mu sync.Mutex
	return func(file string, percent int) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) >= interval {
			last = time.Now()
			status.show(fmt.Sprintf("checking %s: %d%%", path.Base(file), percent))
		}
	}, status.erase
}

package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/demo"
	"lockspy/model"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:        "demo",
		Usage:       "build a small program that deadlocks, diagnose it, and clean up",
		Description: "Needs a C compiler. Exits 0 when it has found the deadlock.",
		Flags:       []cli.Flag{formatFlag(), outputFlag(), allFlag(), timeoutFlag()},
		Action:      runDemo,
	}
}

func runDemo(ctx context.Context, command *cli.Command) error {
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer release()
	pid, stop, err := demo.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := withTimeout(ctx, command)
	defer cancel()
	for ; ; time.Sleep(5 * time.Millisecond) {
		r, err := lookAtProcesses(ctx, command, []int{pid}, lookOptions(command))
		if err != nil {
			return err
		}
		if r.TimedOut {
			return deliver(command, r)
		}
		// It takes the program a moment to get there, and its main thread to join.
		if r.Verdict == model.Deadlock && len(r.Findings[0].Blocked) > 0 {
			return writeReport(command, r, os.Stdout)
		}
	}
}

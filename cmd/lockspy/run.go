package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/charmbracelet/x/term"
	"github.com/urfave/cli/v3"

	"lockspy/internal/safefile"
	"lockspy/model"
	"lockspy/report/text"
	"lockspy/run/analysis"
	"lockspy/run/supervise"
	"lockspy/tui"
)

// The statuses of timeout(1) and of a shell.
const (
	exitTimedOut    exitStatus = 124
	exitCannotStart exitStatus = 126
	exitNotFound    exitStatus = 127
)

func runCommand() *cli.Command {
	output := &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the report to `FILE`, not to stderr", TakesFile: true}
	return &cli.Command{
		Name:      "run",
		Usage:     "run a command; report a hang when it happens, and deadlocks that could have happened",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: `The command needs no rebuild, and keeps its stdin, stdout and terminal. The report goes
to stderr. Exits 1 with a finding, 124 after --timeout, and else as the command does.

   lockspy run -- ./server --port 8080
   lockspy run --timeout 10m -- make check
   lockspy run --keep-going --baseline known.json -f junit -o locks.xml -- ctest
   lockspy run --races -- ./test_cache
   lockspy run --confirm -- ./test_bank
   lockspy run --trace bank.trace -- ./test_bank; lockspy view bank.trace`,
		Flags: append(ciFlags(output),
			durationFlag("timeout", 0, "after `DURATION`, report on the command and its descendants, and end them"),
			graceFlag(defaultGrace, "end the command only when a proven hang has lasted `DURATION`; may be 0"),
			&cli.BoolFlag{Name: "keep-going", Aliases: []string{"k"}, Usage: "end only the hung process and its descendants, so that the rest of a suite runs"},
			&cli.BoolFlag{Name: "end-likely", Usage: "end a hang that is only likely too, once it has lasted"},
			&cli.BoolFlag{Name: "confirm", Usage: "prove each potential deadlock: run the command again, and steer it into it"},
			&cli.BoolFlag{Name: "races", Usage: "also find data races; the command runs several times slower"},
			&cli.BoolFlag{Name: "sample", Usage: "as --races, but check only part of the time, for long tests and staging"},
			&cli.StringFlag{Name: "trace", Usage: "keep the recording in `FILE`, for snapshot and view", TakesFile: true},
			&cli.BoolFlag{Name: "attach", Usage: "browse a hang in the terminal before the command is ended"},
			noStopFlag(), stalledAfterFlag(), debugDirFlag(),
		),
		StopOnNthArg:    new(1), // the command's flags are its own
		HideHelpCommand: true,
		Action:          runAndReport,
	}
}

// prepareCommand finds the command to be run, and checks that no output would overwrite an input. It returns the options
// that every way of running shares, whose Root is to be closed.
func prepareCommand(command *cli.Command, example string) (*supervise.Command, supervise.Options, error) {
	options := supervise.Options{Files: lookOptions(command).Files, NoStop: command.Bool("no-stop"), Grace: command.Duration("grace")}
	if command.NArg() == 0 {
		return nil, options, fmt.Errorf("name a command to %s, as in: lockspy %[1]s -- %s", command.Name, example)
	}
	program, err := supervise.Find(command.Args().Slice())
	if err != nil {
		return nil, options, statusOfStart(err)
	}
	if err := checkRunOutputs(command); err != nil {
		return nil, options, err
	}
	options.Root, err = safefile.OpenRoot("/")
	return program, options, err
}

func runAndReport(ctx context.Context, command *cli.Command) error {
	program, options, err := prepareCommand(command, "make check")
	if err != nil {
		return err
	}
	defer options.Root.Close()
	saved, err := createTrace(command.String("trace"))
	if err != nil {
		return err
	}

	options.StalledAfter, options.Timeout, options.Trace = command.Duration("stalled-after"), command.Duration("timeout"), saved.Writer
	options.EndLikely, options.KeepGoing = command.Bool("end-likely"), command.Bool("keep-going")
	options.Races, options.Sampled = command.Bool("races") || command.Bool("sample"), command.Bool("sample")
	if !options.Races { // there memory is the scarcer
		postponeCollection(lookMB, 100)
	}
	options.OnHang = func(hang *model.Report, lasting []model.Finding, run *supervise.Run) bool {
		return onHang(ctx, command, hang, lasting, run)
	}
	run, err := program.Run(ctx, options)
	if err != nil {
		return statusOfStart(err)
	}
	outcome := analysis.Outcome{Seen: run.Seen}
	if command.Bool("confirm") {
		confirm(ctx, run, &outcome)
	}
	r := run.Analysis.Report(outcome)
	if run.TimedOut && len(run.Seen.Findings) == 0 {
		_ = command.Set("all", "true") // the stacks are all the answer that there is
	}
	if wantsModel(command) {
		// A model tells nothing of a hang, or of why the status is 1.
		if command.String("output") != "" || len(run.Seen.Findings) > 0 || run.TimedOut {
			_ = text.Write(os.Stderr, againstBaseline(command, r), command.Bool("all"))
		}
		err = writeOutput(command, modelWriter(command, run.Analysis.Systems()), reportStream(command))
	} else {
		err = writeReport(command, r, reportStream(command))
	}
	if err := errors.Join(err, saved.finish(run.Analysis, outcome)); err != nil {
		return err
	}

	switch {
	case errors.Is(statusOf(command, r), exitHung):
		return exitHung
	case run.TimedOut:
		return exitTimedOut
	default:
		return exitStatus(run.Status)
	}
}

// reportStream leaves stdout to the command, unless --output is "-".
func reportStream(command *cli.Command) *os.File {
	if command.String("output") == "-" {
		return os.Stdout
	}
	return os.Stderr
}

func statusOfStart(err error) error {
	failure, ok := errors.AsType[*supervise.StartError](err)
	if !ok {
		return err
	}
	say("%v", failure)
	if failure.NotFound() {
		return exitNotFound
	}
	return exitCannotStart
}

// onHang shows a hang once it has lasted, and returns whether to end it.
func onHang(ctx context.Context, command *cli.Command, hang *model.Report, lasting []model.Finding, run *supervise.Run) bool {
	ends := len(run.WorthEnding(lasting)) > 0
	switch {
	case len(lasting) == 0:
		// A script may take all of stderr for the report.
		if len(run.WorthEnding(hang.Findings)) > 0 && term.IsTerminal(os.Stderr.Fd()) {
			say("the command seems hung, and will be ended if that lasts for its --grace of %v", command.Duration("grace"))
		}
	case command.Bool("attach") && tui.Available():
		err := tui.Show(ctx, hang, func(ctx context.Context) (*model.Report, error) {
			again, err := run.Look(ctx)
			if errors.Is(err, supervise.ErrExited) {
				err = tui.ErrExited
			}
			return again, err
		})
		if err != nil {
			say("%v", err)
		}
	case !ends: // one that is ended is in the final report
		if !wantsModel(command) {
			_ = writeReport(command, hang, reportStream(command)) // it is written again at the end, with any error
		}
		say("the command seems hung, but that is not proven, so it runs on")
	}
	return ends
}

func confirm(ctx context.Context, run *supervise.Run, outcome *analysis.Outcome) {
	deadlocks := run.Analysis.Deadlocks(run.Seen)
	for i, d := range deadlocks {
		proven, err := run.Confirm(ctx, d, func(attempt int) {
			say("running the command again to confirm potential deadlock %d of %d (attempt %d)", i+1, len(deadlocks), attempt)
		})
		if err != nil {
			say("confirming has stopped: %v", err)
			return
		}
		if proven {
			outcome.Proven = append(outcome.Proven, run.Analysis.Lines(d))
		}
	}
	outcome.Tried = true
}

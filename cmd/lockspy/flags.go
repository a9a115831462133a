package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/diagnose"
	"lockspy/model"
	"lockspy/objfile"
)

// The flags that commands have in common. Each command gets its own, for a flag holds its value.

func formatFlag(more ...string) cli.Flag {
	formats := append([]string{"text", "json", "dot"}, more...)
	return &cli.StringFlag{
		Name: "format", Aliases: []string{"f"}, Value: "text", Usage: "write the report as `FORMAT`: " + strings.Join(formats, ", "),
		Validator: func(format string) error {
			if !slices.Contains(formats, strings.ToLower(format)) {
				return fmt.Errorf("it must be one of %s", strings.Join(formats, ", "))
			}
			return nil
		},
	}
}

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the report to `FILE`, not to stdout", TakesFile: true}
}

func allFlag() cli.Flag {
	return &cli.BoolFlag{Name: "all", Aliases: []string{"a"}, Usage: "show every thread's stack in a text report"}
}

func provenFlag() cli.Flag {
	return &cli.BoolFlag{Name: "proven", Usage: "exit 1 only for a proven or stalled finding, not for a likely one"}
}

func treeFlag() cli.Flag {
	return &cli.BoolFlag{Name: "tree", Usage: "look at all descendants too"}
}

func noStopFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-stop", Usage: "never stop a thread, not even one that waits for good"}
}

func stopFlag() cli.Flag {
	return &cli.BoolFlag{
		Name: "stop", Usage: "stop every thread and read them at one instant, as a debugger does; this can disturb blocking calls",
		Action: func(_ context.Context, command *cli.Command, stop bool) error {
			if stop && command.Bool("no-stop") {
				return errors.New("--stop and --no-stop contradict each other; give one of them")
			}
			return nil
		},
	}
}

func stalledAfterFlag() cli.Flag {
	return durationFlag("stalled-after", 0, "also count a lock as hung that has had a waiter and the same holders for `DURATION`")
}

func timeoutFlag() cli.Flag {
	return durationFlag("timeout", 10*time.Second, "give a partial report after `DURATION`")
}

func debugDirFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "debug-dir", Usage: "look for debug files and unstripped binaries in `DIR`; may be repeated", TakesFile: true, Validator: checkDebugDirs}
}

// reportFlags say how a report is written and judged.
func reportFlags(moreFormats ...string) []cli.Flag {
	return []cli.Flag{formatFlag(moreFormats...), outputFlag(), allFlag(), provenFlag()}
}

// lookFlags say how live processes are read.
func lookFlags() []cli.Flag {
	return []cli.Flag{treeFlag(), noStopFlag(), stopFlag(), stalledAfterFlag(), timeoutFlag(), debugDirFlag()}
}

// defaultGrace is how long a hang must last before lockspy does something about it.
const defaultGrace = 10 * time.Second

func graceFlag(value time.Duration, usage string) cli.Flag {
	return &cli.FlagBase[time.Duration, durationConfig, duration]{
		Name: "grace", Value: value, Usage: usage, HideDefault: value == 0, Config: durationConfig{mayBeZero: true},
	}
}

// withTimeout applies --timeout.
func withTimeout(ctx context.Context, command *cli.Command) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, command.Duration("timeout"))
}

// lookOptions applies --tree, --stalled-after and --debug-dir.
func lookOptions(command *cli.Command) diagnose.Options {
	options := diagnose.Options{
		Tree: command.Bool("tree"), StalledAfter: command.Duration("stalled-after"),
		Files: objfile.NewStore(objfile.Options{DebugDirs: command.StringSlice("debug-dir")}),
	}
	if options.StalledAfter > 0 {
		options.History = new(model.History)
	}
	return options
}

// parsePIDs reads IDs as ps, pgrep and pidof print them, and reports whether all the arguments are such.
func parsePIDs(args []string) (pids []int, ok bool) {
	for _, arg := range args {
		ids := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
		for _, id := range ids {
			pid, err := strconv.ParseUint(id, 10, 31)
			if err != nil {
				return nil, false
			}
			pids = append(pids, int(pid))
		}
		if len(ids) == 0 {
			return nil, false
		}
	}
	return pids, true
}

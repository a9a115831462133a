package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/run/supervise"
	"lockspy/tui"
)

func exploreCommand() *cli.Command {
	const mostJobs = 256
	between := func(least, most int) func(int) error {
		return func(n int) error {
			if n < least || n > most {
				return fmt.Errorf("it must be from %d to %d", least, most)
			}
			return nil
		}
	}
	return &cli.Command{
		Name:      "explore",
		Usage:     "run a command under schedule after schedule, until one hangs or fails",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: `The command needs no rebuild. It runs many times, with all its side effects, and its
output is shown only if it fails. Exits 1 with a finding, and 0 if every run has passed.

   lockspy explore -- ./test_queue
   lockspy explore --time 5m --jobs 8 -- ./test_queue
   lockspy explore --races -- ./test_queue
   lockspy explore --format json --output hang.json -- ./test_queue
   lockspy explore --replay hang.json --keep -- ./test_queue`,
		Flags: append(ciFlags(outputFlag()),
			durationFlag("time", 20*time.Second, "search for `DURATION`"),
			&cli.IntFlag{Name: "runs", Usage: "search for at most `N` runs", HideDefault: true, Validator: between(1, 1<<31-1)},
			&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "draw the random schedules from seed `N`"},
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: 1, Usage: "make `N` runs at once; they must not share files or ports", Validator: between(1, mostJobs)},
			&cli.BoolFlag{Name: "punctual", Usage: "end no sleep or timeout while a thread could run, for a test that relies on them"},
			&cli.BoolFlag{Name: "races", Usage: "look for data races first, and switch threads at the accesses that race, too"},
			&cli.StringFlag{Name: "replay", Usage: "run once, under the schedule of the JSON report `FILE`", TakesFile: true},
			&cli.BoolFlag{Name: "keep", Usage: "leave a hung or crashed command as it is, for gdb or attach"},
			&cli.BoolFlag{Name: "attach", Usage: "browse a finding in the terminal"},
			graceFlag(2*time.Second, "count a hang that a signal, child or live thread might end when it has lasted `DURATION`"),
			noStopFlag(), debugDirFlag(),
		),
		StopOnNthArg:    new(1), // the command's flags are its own
		HideHelpCommand: true,
		Action:          exploreAndReport,
	}
}

func exploreAndReport(ctx context.Context, command *cli.Command) error {
	program, options, err := prepareCommand(command, "./test_queue")
	if err != nil {
		return err
	}
	defer options.Root.Close()

	var r *model.Report
	if command.IsSet("replay") {
		r, err = replay(ctx, command, program, options)
	} else {
		progress := newProgress(command.Duration("time"))
		budget := supervise.Budget{
			Time: command.Duration("time"), Runs: command.Int("runs"), Jobs: command.Int("jobs"), Seed: command.Uint64("seed"),
			Punctual: command.Bool("punctual"), Races: command.Bool("races"), Progress: progress.update,
		}
		r, err = program.Explore(ctx, options, budget, command.Bool("keep"))
		progress.erase()
	}
	if err != nil {
		return statusOfStart(err)
	}
	if command.Bool("attach") && len(r.Findings) > 0 && tui.Available() {
		if err := tui.Show(ctx, r, nil); err != nil {
			say("%v", err)
		}
	}
	err = deliver(command, r)
	if r.Exploration.Runs == 0 {
		return errors.New("no run came to an end; raise --time, or name a command that ends by itself")
	}
	return err
}

func replay(ctx context.Context, command *cli.Command, program *supervise.Command, options supervise.Options) (*model.Report, error) {
	const howToMake = "make one with: lockspy explore --format json --output FILE -- COMMAND"
	path := command.String("replay")
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--replay: %w; %s", err, howToMake)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && isOutput(command, info) {
		return nil, errors.New("--output would overwrite the report of --replay; choose another --output")
	}
	saved, err := model.Read(file)
	if err == nil && (saved.Exploration == nil || len(saved.Findings) == 0) {
		err = errors.New("it has no finding of lockspy explore")
	}
	if err != nil {
		return nil, fmt.Errorf("--replay %s: %w; %s", path, err, howToMake)
	}
	return program.Replay(ctx, options, saved, command.Duration("time"), command.Bool("keep"))
}

// progress tells how far a search has got. A log gets a line now and then.
type progress struct {
	*statusLine
	began, next time.Time
	budget      time.Duration
}

func newProgress(budget time.Duration) *progress {
	p := &progress{statusLine: newStatusLine(), began: time.Now(), budget: budget}
	p.next = p.began.Add(p.interval())
	return p
}

func (p *progress) interval() time.Duration {
	if p.onTerminal {
		return 200 * time.Millisecond
	}
	return 30 * time.Second
}

func (p *progress) update(runs int, found bool) {
	now := time.Now()
	if now.Before(p.next) && (!found || !p.onTerminal) {
		return
	}
	p.next = now.Add(p.interval())
	line := fmt.Sprintf("%s passed in %v of %v", model.Count(runs, "run"), now.Sub(p.began).Round(time.Second), p.budget)
	if found {
		line = "a run has gone wrong; shrinking its schedule"
	}
	if p.onTerminal {
		p.show("lockspy: " + line)
	} else {
		say("%s", line)
	}
}

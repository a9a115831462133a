package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"lockspy/fleet"
	"lockspy/model"
	"lockspy/tui"
)

func hostsFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "hosts", Usage: "follow waits across the `HOSTS` of a list with commas; each needs the same lockspy on its PATH"},
		&cli.StringFlag{Name: "hosts-file", Usage: "read hosts from `FILE`, one a line", TakesFile: true},
		&cli.StringFlag{Name: "via", Value: "ssh {host}", Usage: "reach a host with `COMMAND`, to which lockspy and its arguments are added"},
	}
}

// wantsHosts reports whether a command names other hosts, or how to reach them.
func wantsHosts(command *cli.Command) bool {
	return command.IsSet("hosts") || command.IsSet("hosts-file") || command.IsSet("via") || slices.ContainsFunc(command.Args().Slice(), func(arg string) bool {
		_, isRemote := fleet.ParseTarget(arg)
		if isRemote {
			_, err := os.Lstat(arg)
			isRemote = err != nil // a file's name may have that form
		}
		return isRemote
	})
}

// hostsLook is a look at other hosts, as the command line asks for it. Without targets it is a survey.
type hostsLook struct {
	command *cli.Command
	fleet   fleet.Fleet
	targets []model.ProcessID
}

func newHostsLook(command *cli.Command) (*hostsLook, error) {
	via, err := fleet.ParseVia(command.String("via"))
	if err != nil {
		return nil, fmt.Errorf("--via: %w", err)
	}
	l := &hostsLook{command: command, fleet: fleet.Fleet{Via: via, Version: version, LookOptions: fleet.LookOptions{
		Timeout: command.Duration("timeout"), StalledAfter: command.Duration("stalled-after"),
		Tree: command.Bool("tree"), NoStop: command.Bool("no-stop"), Stop: command.Bool("stop"),
	}}}
	if l.fleet.Hosts, err = listedHosts(command); err != nil {
		return nil, err
	}
	for _, arg := range command.Args().Slice() {
		if err := l.addTarget(arg); err != nil {
			return nil, err
		}
	}
	if len(l.fleet.Hosts) == 0 && !slices.ContainsFunc(l.targets, func(p model.ProcessID) bool { return p.Host != l.fleet.Here }) {
		return nil, errors.New("--via says how to reach hosts, and none is named; add --hosts a,b")
	}
	return l, nil
}

func listedHosts(command *cli.Command) (hosts []string, err error) {
	if command.IsSet("hosts") {
		if hosts, err = fleet.ParseHosts(strings.Join(command.StringSlice("hosts"), ",")); err != nil {
			return nil, fmt.Errorf("--hosts: %w", err)
		}
	}
	if !command.IsSet("hosts-file") {
		return hosts, nil
	}
	text, err := os.ReadFile(command.String("hosts-file"))
	if err == nil {
		var more []string
		more, err = fleet.ParseHosts(string(text))
		hosts = append(hosts, more...)
	}
	if err != nil {
		return nil, fmt.Errorf("--hosts-file: %w", err)
	}
	return hosts, nil
}

// addTarget adds HOST:PID, or PIDs of this machine.
func (l *hostsLook) addTarget(arg string) (err error) {
	if target, isRemote := fleet.ParseTarget(arg); isRemote {
		l.targets = append(l.targets, target)
		return fleet.CheckHost(target.Host)
	}
	pids, arePIDs := parsePIDs([]string{arg})
	if !arePIDs {
		return fmt.Errorf("%q is neither HOST:PID nor a PID; to join a file with other hosts, save their report too and name both files", arg)
	}
	l.fleet.Here = "localhost"
	for _, pid := range pids {
		l.targets = append(l.targets, model.ProcessID{Host: l.fleet.Here, PID: pid})
	}
	l.fleet.Self, err = os.Executable()
	return err
}

func (l *hostsLook) look(ctx context.Context, f fleet.Fleet, targets []model.ProcessID) (*model.Report, error) {
	r, err := f.Look(ctx, targets)
	if err == nil {
		addLocalSymbols(l.command, r)
	}
	return r, err
}

// inForeground looks while it has the terminal: it shows its progress, and ends what it has started on Ctrl-C.
func (l *hostsLook) inForeground(ctx context.Context) (*model.Report, error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	f, status := l.fleet, newStatusLine()
	defer status.erase()
	f.Progress = func(round, asked int, pending []string) {
		line := fmt.Sprintf("Round %d: %d of %s done", round, asked-len(pending), model.Count(asked, "host"))
		if len(pending) > 0 {
			line += "; waiting for " + strings.Join(pending[:min(len(pending), 8)], ", ")
		}
		status.show(line)
	}
	return l.look(ctx, f, l.targets)
}

// reportOnHosts is scan and snapshot for other hosts.
func reportOnHosts(ctx context.Context, command *cli.Command) error {
	l, err := newHostsLook(command)
	if err != nil {
		return err
	}
	return deliverLasting(command, func() (*model.Report, error) {
		r, err := l.inForeground(ctx)
		if err == nil {
			addDownloadedSymbols(ctx, command, r)
		}
		return r, err
	})
}

// attachToHosts browses processes of other hosts or, if none is named, all that is hung there.
func attachToHosts(ctx context.Context, command *cli.Command) error {
	l, err := newHostsLook(command)
	if err != nil {
		return err
	}
	first, err := l.inForeground(ctx)
	if err != nil {
		return err
	}
	if !isInteractive(command) || len(first.Processes) == 0 {
		return deliver(command, first)
	}
	again := func(ctx context.Context, targets []model.ProcessID) (*model.Report, error) {
		r, err := l.look(ctx, l.fleet, targets)
		if err == nil && len(r.Processes) == 0 && len(r.Unanswered()) > 0 { // so that the last report stays
			return nil, errors.New(r.Notes[0].String())
		}
		if err == nil {
			l.targets = targets
		}
		return r, err
	}
	target := tui.Target{
		First: func(context.Context) (*model.Report, error) { return first, nil },
		Again: func(ctx context.Context) (*model.Report, error) { return again(ctx, l.targets) },
	}
	if len(l.targets) > 0 {
		target.Add = func(ctx context.Context, p model.ProcessID) (*model.Report, error) {
			return again(ctx, append(slices.Clone(l.targets), p))
		}
	}
	return statusOfLast(command)(tui.Browse(ctx, target))
}

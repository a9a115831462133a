// Package tui is the terminal UI. It draws reports that it is handed, and never touches a target.
package tui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"lockspy/model"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

// Look yields a report. It runs in the background, and should end when ctx does.
type Look func(ctx context.Context) (*model.Report, error)

// ErrExited is what a Look returns once its target has gone.
var ErrExited = errors.New("the target has exited")

// Target is something to browse.
type Target struct {
	// Name is shown until the first report comes.
	Name string
	// First yields the first report.
	First Look
	// Again yields later ones. It is nil if there can be no others, as for a file.
	Again Look
	// KeepLooking is set if it should do so from the start.
	KeepLooking bool
	// Add is Again with one more process, which later looks then keep. It is nil if none can be added.
	Add func(ctx context.Context, process model.ProcessID) (*model.Report, error)
	// Commands returns the command lines of live processes by PID, and never blocks for long. It may be nil.
	Commands func(pids []int) map[int]string
	// OpenSource opens a source file that a frame of a process names, and never blocks on a
	// FIFO or a device. If it is nil, paths are taken to be on this machine.
	OpenSource func(pid int, path string) (*os.File, error)
}

// Available reports whether there is a terminal to draw on, and to read keys from.
func Available() bool { return CanDraw() && term.IsTerminal(os.Stdin.Fd()) }

// CanDraw reports whether stdout is a terminal that this process may take over. One in the background would be stopped.
func CanDraw() bool {
	foreground, err := unix.IoctlGetUint32(int(os.Stdout.Fd()), unix.TIOCGPGRP)
	inBackground := err == nil && int(foreground) != unix.Getpgrp()
	return term.IsTerminal(os.Stdout.Fd()) && os.Getenv("TERM") != "dumb" && !inBackground
}

// Show browses a finished report. If again is not nil, the user can refresh it.
func Show(ctx context.Context, r *model.Report, again Look) error {
	_, err := Browse(ctx, Target{First: func(context.Context) (*model.Report, error) { return r, nil }, Again: again})
	return err
}

// Browse shows a target until the user quits, and returns the last report, if there was one.
// If the first look fails, it returns that error.
func Browse(ctx context.Context, target Target) (*model.Report, error) {
	// Most looks end sooner, so that neither a spinner nor, before an error, the screen flashes by.
	const grace = 100 * time.Millisecond

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := newBrowser(ctx, target)
	look, first := b.look(target.First), make(chan tea.Msg, 1)
	go func() { first <- look() }()
	select {
	case msg := <-first:
		if b.update(msg); b.scene == nil {
			return nil, b.failure
		}
		return run(ctx, &app{browser: b}, os.Environ())
	case <-time.After(grace):
		return run(ctx, &app{browser: b, pending: func() tea.Msg { return <-first }}, os.Environ())
	}
}

// Pick lets the user choose processes to browse, and returns the last report, if there was one.
func Pick(ctx context.Context, choices Choices) (*model.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newPicker(ctx, choices)
	return run(ctx, &app{picker: p, pending: p.reload()}, os.Environ())
}

func run(ctx context.Context, a *app, environment []string, options ...tea.ProgramOption) (*model.Report, error) {
	// Bubble Tea restores the terminal on SIGINT and SIGTERM, but not on these.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	options = append(options, tea.WithContext(ctx), tea.WithEnvironment(environment), tea.WithFPS(120))
	if tea.EnvMsg(environment).Getenv("NO_COLOR") != "" { // whatever its value, which is more than Bubble Tea honours
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	_, err := tea.NewProgram(a, options...).Run()
	switch {
	case err != nil && ctx.Err() == nil && !errors.Is(err, tea.ErrInterrupted):
		return nil, err
	case a.browser == nil:
		return nil, nil
	case a.browser.scene == nil:
		return nil, a.browser.failure
	default:
		return a.browser.scene.original, nil
	}
}

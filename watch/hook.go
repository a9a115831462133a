package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

const (
	shell = "/bin/sh"
	// killAfter is the time between asking a command to end and killing it.
	killAfter = 2 * time.Second
)

// hook runs the user's command, beside the watch so that a slow one delays nothing.
type hook struct {
	command string
	timeout time.Duration
	logger  *logger
	running sync.WaitGroup
}

func (h *hook) check() error {
	if _, err := exec.LookPath(shell); err != nil && h.command != "" {
		return fmt.Errorf("--exec needs %s, which this system lacks; use --once or --metrics, or an image with a shell", shell)
	}
	return nil
}

// start runs the command for a hang, with the report on its standard input.
func (h *hook) start(ctx context.Context, hang *model.Report, saved *savedReport) {
	if h.command == "" {
		return
	}
	x := report.NewView(hang)
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	cmd := exec.CommandContext(ctx, shell, "-c", h.command)
	cmd.Env = append(os.Environ(), factsOf(x, saved.path)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(saved.json), h.logger.out, h.logger.out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = killAfter
	subject := culprit(x).String()
	h.running.Go(func() {
		defer cancel()
		switch err := cmd.Run(); {
		case err == nil || errors.Is(err, exec.ErrWaitDelay): // the latter if it left a daemon running
		case ctx.Err() != nil && cmd.Process != nil:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			h.logger.printf("the command for %s was ended: it outlasted --exec-timeout, or the watch", subject)
		default:
			h.logger.printf("the command for %s failed: %v", subject, err)
		}
	})
}

// factsOf describes a hang in environment variables. The target chose its own
// name, so no fact may ever become part of the command.
func factsOf(x *report.View, savedAt string) []string {
	var pids []string
	for _, f := range x.Findings {
		for _, t := range x.ActorsOf(f.Actors) {
			pids = append(pids, strconv.Itoa(t.PID))
		}
	}
	p := culprit(x)
	return []string{
		"LOCKSPY_PID=" + pids[0],
		"LOCKSPY_PIDS=" + strings.Join(list.Distinct(pids), " "),
		"LOCKSPY_NAME=" + p.Name,
		"LOCKSPY_CONTAINER=" + p.Container,
		"LOCKSPY_UNIT=" + p.Unit,
		"LOCKSPY_VERDICT=" + string(x.Verdict),
		"LOCKSPY_CERTAINTY=" + string(x.Findings[0].Certainty),
		"LOCKSPY_SUMMARY=" + x.Headline(),
		"LOCKSPY_REPORT=" + savedAt,
	}
}

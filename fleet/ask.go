package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"lockspy/model"
)

// What a host sends is untrusted. A report of 10,000 threads whose stacks all differ has 25 MiB.
const (
	mostAnswerBytes = 32 << 20
	mostErrorBytes  = 4 << 10
	mostReasonBytes = 300
)

const timeToEnd = time.Second / 2

// ask runs lockspy on a host and returns its report. An error is a clause that says why there is none.
func ask(ctx context.Context, lockspy []string, version string, q request) (*model.Report, error) {
	// A host that is at work says so all the time. It may watch a lock for StalledAfter, and take a look before and after.
	longest := 3*q.Timeout + q.StalledAfter
	ctx, stop := context.WithTimeoutCause(ctx, longest, fmt.Errorf("it had not finished after %v; raise --timeout", longest))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := max(q.Timeout, time.Second/2)
	silence := time.AfterFunc(patience, func() {
		cancel(fmt.Errorf("it timed out, with no answer for %v; check that it is up, or raise --timeout", patience))
	})
	defer silence.Stop()

	var stdout, stderr bytes.Buffer
	argv := slices.Concat(lockspy, q.arguments())
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout = writer(func(text []byte) {
		if silence.Reset(patience); stdout.Len()+len(text) > mostAnswerBytes {
			cancel(fmt.Errorf("it sent more than the limit of %d MiB", mostAnswerBytes>>20))
		} else {
			stdout.Write(text)
		}
	})
	cmd.Stderr = writer(func(text []byte) {
		stderr.Write(text)
		stderr.Next(max(stderr.Len()-mostErrorBytes, 0))
	})
	ended := make(chan error, 1)
	go func() { ended <- run(cmd) }()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return readAnswer(stdout.Bytes(), lastLine(stderr.String()), err, version)
		}
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(2 * timeToEnd): // a command that runs as root, or is stuck in the kernel, cannot be killed
		}
	}
	return nil, context.Cause(ctx)
}

type writer func([]byte)

func (w writer) Write(text []byte) (int, error) { w(text); return len(text), nil }

// run runs a command in a session of its own. There it cannot prompt, or disturb the UI, and all of it can be ended.
func run(cmd *exec.Cmd) error {
	runtime.LockOSThread() // the signal is sent when the thread that forked ends
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = timeToEnd // ssh's master process can keep the pipes open
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

func readAnswer(stdout []byte, complaint string, failure error, version string) (*model.Report, error) {
	const notFound, usageError = 127, 2
	status := -1
	if exit, ok := errors.AsType[*exec.ExitError](failure); ok {
		status = exit.ExitCode()
	}
	_, answer, greeted := bytes.Cut(stdout, []byte(greeting)) // a login script may have printed something first
	theirs, answer, _ := bytes.Cut(answer, []byte("\n"))
	switch theirs := lastLine(string(theirs)); {
	case greeted && theirs != version:
		return nil, fmt.Errorf("it has lockspy version %s and this is %s; install the same on both", theirs, version)
	case !greeted && status == usageError && strings.HasPrefix(complaint, "lockspy: "):
		return nil, fmt.Errorf("it has another version of lockspy, which cannot be asked; install %s there", version)
	case !greeted && status == notFound:
		return nil, fmt.Errorf("lockspy was not found there (%s); install it on the PATH", strings.TrimSpace(complaint+" "+failure.Error()))
	case failure != nil && complaint != "":
		return nil, errors.New(strings.TrimPrefix(complaint, "lockspy: "))
	case failure != nil:
		return nil, fmt.Errorf("the --via command failed: %w", failure)
	case !greeted:
		return nil, errors.New("what it sent is not from lockspy; check --via")
	}
	r, err := model.Read(bytes.NewReader(answer))
	if err != nil {
		return nil, fmt.Errorf("what it sent cannot be read: %s", lastLine(err.Error()))
	}
	if slices.ContainsFunc(slices.Concat(r.Threads, r.Tasks), func(a model.Actor) bool { return a.Host != "" }) {
		return nil, errors.New("it sent the threads of other hosts")
	}
	return r, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	text = text[strings.LastIndexByte(text, '\n')+1:]
	return model.Plain(strings.TrimSuffix(text[:min(len(text), mostReasonBytes)], "."))
}

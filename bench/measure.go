package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// A row takes fewestRuns of each tool, and more until it has used rowBudget.
const (
	fewestRuns = 3
	rowBudget  = 20 * time.Second
)

// tool is one command to time.
type tool struct {
	name string
	argv []string
	env  []string
	// want is text that its output must hold: a tool that fails is quick.
	want string
	// isSlow is set if it takes minutes, so that its warm-up is its only run.
	isSlow bool
	// clock times one run in place of the wall clock.
	clock func(*exec.Cmd) time.Duration
}

func (t tool) command(prefix ...string) *exec.Cmd {
	argv := slices.Concat(prefix, t.argv)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), t.env...)
	return cmd
}

// result is a tool's median time and peak memory.
type result struct {
	name string
	time time.Duration
	mb   float64
}

// race runs the tools in turn, round after round, so that all meet the same machine.
func race(tools ...tool) []result {
	results := make([]result, len(tools))
	statuses := make([]int, len(tools))
	times := make([][]time.Duration, len(tools))
	for i, t := range tools {
		began := time.Now()
		results[i].name = t.name
		if results[i].mb, statuses[i] = t.warmUp(); t.isSlow {
			times[i] = append(times[i], time.Since(began))
		}
	}
	for round, began := 0, time.Now(); round < *runs && (round < fewestRuns || time.Since(began) < rowBudget); round++ {
		for i, t := range tools {
			if t.isSlow {
				continue
			}
			if t.clock == nil {
				t.clock = wallTime
			}
			cmd := t.command()
			times[i] = append(times[i], t.clock(cmd))
			if end := cmd.ProcessState; end.Exited() && end.ExitCode() != statuses[i] {
				log.Fatalf("%s exited %d, and later %d", cmd, statuses[i], end.ExitCode())
			}
		}
	}
	for i := range results {
		slices.Sort(times[i])
		results[i].time = times[i][len(times[i])/2]
	}
	return results
}

// warmUp fills the page cache, checks the tool's answer, and returns its peak memory and exit status.
// GNU time reads the peak: that of our own child would count our memory too.
func (t tool) warmUp() (mb float64, status int) {
	out, _ := t.command("time", "--quiet", "--format=%M %x", "--output=usage").CombinedOutput()
	var kb float64
	must(fmt.Sscan(string(must(os.ReadFile("usage"))), &kb, &status))
	if !bytes.Contains(out, []byte(t.want)) || t.want == "" && status != 0 {
		log.Fatalf("%s exited %d, and should have printed %q:\n%.1000s", strings.Join(t.argv, " "), status, t.want, out)
	}
	return kb / 1024, status
}

func wallTime(cmd *exec.Cmd) time.Duration {
	began := time.Now()
	check(cmd.Start())
	_ = cmd.Wait() // race checks the exit status
	return time.Since(began)
}

// pauseOf times how long a run keeps the target's running thread off the CPU.
func pauseOf(t *target) func(*exec.Cmd) time.Duration {
	return func(cmd *exec.Cmd) time.Duration {
		t.pause()
		wallTime(cmd)
		time.Sleep(10 * time.Millisecond) // the thread must run again to notice its last pause
		return t.pause()
	}
}

// untilDrawn times a run on a terminal until it has drawn some text.
func untilDrawn(text string) func(*exec.Cmd) time.Duration {
	return func(cmd *exec.Cmd) time.Duration {
		cmd.Env = append(os.Environ(), "TERM=xterm-256color")
		began := time.Now()
		screen := must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120}))
		defer screen.Close()
		for drawn := new(bytes.Buffer); !bytes.Contains(drawn.Bytes(), []byte(text)); {
			chunk := make([]byte, 4096)
			drawn.Write(chunk[:must(screen.Read(chunk))])
		}
		elapsed := time.Since(began)
		check(cmd.Process.Kill())
		_ = cmd.Wait()
		return elapsed
	}
}

// cpuTime runs a command for a while and returns the CPU time that it and its children used.
func cpuTime(span time.Duration, argv ...string) time.Duration {
	cmd := exec.Command(argv[0], argv[1:]...)
	began := time.Now()
	check(cmd.Start())
	time.AfterFunc(span, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	if err := cmd.Wait(); time.Since(began) < span {
		log.Fatalf("%s ended early: %v", strings.Join(argv, " "), err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

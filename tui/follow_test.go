package tui

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// split is Contended with the thread "loader" in a process of its own, which it has or lacks.
func split(whole bool) *model.Report {
	r := reporttest.Contended()
	r.Resources[0].Holders[0].PID, r.Resources[0].Holders[0].Name = 41, "loader (pid 41)"
	if r.Threads[1].PID = 41; whole {
		r.Processes = append(r.Processes, model.Process{PID: 41, Name: "loader"})
	} else {
		r.Threads = append(r.Threads[:1], r.Threads[2:]...)
	}
	return r
}

func TestEnterLoadsAHolderInAnotherProcess(t *testing.T) {
	answers, lookMayEnd := make(chan error), make(chan struct{})
	target := sample(split(false))
	target.Again = func(context.Context) (*model.Report, error) {
		<-lookMayEnd
		return split(false), nil
	}
	target.Add = func(_ context.Context, process model.ProcessID) (*model.Report, error) {
		if err := <-answers; err != nil {
			return nil, err
		}
		return split(process.PID == 41), nil
	}
	s := show(t, 100, 30, target).expect(enter, "── indexer (42) ──", "loader (pid 41), not in this report", "enter load holder")
	s.expect(enter, "Reading process 41")
	answers <- errors.New("not permitted")
	if s.expect("", "Process 41 could not be read: not permitted"); strings.Contains(s.Screen(), "STALE") {
		t.Errorf("the report is called stale:\n%s", s.Screen())
	}
	s.expect("r"+enter, "Reading process 41") // while another look is under way
	close(lookMayEnd)
	answers <- nil
	s.expect("", "── loader (pid 41) ──", "holds store.lock and sleeps")
	s.expect("b", "── indexer (42 in cached")
}

func TestASavedReportCannotLoadAHolder(t *testing.T) {
	r := split(false)
	r.Notes = []model.Note{{Kind: model.UnreadableProcess, PID: 41, Cause: "not permitted"}}
	show(t, 100, 30, sample(r)).expect(enter+enter, "which could not be read", "is the holder, but is not in this report")
}

func TestCommandLinesShowButAreNeverSavedOrCopied(t *testing.T) {
	target, dir := sample(split(true)), t.TempDir()
	t.Setenv("HOME", dir)
	target.Commands = func([]int) map[int]string {
		return map[int]string{40: "cached --token=hunter2", 41: "loader \x1b[2J --from origin --token=hunter2"}
	}
	s := show(t, 120, 30, target).expect("", "$ cached --token=hunter2")
	s.expect("3/--FROM"+enter, "── loader (pid 41) ──", `$ loader \x1b[2J --from origin`)
	s.expectGone("", "worker")
	for _, name := range []string{"r.json", "r.txt", "r.dot"} {
		s.expect("s"+clearField+"~/"+name+enter, "Saved ~/"+name)
		if saved, _ := fs.ReadFile(os.DirFS(dir), name); !strings.Contains(string(saved), "loader") || strings.Contains(string(saved), "hunter2") {
			t.Errorf("%s:\n%s", name, saved)
		}
	}
	if copied := s.copy(); !strings.Contains(copied, "loader") || strings.Contains(copied, "hunter2") {
		t.Errorf("copied:\n%s", copied)
	}
}

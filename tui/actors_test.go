package tui

import (
	"os"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/reporttest"
)

func TestGoroutines(t *testing.T) {
	later := reporttest.Goroutines(40)
	later.Taken = later.Taken.Add(10 * time.Second)
	target := sample(reporttest.Goroutines(40))
	target.Again = always(later)
	s := show(t, 100, 30, target).expect("", "3 Goroutines", "Blocked behind them: 20 goroutines", "▶ 40 line(40);")
	if copied := s.copy(); !strings.Contains(copied, "main.stock.mu") {
		t.Errorf("copied:\n%s", copied)
	}
	for _, view := range []string{"1", "2", "3", "4"} {
		s.expect(view+"/g112"+enter+"G", "── goroutine 112 ─")
		s.expect(enter, "── goroutine 17 ─", "holds main.carts.mu")
		s.expect("b", "── goroutine 112 ─")
		s.expectGone(escape, "unfilter")
	}
	// Nothing counts a task's switches, so it is never said to have been still.
	if s.expect("3r", "same wait 10 s"); strings.Contains(s.Screen(), "still for") {
		t.Error(s.Screen())
	}
}

func TestHostsWhosePIDsCollide(t *testing.T) {
	later := reporttest.Hosts()
	later.Taken = later.Taken.Add(10 * time.Second)
	later.Threads[4].Switches++
	s := show(t, 200, 50, Target{
		First: always(reporttest.Hosts()), Again: always(later),
		OpenSource: func(_ int, path string) (*os.File, error) {
			t.Errorf("it opens %s on this machine", path)
			return nil, os.ErrNotExist
		},
		Commands: func(pids []int) map[int]string {
			if len(pids) > 0 {
				t.Errorf("it reads the command lines of %v on this machine", pids)
			}
			return nil
		},
	})
	s.expect("", "── caller (east:8", "the source file is on east")
	s.expect(enter, "── caller (west:8", "the source file is on west")
	s.expect("r", "moved but seen in this wait for 10 s")
	s.expect(enter, "── caller (east:8", "still for 10 s")
	s.expect("3/west:21"+enter+"G", "── handler-1 (west:21")
	s.expect(enter, "── caller (west:8")
}

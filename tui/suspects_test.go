package tui

import (
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestAStallIsAChainToItsRoot(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Stalled()))
	s.compare("", "stalled")
	s.compare("2", "stalled-waits")
	s.compare("4", "stalled-locks")
}

func TestSuspectsComeFirst(t *testing.T) {
	s := show(t, 80, 30, sample(reporttest.Suspicious()))
	s.compare("", "suspects")
	s.expect(enter, "── fetcher (61) ──", "waits 14 min to read from /run/feed.fifo", "The main thread")
	s.expectGone("/skip_bl", "The main thread")
	show(t, 80, 24, sample(reporttest.Bystander())).compare("", "bystander")
}

func TestTheLongerOfAgeAndSeenWaitingShows(t *testing.T) {
	later := reporttest.Stalled()
	later.Taken = later.Taken.Add(time.Minute)
	stats := &later.Threads[len(later.Threads)-1] // it wakes to try again, which resets its age
	stats.Switches, stats.Wait.Age = 99, model.Age(time.Second)
	target := sample(reporttest.Stalled())
	target.Again = always(later)
	s := show(t, 120, 30, target).expect("3r/indexer"+enter, "── indexer (42) ──", "waits 14 min for store.lock", "has not run for")
	if strings.Contains(s.Screen(), "seen waiting") {
		t.Error(s.Screen())
	}
	s.expect("/"+clearField+"stats"+enter, "moved but seen in this wait for 60 s")
}

func TestANarrowColumnKeepsTheAgeAndTheLock(t *testing.T) {
	show(t, 66, 24, sample(reporttest.Stalled())).expect("2", "14 min → store.lock", "reindex:35")
}

func TestAStallShowsUnaskedWhenItKeepsLooking(t *testing.T) {
	target := sample(reporttest.Contended())
	target.Again, target.KeepLooking = always(reporttest.Stalled()), true
	show(t, 80, 24, target).expect("", "STALLED", "live")
}

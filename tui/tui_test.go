package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

const enter, escape, clearField, interrupt = "\r", "\x1b", "\x15", "\x03"

func TestFirstScreens(t *testing.T) {
	for name, r := range reporttest.Samples() {
		t.Run(name, func(t *testing.T) { show(t, 80, 24, sample(r)).compare("", name) })
	}
}

func TestViews(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Pair()))
	s.compare("2", "waits")
	s.compare("\tjjl", "threads")
	s.compare("\t", "locks")
	s.compare("1zxj", "zoomed")
	s.compare("z?", "help")
}

func TestResize(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Pair()))
	s.resize(200, 60)
	s.compare("", "wide")
	s.resize(30, 8)
	s.expect("", "too small")
	s.resize(80, 24)
	s.expect("", "╰─▶ rotator (4124) ───", "q quit")
}

func TestFollowAndGoBack(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Contended()))
	s.expect("3/worker"+enter, "── 8 x worker-* ──")
	s.expect(enter, "── indexer (42) ──", "owner field at 0x4040a8 = 41")
	s.expect(enter, "── loader (41) ──", "holds store.lock and sleeps")
	s.expect(enter, "no holder to follow")
	s.expect("b", "── indexer (42) ──")
	s.expect("b", "── 8 x worker-* ──", "/worker")
}

func TestFollowUnfoldsARing(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Rings(1, 300)))
	s.expect(enter+enter+enter, "── link-3 (1003) ──", "▶ link-3 (1003)")
}

func TestFilter(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Pair()))
	s.expect("3/WORKER-17", "── 36 x worker-* ──", "worker-17 (4217)")
	s.expectGone("", "worker-18")
	s.expect(clearField+"close_seg", "── rotator (4124) ──")
	s.expect(clearField+"jobs.rea", "── 12 x io-* ──")
	s.expect("q", "Nothing here matches jobs.reaq")
	s.expect(escape, "flusher (4123)", "12 x io-*")
}

// later is Pair after some seconds, in which only the pool's threads have run, and the looks have stopped the others.
func later(seconds int) *model.Report {
	r := reporttest.Pair()
	r.Taken = r.Taken.Add(time.Duration(seconds) * time.Second)
	slices.Reverse(r.Threads)
	for i := range r.Threads {
		t := &r.Threads[i]
		t.Switches, t.OwnSwitches = t.Switches+uint64(seconds/10*2), 2
		if strings.HasPrefix(t.Name, "io-") {
			t.Switches += uint64(seconds)
		}
	}
	return r
}

func TestLookingAgain(t *testing.T) {
	reports := make(chan *model.Report)
	target := sample(later(0))
	target.Again = func(context.Context) (*model.Report, error) {
		if r := <-reports; r != nil {
			return r, nil
		}
		return nil, ErrExited
	}
	s := show(t, 100, 24, target)
	s.expect("3/worker-7"+enter+"j", "/worker-7", "── worker-7 (4207) ──")
	s.expectGone(escape, "/worker")
	s.expect("r", "looking")
	reports <- later(10)
	s.expect("", "still 10 s", "── worker-7 (4207) ──", "seen waiting for 10 s")
	s.expect("aG", "looking")
	reports <- later(20)
	s.expect("", "moved but seen in this wait for 20 s", "still 20 s")
	reports <- nil // asked for by the timer
	s.expect("", "EXITED", "DEADLOCK", "still 20 s")
}

func TestAFailedLookKeepsTheReport(t *testing.T) {
	target := sample(reporttest.Pair())
	target.Again = func(context.Context) (*model.Report, error) { return nil, errors.New("not permitted\x1b[2J") }
	show(t, 80, 24, target).expect("r", "STALE", `not permitted\x1b[2J`, "journal_lock")
}

func TestSavingNeverOverwrites(t *testing.T) {
	dir := t.TempDir()
	taken, free, text := filepath.Join(dir, "taken.json"), filepath.Join(dir, "free.json"), filepath.Join(dir, "notes")
	if err := os.WriteFile(taken, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := show(t, 120, 24, sample(reporttest.Pair()))
	s.expect("s", "Save as lockspy-4121-")
	s.expect(clearField+taken+enter, "That file exists")
	s.expect(clearField+free+enter, "Saved", "free.json")
	t.Setenv("HOME", dir)
	s.expect("S"+clearField+"~/notes"+enter, "Saved ~/notes")
	for path, want := range map[string]string{taken: "precious", free: `{"format":1,`, text: "DEADLOCK in ledgerd"} {
		if got, _ := os.ReadFile(path); !strings.HasPrefix(string(got), want) {
			t.Errorf("%s starts with %.30q, want %q", path, got, want)
		}
	}
}

func TestCopy(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Rings(2, 2))).expect("G")
	if text := s.copy(); !strings.Contains(text, "link-2 (1002) waits for") || strings.Contains(text, "link-0") {
		t.Errorf("copied:\n%s", text)
	}
}

func TestCtrlCEndsASlowLookAndRestoresTheTerminal(t *testing.T) {
	s := start(t, 80, 24, browsing(t.Context(), Target{Name: "process 7", First: func(ctx context.Context) (*model.Report, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}}))
	s.expect("", "Reading process 7").Type(interrupt)
	if err := <-s.done; err != nil {
		t.Fatal(err)
	}
	fixture.Until(t, "the terminal is restored", s.IsRestored)
}

func TestNoColor(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])[;m]`)
	for environment, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=yes": false} {
		s := start(t, 80, 24, browsing(t.Context(), sample(reporttest.Pair())), environment)
		s.compare("", "pair")
		if colour.MatchString(s.Output()) != want {
			t.Errorf("with %s, colour is %v", environment, !want)
		}
	}
}

func TestTheMouseIsLeftToTheTerminal(t *testing.T) {
	s := show(t, 80, 24, sample(reporttest.Pair()))
	if mode := regexp.MustCompile(`\x1b\[\?100[0-6]h`).FindString(s.Output()); mode != "" {
		t.Errorf("it asks for mouse events with %q", mode)
	}
}

func TestAFIFOInPlaceOfASourceFile(t *testing.T) {
	r, path := reporttest.Pair(), filepath.Join(t.TempDir(), "journal.c")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	r.Stacks[r.Threads[1].Stack][2].File = path
	show(t, 200, 60, Target{First: always(r)}).expect("", "not a regular file")
}

func TestPicker(t *testing.T) {
	surveyMayEnd := make(chan struct{})
	p := newPicker(t.Context(), Choices{
		List: func() ([]Process, error) {
			return []Process{{1, "init", "root", 1}, {77, "mailer", "mail", 1}, {900, "java", "app", 200}, {4121, "ledgerd", "bank", 51}}, nil
		},
		Commands: func([]int) map[int]string {
			return map[int]string{900: "java -jar billing.jar", 77: "perl \x1b[2Jsend.pl", 4121: "/usr/sbin/ledgerd"}
		},
		Survey: func(context.Context, []int) (*model.Report, error) {
			<-surveyMayEnd
			return reporttest.Samples()["survey"], nil
		},
		Open: func(p Process) Target {
			if p.PID == 4121 {
				return sample(reporttest.Pair())
			}
			return Target{First: func(context.Context) (*model.Report, error) { return nil, errors.New(p.Name + " is not yours") }}
		},
	})
	s := start(t, 80, 24, &app{picker: p, pending: p.reload()}).expect("", "ledgerd", "looking for hangs")
	close(surveyMayEnd)
	s.compare("", "picker")
	s.expect(enter, "1 Findings", "journal_lock")
	s.expect("p", "Pick one of 4 processes")
	s.expect("/BILL"+enter, "java is not yours", "Pick one of")
}

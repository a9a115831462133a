package tui

import (
	"context"
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/internal/testkit/vterm"
	"lockspy/model"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // for the time on saved screens
	m.Run()
}

// session is the real program on a terminal.
type session struct {
	*vterm.Terminal
	t    *testing.T
	done chan error
}

func start(t *testing.T, width, height int, a *app, environment ...string) *session {
	t.Helper()
	terminal, err := vterm.Open(width, height, true)
	if err != nil {
		t.Fatal(err)
	}
	s := &session{Terminal: terminal, t: t, done: make(chan error, 1)}
	go func() {
		_, err := run(t.Context(), a, append(vterm.Environment(), environment...), tea.WithInput(terminal.TTY), tea.WithOutput(terminal.TTY))
		s.done <- err
		close(s.done)
	}()
	t.Cleanup(func() {
		<-s.done
		terminal.Close()
	})
	return s
}

func browsing(ctx context.Context, target Target) *app {
	b := newBrowser(ctx, target)
	return &app{browser: b, pending: b.look(target.First)}
}

func always(r *model.Report) Look {
	return func(context.Context) (*model.Report, error) { return r, nil }
}

// sample is a report whose every source file is testdata/source.txt.
func sample(r *model.Report) Target {
	return Target{Name: "the sample", First: always(r), OpenSource: func(int, string) (*os.File, error) { return os.Open("testdata/source.txt") }}
}

func show(t *testing.T, width, height int, target Target) *session {
	t.Helper()
	return start(t, width, height, browsing(t.Context(), target)).expect("", "1 Findings")
}

// expect types keys, and waits until the screen shows all of some texts.
func (s *session) expect(keys string, texts ...string) *session {
	s.t.Helper()
	s.Type(keys)
	for _, text := range texts {
		if err := s.Await(text); err != nil {
			s.t.Fatalf("after %q, for %q: %v", keys, text, err)
		}
	}
	return s
}

// expectGone types keys, and waits until the screen no longer shows a text.
func (s *session) expectGone(keys, text string) {
	s.t.Helper()
	s.Type(keys)
	if err := s.AwaitFunc(func(screen string) bool { return !strings.Contains(screen, text) }); err != nil {
		s.t.Fatalf("after %q, for %q to go: %v", keys, text, err)
	}
}

// compare types keys, and waits until the screen is the saved one.
func (s *session) compare(keys, name string) {
	s.t.Helper()
	s.Type(keys)
	if want, _ := os.ReadFile("testdata/" + name + ".txt"); os.Getenv("UPDATE") == "" {
		_ = s.AwaitFunc(func(screen string) bool { return screen == string(want) })
	} else {
		time.Sleep(500 * time.Millisecond) // there is no screen to wait for yet
	}
	reporttest.Golden(s.t, name+".txt", s.Screen())
}

// copy returns what y puts on the clipboard.
func (s *session) copy() string {
	s.t.Helper()
	s.expect("y", "Copied the")
	var sent []string
	fixture.Until(s.t, "the clipboard is set", func() bool {
		sent = regexp.MustCompile("\x1b]52;c;([^\a]*)\a").FindStringSubmatch(s.Output())
		return sent != nil
	})
	text, _ := base64.StdEncoding.DecodeString(sent[1])
	return string(text)
}

func (s *session) resize(width, height int) {
	s.t.Helper()
	if err := s.Resize(width, height); err != nil {
		s.t.Fatal(err)
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGWINCH); err != nil {
		s.t.Fatal(err)
	}
}

// offline is the model with a report, without a terminal or background work.
func offline(r *model.Report, width, height int) *app {
	a := browsing(context.Background(), Target{First: always(r), Again: always(r)})
	a.Init()
	a.Update(a.pending())
	a.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return a
}

func keyPress(name string) tea.KeyPressMsg {
	special := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace,
		"backspace": tea.KeyBackspace, "pgdown": tea.KeyPgDown, "pgup": tea.KeyPgUp,
	}
	if code, isSpecial := special[name]; isSpecial {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: rune(name[0]), Text: name}
}

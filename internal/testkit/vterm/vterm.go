// Package vterm is a terminal emulator on a pseudo-terminal, for tests of the UI and for its screenshot.
package vterm

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Environment is what a program on the terminal should be told about it.
func Environment() []string { return []string{"TERM=xterm-256color", "COLORTERM=truecolor"} }

// Terminal shows what programs write to TTY, and answers their queries.
type Terminal struct {
	TTY *os.File

	master   *os.File
	mu       sync.Mutex
	emulator *vt.Emulator
	output   strings.Builder
}

// Open makes a terminal, with a dark or a light background.
func Open(width, height int, dark bool) (*Terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{TTY: tty, master: master, emulator: vt.NewEmulator(width, height)}
	ink, paper := color.RGBA{0x1f, 0x23, 0x28, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}
	if dark {
		ink, paper = color.RGBA{0xe6, 0xed, 0xf3, 0xff}, color.RGBA{0x16, 0x18, 0x1d, 0xff}
	}
	t.emulator.SetDefaultForegroundColor(ink)
	t.emulator.SetDefaultBackgroundColor(paper)
	go func() { _, _ = io.Copy(master, t.emulator) }()
	go func() { _, _ = io.Copy(t, master) }()
	return t, t.Resize(width, height)
}

// Close hangs up.
func (t *Terminal) Close() {
	_ = t.TTY.Close()
	_ = t.master.Close()
}

// Start runs a command with the terminal as its controlling one.
func (t *Terminal) Start(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.TTY, t.TTY, t.TTY
	cmd.Env = append(cmd.Environ(), Environment()...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return cmd.Start()
}

// Write takes a program's output.
func (t *Terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.output.Write(p)
	return t.emulator.Write(p)
}

// Type sends keys, as the bytes that a terminal would.
func (t *Terminal) Type(keys string) { _, _ = t.master.WriteString(keys) }

// Resize changes the size of the window.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Screen returns the text on the screen, without spaces at the ends of lines.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var screen strings.Builder
	for line := range strings.Lines(t.emulator.String()) {
		screen.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return screen.String()
}

// Output returns every byte that was written to the terminal.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// IsRestored reports whether the ordinary screen shows, with its cursor.
func (t *Terminal) IsRestored() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.emulator.IsAltScreen() && !t.emulator.CursorHidden()
}

// Await waits until the screen shows some text.
func (t *Terminal) Await(text string) error {
	return t.AwaitFunc(func(screen string) bool { return strings.Contains(screen, text) })
}

// AwaitFunc waits until the screen is as wanted.
func (t *Terminal) AwaitFunc(wanted func(screen string) bool) error {
	for deadline := time.Now().Add(30 * time.Second); !wanted(t.Screen()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting; the screen shows:\n%s", t.Screen())
		}
	}
	return nil
}

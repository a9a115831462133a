package tui

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"lockspy/model"
	"lockspy/report"
	"lockspy/report/dot"
	"lockspy/report/text"
)

// saving is the prompt for the name of a file to save the report in.
type saving struct {
	input
	extension string // stands for the format, unless the name has one that does
}

// saved is the outcome of saving.
type saved struct {
	path string
	err  error
}

func (s *saving) begin(of *scene, extension string) {
	name := "lockspy"
	if len(of.Processes) > 0 {
		name += fmt.Sprintf("-%d", of.Processes[0].PID)
	}
	*s = saving{input{name + time.Now().Format("-20060102-150405") + extension, true}, extension}
}

func (s *saving) update(msg tea.Msg, r *model.Report) tea.Cmd {
	if s.input.update(msg) != accepted {
		return nil
	}
	path, extension := strings.TrimSpace(s.text), s.extension
	return func() tea.Msg { return saved{path, save(r, path, extension)} }
}

// finish returns what to tell the user. After a failure the prompt is open again.
func (s *saving) finish(outcome saved) line {
	s.active = outcome.err != nil
	switch {
	case outcome.err == nil:
		return say(calm, "Saved "+outcome.path)
	case errors.Is(outcome.err, fs.ErrExist):
		return say(report.Alarm, "That file exists, and is left as it is. Choose another name.")
	default:
		return say(report.Alarm, "Not saved: "+plainError(outcome.err))
	}
}

func save(r *model.Report, path, extension string) error {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		path = filepath.Join(home, rest)
	}
	writers := map[string]func(io.Writer) error{
		".json": r.WriteJSON,
		".dot":  func(w io.Writer) error { return dot.Write(w, r) },
		".txt":  func(w io.Writer) error { return text.Write(w, r, true) },
	}
	write, known := writers[strings.ToLower(filepath.Ext(path))]
	if !known {
		write = writers[extension]
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); err != nil {
		_ = os.Remove(path) // half a report would only mislead
	}
	return err
}

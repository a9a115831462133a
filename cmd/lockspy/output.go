package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/report/dot"
	"lockspy/report/junit"
	"lockspy/report/sarif"
	"lockspy/report/text"
	"lockspy/run/transition"
)

// deliver writes a report as the flags ask, and returns the exit status that it means.
func deliver(command *cli.Command, r *model.Report) error {
	if err := writeReport(command, r, os.Stdout); err != nil {
		return err
	}
	return statusOf(command, r)
}

// writeReport applies --format, --baseline, --all and --output, without which it writes to fallback.
func writeReport(command *cli.Command, r *model.Report, fallback io.Writer) error {
	return writeOutput(command, func(w io.Writer) error { return writeAs(command, r, w) }, fallback)
}

// writeOutput applies --output.
func writeOutput(command *cli.Command, write func(io.Writer) error, fallback io.Writer) error {
	path := command.String("output")
	if path == "" || path == "-" {
		return write(fallback)
	}
	// A report shows where things lie in the target's memory, so it is private.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err != nil {
		// The hang may be gone by a second look.
		_ = write(fallback)
		return fmt.Errorf("the report was printed, because it could not be saved: %w; choose another --output", err)
	}
	return nil
}

func writeAs(command *cli.Command, r *model.Report, w io.Writer) error {
	r = againstBaseline(command, r)
	switch strings.ToLower(command.String("format")) {
	case "json":
		return r.WriteJSON(w)
	case "dot":
		return dot.Write(w, r)
	case promelaFormat, smvFormat:
		return modelWriter(command, transition.OfReport(r))(w)
	case sarifFormat:
		return sarif.Write(w, r, version)
	case junitFormat:
		return junit.Write(w, r, command.Bool("proven"))
	default:
		return text.Write(w, r, command.Bool("all"))
	}
}

// statusOf returns the exit status that a report means, under --proven and --baseline if those are set.
func statusOf(command *cli.Command, r *model.Report) error {
	counts := func(f model.Finding) bool { return f.Counts(command.Bool("proven")) }
	switch {
	case slices.ContainsFunc(againstBaseline(command, r).Findings, counts):
		return exitHung
	case len(r.Unanswered()) > 0:
		return fmt.Errorf("%s gave no observation, so a hang may lie there; the report's notes say why", model.Count(len(r.Unanswered()), "host"))
	case r.TimedOut:
		return errors.New("ran out of time, so the report is partial; raise --timeout")
	case len(r.Findings) == 0 && slices.ContainsFunc(r.Processes, func(p model.Process) bool { return p.Truncated }):
		return errors.New("the core is truncated, so a hang may lie in what is missing; copy it again, or dump it again with more room")
	case r.IsIncomplete() && r.Survey != nil && r.Survey.Read == 0:
		return errNothingRead()
	case r.IsIncomplete():
		return errors.New("a hang may lie in what could not be read; the report's notes say what that is")
	default:
		return nil
	}
}

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"lockspy/forecast"
	"lockspy/report"
	"lockspy/trace"
)

// promelaFormat is the one format that is drawn from a recording, and not from a report.
const promelaFormat = "promela"

// savedTrace applies --trace. Without that flag its fields are nil.
type savedTrace struct {
	*trace.Writer
	file *os.File
}

func createTrace(path string) (savedTrace, error) {
	if path == "" {
		return savedTrace{}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return savedTrace{}, fmt.Errorf("%w; choose another --trace", err)
	}
	return savedTrace{trace.NewWriter(file), file}, nil
}

func (t savedTrace) finish(f *forecast.Forecast, outcome forecast.Outcome) error {
	if t.file == nil {
		return nil
	}
	summary, err := f.Summary(outcome)
	if err == nil {
		t.Write(summary)
	}
	if err = errors.Join(err, t.Close(), t.file.Close()); err != nil {
		return fmt.Errorf("the trace could not be saved: %w", err)
	}
	return nil
}

// writeForecast is writeReport with the format that only a recording has.
func writeForecast(command *cli.Command, f *forecast.Forecast, r *report.Report, fallback io.Writer) error {
	if strings.EqualFold(command.String("format"), promelaFormat) {
		return writeOutput(command, f.WritePromela, fallback)
	}
	return writeReport(command, r, fallback)
}

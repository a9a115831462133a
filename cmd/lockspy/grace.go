package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"lockspy/report"
)

// lookAgainFlag is --grace for the commands that otherwise look once.
func lookAgainFlag() cli.Flag {
	return graceFlag(0, "on finding a hang, look again after `DURATION`, and exit 1 only if it has lasted")
}

// deliverLasting delivers a look under --grace. The look may return a report along with an error.
func deliverLasting(command *cli.Command, look func() (*report.Report, error)) error {
	grace := command.Duration("grace")
	first, err := look()
	if first == nil {
		return err
	}
	if grace == 0 || !errors.Is(statusOf(command, first), exitHung) {
		return cmp.Or(deliver(command, first), err)
	}
	time.Sleep(grace)
	r, err := look()
	if r == nil {
		return err
	}
	lasting := *r
	lasting.Findings = report.History{}.After(report.NewIndex(first)).After(report.NewIndex(r)).Lasting(r.Findings, grace)
	if young := len(r.Findings) - len(lasting.Findings); young > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The exit status leaves out %s that had not lasted for the --grace of %v.", report.Count(young, "finding"), grace))
	}
	return cmp.Or(writeReport(command, r, os.Stdout), statusOf(command, &lasting), err)
}

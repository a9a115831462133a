package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"lockspy/model"

	"github.com/urfave/cli/v3"
)

// lookAgainFlag is --grace for the commands that otherwise look once.
func lookAgainFlag() cli.Flag {
	return graceFlag(0, "on finding a hang, look again after `DURATION`, and exit 1 only if it has lasted")
}

// deliverLasting delivers a look under --grace. The look may return a report along with an error.
func deliverLasting(command *cli.Command, look func() (*model.Report, error)) error {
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
	lasting.Findings = model.History{}.After(model.NewIndex(first)).After(model.NewIndex(r)).Lasting(r.Findings, grace)
	if young := len(r.Findings) - len(lasting.Findings); young > 0 {
		r.Notes = append(r.Notes, model.Note{Kind: model.WithinGrace, Number: young, Subject: grace.String()})
	}
	return cmp.Or(writeReport(command, r, os.Stdout), statusOf(command, &lasting), err)
}

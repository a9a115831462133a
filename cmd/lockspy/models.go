package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"lockspy/model"
	"lockspy/run/trace"
	"lockspy/run/transition"
)

// The formats of model checkers.
const (
	promelaFormat = "promela"
	smvFormat     = "smv"
)

func wantsModel(command *cli.Command) bool {
	format := strings.ToLower(command.String("format"))
	return format == promelaFormat || format == smvFormat
}

// modelWriter applies --format to some systems.
func modelWriter(command *cli.Command, systems []*transition.System) func(io.Writer) error {
	write := transition.WritePromela
	if strings.EqualFold(command.String("format"), smvFormat) {
		write = transition.WriteSMV
	}
	return func(w io.Writer) error { return write(w, systems) }
}

const howToGetSteps = "try: lockspy run --trace FILE -- COMMAND, or: lockspy explore --format json --output FILE -- COMMAND"

// exportModel is snapshot with the format of a model checker.
func exportModel(command *cli.Command) error {
	noSource := fmt.Errorf("--format %s needs one recording or saved report; %s", command.String("format"), howToGetSteps)
	if _, live := parsePIDs(command.Args().Slice()); live || command.NArg() != 1 {
		return noSource
	}
	in, err := openInput(command, command.Args().First())
	if err != nil {
		return err
	}
	defer in.close()
	systems, r, err := readSystems(command, in)
	switch {
	case errors.Is(err, model.ErrForeign):
		return noSource
	case err != nil:
		return fmt.Errorf("%s: %w", in.name, err)
	}
	if err := writeOutput(command, modelWriter(command, systems), os.Stdout); err != nil {
		return err
	}
	return statusOf(command, r)
}

func readSystems(command *cli.Command, in *input) ([]*transition.System, *model.Report, error) {
	if trace.Is(in.Reader) {
		recorded, r, err := replayTrace(command, in)
		if err != nil {
			return nil, nil, err
		}
		return recorded.Systems(), r, nil
	}
	r, err := model.Read(in)
	if err != nil {
		return nil, nil, err
	}
	systems := transition.OfReport(r)
	if len(systems) == 0 && len(r.Findings) > 0 {
		err = errors.New("no finding of this report has steps into a deadlock; " + howToGetSteps)
	}
	return systems, r, err
}

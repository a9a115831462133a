package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"lockspy/model"
)

// The formats that CI systems read.
const (
	sarifFormat = "sarif"
	junitFormat = "junit"
)

// ciFlags are reportFlags for a command that checks a program in CI. writeReport and statusOf apply them.
func ciFlags(output cli.Flag) []cli.Flag {
	return []cli.Flag{formatFlag(sarifFormat, junitFormat, promelaFormat, smvFormat), output, allFlag(), provenFlag(), baselineFlag()}
}

// baselineKey is where the baseline lies in a command's Metadata.
const baselineKey = "baseline"

// baselineFlag reads its report before the command starts, so that a bad one wastes no run.
func baselineFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "baseline", Usage: "exit 1 only for findings that the JSON report `FILE` lacks", TakesFile: true,
		Action: func(_ context.Context, command *cli.Command, path string) error {
			baseline, err := readBaseline(command, path)
			if err != nil {
				return fmt.Errorf("--baseline %s: %w", path, err)
			}
			command.Metadata = map[string]any{baselineKey: baseline}
			return nil
		},
	}
}

func readBaseline(command *cli.Command, path string) (*model.Report, error) {
	const howToMake = "make it with the same command and: --format json --output FILE"
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", errors.Unwrap(err), howToMake)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && (isOutput(command, info) || overwrites(command.String("trace"), info)) {
		return nil, errors.New("this run would overwrite it; to renew a baseline, leave --baseline out")
	}
	baseline, err := model.Read(file)
	if errors.Is(err, model.ErrForeign) {
		return nil, errors.New("not a JSON report; " + howToMake)
	}
	return baseline, err
}

// againstBaseline applies --baseline.
func againstBaseline(command *cli.Command, r *model.Report) *model.Report {
	if baseline, ok := command.Metadata[baselineKey].(*model.Report); ok {
		return r.Against(baseline)
	}
	return r
}

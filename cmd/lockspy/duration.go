package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"
)

// durationFlag takes a positive duration. A bare number is seconds, as timeout(1) and sleep(1) have it.
// Read it with Command.Duration.
func durationFlag(name string, value time.Duration, usage string) cli.Flag {
	return &cli.FlagBase[time.Duration, durationConfig, duration]{Name: name, Value: value, Usage: usage, HideDefault: value == 0}
}

type durationConfig struct{ mayBeZero bool }

type duration struct {
	value *time.Duration
	durationConfig
}

func (duration) Create(value time.Duration, into *time.Duration, config durationConfig) cli.Value {
	*into = value
	return duration{into, config}
}

func (duration) ToString(value time.Duration) string { return value.String() }

func (d duration) String() string { return d.value.String() }

func (d duration) Get() any { return *d.value }

func (d duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 || value == 0 && !d.mayBeZero {
		return errors.New("it must be a positive duration, such as 500ms, 30s or 10m")
	}
	*d.value = value
	return nil
}

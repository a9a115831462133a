package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/charmbracelet/x/term"
	"github.com/urfave/cli/v3"
)

// input is a file or a pipe whose first bytes can be peeked at, to tell what it holds.
type input struct {
	*bufio.Reader
	file *os.File
	name string
}

// openInput opens a path, or stdin for "-", and waits for its first bytes.
func openInput(command *cli.Command, path string) (*input, error) {
	in := &input{file: os.Stdin, name: "standard input"}
	if path != "-" {
		file, err := os.Open(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%q is neither a PID nor a file; for a process of that name, try: lockspy snapshot $(pidof %[1]q)", path)
		} else if err != nil {
			return nil, err
		}
		in.file, in.name = file, path
	}
	if term.IsTerminal(in.file.Fd()) {
		in.close()
		return nil, fmt.Errorf("%s is a terminal; name a file, or pipe one in: coredumpctl dump | lockspy snapshot -", in.name)
	}
	if info, err := in.file.Stat(); err == nil && isOutput(command, info) {
		in.close()
		return nil, fmt.Errorf("--output would overwrite its own input, %s; choose another --output", in.name)
	}
	const longestMagic = 16
	in.Reader = bufio.NewReaderSize(in.file, 64<<10)
	_, _ = in.Peek(longestMagic) // an error comes again with the first read
	return in, nil
}

// Stat lets a reader refuse a file by its size.
func (in *input) Stat() (os.FileInfo, error) { return in.file.Stat() }

func (in *input) close() {
	if in.file != os.Stdin {
		_ = in.file.Close()
	}
}

// within gives up on a read when ctx ends, for one from a pipe cannot be cancelled.
func within[T any](ctx context.Context, read func() (*T, error)) (*T, error) {
	type result struct {
		value *T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		if r.err == nil || ctx.Err() == nil {
			return r.value, r.err
		}
	case <-ctx.Done():
	}
	return nil, errors.New("ran out of time while reading; raise --timeout")
}

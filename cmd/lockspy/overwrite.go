package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/urfave/cli/v3"
)

// isOutput reports whether writing to --output would destroy a file.
func isOutput(command *cli.Command, file os.FileInfo) bool {
	return command.String("output") != "-" && overwrites(command.String("output"), file)
}

// overwrites reports whether a path leads to a file, by whatever links. A device or a pipe loses nothing.
func overwrites(path string, file os.FileInfo) bool {
	target, err := os.Stat(path)
	return err == nil && file.Mode().IsRegular() && os.SameFile(target, file)
}

// checkRunOutputs refuses an --output or a --trace that would destroy the other, the program or its standard input.
func checkRunOutputs(command *cli.Command) error {
	output, trace := command.String("output"), command.String("trace")
	if output == "-" {
		output = ""
	}
	if output != "" && trace != "" && areOneFile(output, trace) {
		return errors.New("--output and --trace name the same file, so the report would overwrite the trace; give each its own")
	}
	program, _ := exec.LookPath(command.Args().First())
	for _, input := range []struct{ path, name string }{{program, "the program"}, {"/proc/self/fd/0", "the command's standard input"}} {
		info, err := os.Stat(input.path)
		switch {
		case err != nil:
		case overwrites(output, info):
			return fmt.Errorf("--output would overwrite %s; choose another --output", input.name)
		case overwrites(trace, info):
			return fmt.Errorf("--trace would overwrite %s; choose another --trace", input.name)
		}
	}
	return nil
}

// areOneFile reports whether writing to two paths would write to one file, which need not exist yet.
func areOneFile(a, b string) bool {
	if info, err := os.Stat(a); err == nil {
		return overwrites(b, info)
	}
	folderA, nameA := placeOf(a)
	folderB, nameB := placeOf(b)
	return nameA == nameB && os.SameFile(folderA, folderB)
}

// placeOf returns the folder in which a missing file would be made, or nil, and its name there.
// It does not clean paths, because ".." after a link leads elsewhere than it seems to.
func placeOf(path string) (folder os.FileInfo, name string) {
	const mostLinks = 40 // as the kernel has it
	dir, name := filepath.Split(path)
	for range mostLinks {
		target, err := os.Readlink(dir + name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = dir + target
		}
		dir, name = filepath.Split(target)
	}
	folder, _ = os.Stat(dir + ".")
	return folder, name
}

// Package demo builds and starts a small program that deadlocks.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed ring/ring.c
var source []byte

// Start builds the program in a temporary folder and runs it. Call stop to end it and remove the folder.
func Start(ctx context.Context) (pid int, stop func(), err error) {
	dir, err := os.MkdirTemp("", "lockspy-demo-")
	if err != nil {
		return 0, nil, err
	}
	program := exec.Command(filepath.Join(dir, "bank"))
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err = build(ctx, dir, program.Path); err == nil {
		err = program.Start()
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return 0, nil, err
	}
	return program.Process.Pid, func() {
		_ = program.Process.Kill()
		_ = program.Wait()
		_ = os.RemoveAll(dir)
	}, nil
}

func build(ctx context.Context, dir, binary string) error {
	if err := os.WriteFile(filepath.Join(dir, "ring.c"), source, 0o600); err != nil {
		return err
	}
	argv := append(strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")), "-g", "-pthread", "ring.c", "-o", binary)
	compiler := exec.CommandContext(ctx, argv[0], argv[1:]...)
	compiler.Dir = dir
	if out, err := compiler.CombinedOutput(); err != nil {
		return fmt.Errorf("the demo needs a C compiler; install gcc, or name one in CC: %w\n%s", err, out)
	}
	return nil
}

// Command record saves a capture of a live process or a core file.
//
//	go run ./internal/testkit/capture/record PID|CORE diagnose/testdata/captures/NAME.json.gz
//
// A capture has whole pages of the process's stacks and data, and so its environment: share it as you would a core.
package main

import (
	"bufio"
	"context"
	"errors"
	"log"
	"os"
	"strconv"

	"lockspy/corefile"
	"lockspy/diagnose"
	"lockspy/internal/testkit/capture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: record PID|CORE FILE")
	}
	save := func(p *snapshot.Process) error {
		return capture.Record(p, func(p *snapshot.Process) string {
			r, err := diagnose.Dump(ctx, p, diagnose.Options{})
			if err != nil {
				return err.Error() // which may be the bug to capture
			}
			return reporttest.Text(r, true)
		}).Save(args[1])
	}
	if pid, err := strconv.Atoi(args[0]); err == nil {
		return withLive(ctx, pid, save)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	core, err := corefile.Read(ctx, file, bufio.NewReader(file), "")
	if err != nil {
		return err
	}
	defer core.Close()
	return save(core.Process)
}

// withLive reads a process with all the registers that can be had, since a replay cannot ask for more.
func withLive(ctx context.Context, pid int, use func(*snapshot.Process) error) error {
	host := ptrace.NewHost(ptrace.Options{})
	defer host.Close()
	p, err := host.Process(ctx, pid, nil)
	if err != nil {
		return err
	}
	for _, t := range host.Complete(ctx, p, p.Threads) {
		if i, found := p.ThreadIndex(t.TID); found {
			p.Threads[i] = t
		}
	}
	return use(p)
}

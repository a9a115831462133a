// Command bench times lockspy beside its peers and prints the tables of docs/performance.md.
//
//	go run ./bench                  # every row
//	go run ./bench -rows 'JVM|scan' # the rows whose names match
//
// It needs root and the Debian packages in bench/packages.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
)

var (
	filter  = flag.String("rows", "", "measure only the rows whose names match this `regexp`")
	runs    = flag.Int("runs", 11, "the most timed runs of each tool; slow rows stop after 3")
	lockspy = flag.String("lockspy", "", "the `binary` to time; by default it is built from this tree")
)

// rowVariable tells a copy of this program which row to measure.
const rowVariable = "LOCKSPY_BENCH_ROW"

func main() {
	log.SetFlags(0)
	flag.Parse()
	if name := os.Getenv(rowVariable); name != "" {
		measureRow(name)
	} else if failed := measureAll(); failed > 0 {
		log.Fatalf("%d rows could not be measured", failed)
	}
}

// measureAll gives each row a PID namespace of its own. There scan sees only the row's
// targets, and they all end with it.
func measureAll() (failed int) {
	wanted := must(regexp.Compile(*filter))
	// An interrupted run must not leave a 10 GB core behind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch := must(os.MkdirTemp("", "lockspy-bench"))
	defer os.RemoveAll(scratch)
	if *lockspy == "" {
		*lockspy = filepath.Join(scratch, "lockspy")
		run("go", "build", "-o", *lockspy, "lockspy/cmd/lockspy")
	}
	for _, table := range tables() {
		heading := table.heading()
		for _, row := range table.rows {
			if !wanted.MatchString(row.name) {
				continue
			}
			fmt.Print(heading)
			heading = ""
			cmd := exec.CommandContext(ctx, "unshare", "--pid", "--kill-child", "--mount-proc", must(os.Executable()),
				"-runs", fmt.Sprint(*runs), "-lockspy", must(filepath.Abs(*lockspy)))
			cmd.Dir, cmd.Stdout, cmd.Stderr = scratch, os.Stdout, os.Stderr
			cmd.Env = append(os.Environ(), rowVariable+"="+row.name, "DEBUGINFOD_URLS=")
			if err := cmd.Run(); err != nil {
				log.Printf("%s: %v", row.name, err)
				failed++
			}
		}
	}
	return failed
}

func measureRow(name string) {
	for _, table := range tables() {
		for _, row := range table.rows {
			if row.name == name {
				if !row.debugFiles {
					hideDebugFiles()
				}
				printLines(name, row.measure())
			}
		}
	}
}

// hideDebugFiles makes this mount namespace look like a production machine.
func hideDebugFiles() {
	const folder = "/usr/lib/debug"
	if _, err := os.Stat(folder); err == nil {
		run("mount", "-t", "tmpfs", "none", folder)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

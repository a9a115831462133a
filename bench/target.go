package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"lockspy/internal/testkit/fixture"
)

// run runs a step of the set-up, which must succeed.
func run(argv ...string) {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, out)
	}
}

func source(name string) string { return fixture.Path("bench/" + name) }

// compile builds a source file into the current folder, once for all rows.
func compile(name string, flags ...string) string {
	compiler, binary := "cc", "./"+strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))+strings.Join(flags, "")
	if filepath.Ext(name) == ".cc" {
		compiler = "c++"
	}
	if _, err := os.Stat(binary); err != nil {
		run(append([]string{compiler, "-O2", "-g", "-pthread", "-I", fixture.Path(""), source(name), "-o", binary}, flags...)...)
	}
	return binary
}

// target is a running program. It ends with the row's PID namespace.
type target struct {
	pid    string
	stdin  io.Writer
	stdout *bufio.Reader
}

// running keeps the targets' pipes from being collected and closed.
var running []*target

func start(argv ...string) *target {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t := &target{stdin: must(cmd.StdinPipe()), stdout: bufio.NewReader(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	running = append(running, t)
	t.pid = strconv.Itoa(cmd.Process.Pid)
	for t.line() != "ready" {
		continue
	}
	time.Sleep(300 * time.Millisecond) // the last threads are on their way to their waits
	return t
}

// stopTargets ends the process groups that start has made, and reaps them:
// a row is the first process of its namespace, so orphans become its children.
func stopTargets() {
	for _, t := range running {
		group := must(strconv.Atoi(t.pid))
		check(syscall.Kill(-group, syscall.SIGKILL))
		for err := error(nil); !errors.Is(err, syscall.ECHILD); {
			_, err = syscall.Wait4(-group, nil, 0, nil)
		}
	}
	running = nil
}

func (t *target) line() string { return strings.TrimSpace(must(t.stdout.ReadString('\n'))) }

// pause returns the longest pause of service.c's running thread since the last call.
func (t *target) pause() time.Duration {
	must(fmt.Fprintln(t.stdin))
	return time.Duration(must(strconv.Atoi(t.line())))
}

// core dumps the target. The caller removes the file.
func (t *target) core() string {
	run("gcore", "-o", "core", t.pid)
	return "core." + t.pid
}

// service starts service.c.
func service(threads int, options ...any) *target {
	return start(append([]string{compile("service.c"), strconv.Itoa(threads)}, strings.Fields(fmt.Sprintln(options...))...)...)
}

// host starts host.c, whose first process waits for another.
func host(processes int) *target { return start(compile("host.c"), strconv.Itoa(processes)) }

// pipeline starts a C++ service. Each library has its own build ID, so that no tool can share work between them.
func pipeline(threads, libraries int) *target {
	object := compile("stage.cc", "-c", "-fPIC")
	argv := []string{compile("pipeline.cc"), strconv.Itoa(threads)}
	for i := range libraries {
		library := fmt.Sprintf("./libstage%d.so", i)
		run("c++", "-shared", "-Wl,-soname,"+library, object, "-o", library)
		argv = append(argv, library)
	}
	return start(argv...)
}

// modules links a library from copies of modules.c.
func modules(copies int, flags ...string) string {
	library := fmt.Sprintf("./libmodules%d%s.so", copies, strings.Join(flags, ""))
	run(slices.Concat([]string{"cc", "-shared", "-o", library}, flags, slices.Repeat([]string{compile("modules.c", "-c", "-fPIC")}, copies))...)
	return library
}

// goroutines starts a Go server whose sessions idle, each on a channel of its own.
func goroutines(count int) *target {
	binary := must(filepath.Abs("scenes"))
	run("go", "-C", fixture.Path("golang"), "build", "-o", binary, "./scenes")
	return start(binary, "crowd", strconv.Itoa(count))
}

// buildDelve builds the release of Delve that this module has, and returns its path.
func buildDelve() string {
	version := must(exec.Command("go", "-C", fixture.Path(""), "list", "-m", "-f", "{{.Version}}", "github.com/go-delve/delve").Output())
	run("env", "GOBIN="+must(os.Getwd()), "go", "install", "github.com/go-delve/delve/cmd/dlv@"+strings.TrimSpace(string(version)))
	return "./dlv"
}

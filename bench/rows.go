package main

import (
	"os"
	"strconv"
	"time"
)

// What a whole answer holds.
const (
	verdict     = "DEADLOCK"
	workerFrame = "await_work"
)

func tables() []table {
	return []table{
		{"Beside other tools", "peer", peerRows()},
		{"Go, Python and Java", "peer", languageRows()},
		{"Ten times the input", "a tenth of the input", growthRows()},
		{"Start-up and background cost", "beside", overheadRows()},
		{"Recording with `lockspy run`", "beside", recorderRows()},
		{"Searching with `lockspy explore`", "beside", exploreRows()},
		{"Finding races with `lockspy run --races`", "beside", raceRows()},
	}
}

func spy(want string, args ...string) tool {
	return tool{name: "lockspy", argv: append([]string{*lockspy}, args...), want: want}
}

// snapshot asks for JSON, which has every thread's stack with lines.
func snapshot(want, target string) tool { return spy(want, "snapshot", "--format", "json", target) }

func euStack(want string, args ...string) tool {
	return tool{name: "eu-stack", argv: append([]string{"eu-stack", "-n", "0"}, args...), want: want}
}

func besideEuStack(t *target, want string, goals ...goal) []line {
	r := race(snapshot(want, t.pid), euStack(want, "-p", t.pid))
	return []line{compare(r[0], r[1], goals...)}
}

// hungFor is how long a target has hung when it is timed, in the rows that say so.
const hungFor = 30 * time.Second

// longHungBesideEuStack gives eu-stack a twin of the target, for its stops would make every wait a new one.
func longHungBesideEuStack(threads int, goals ...goal) []line {
	ours, twin := service(threads).pid, service(threads).pid
	floor := tool{name: "the floor", argv: []string{compile("floor.c"), ours}}
	time.Sleep(hungFor)
	r := race(snapshot(workerFrame, ours), euStack(workerFrame, "-p", twin), floor, withoutBPF(snapshot(workerFrame, ours)))
	return []line{compare(r[0], r[1], goals...), compare(r[0], r[2]), compare(r[3], besideNoBPF(r[1]))}
}

// withoutBPF has lockspy read /proc, as it does for a user who may not load a BPF program.
func withoutBPF(t tool) tool {
	t.env = []string{"LOCKSPY_NO_BPF=1"}
	return t
}

func besideNoBPF(peer result) result {
	peer.name += ", beside lockspy without BPF"
	return peer
}

func pauseBesideEuStack(t *target) []line {
	ours, peer := snapshot(workerFrame, t.pid), euStack(workerFrame, "-p", t.pid)
	ours.clock, peer.clock = pauseOf(t), pauseOf(t)
	r := race(ours, peer)
	r[0].mb, r[1].mb = 0, 0
	return []line{compare(r[0], r[1], atMost(1))}
}

// besideOnCore dumps a target, and times lockspy beside a peer on the core.
func besideOnCore(t *target, peerFor func(core string) tool, goals ...goal) []line {
	core := t.core()
	defer os.Remove(core)
	peer := peerFor(core)
	r := race(snapshot(peer.want, core), peer)
	return []line{compare(r[0], r[1], goals...)}
}

func coreBesideEuStack(t *target, goals ...goal) []line {
	return besideOnCore(t, func(core string) tool { return euStack(workerFrame, "--core", core, "-e", compile("service.c")) }, goals...)
}

func peerRows() []row {
	return []row{
		{name: "5 threads", measure: func() []line { return besideEuStack(service(5), "rebalance", faster(3)) }},
		{name: "1,000 threads", measure: func() []line {
			pid := service(1000).pid
			gdb := tool{name: "gdb", argv: []string{"gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", pid}, want: workerFrame}
			r := race(snapshot(workerFrame, pid), euStack(workerFrame, "-p", pid), gdb)
			return []line{compare(r[0], r[1], faster(16)), compare(r[0], r[2])}
		}},
		{name: "1,000 threads, hung for 30 s", measure: func() []line { return longHungBesideEuStack(1000, faster(16)) }},
		{name: "10,000 threads", measure: func() []line { return besideEuStack(service(10000), workerFrame, faster(30), underMB(50)) }},
		{name: "10,000 threads, hung for 30 s", measure: func() []line { return longHungBesideEuStack(10000, faster(30), underMB(50)) }},
		{name: "20,000 threads whose stacks share one mapping", measure: func() []line {
			pid := service(20000, "joined", 1).pid
			r := race(snapshot(workerFrame, pid), tool{name: "the floor", argv: []string{compile("floor.c"), pid}})
			return []line{compare(r[0], r[1], underMB(100))}
		}},
		{name: "longest pause, 1,000 threads", measure: func() []line { return pauseBesideEuStack(service(1000)) }},
		{name: "longest pause, 10,000 threads", measure: func() []line { return pauseBesideEuStack(service(10000)) }},
		{name: "C++ service, 120 libraries, 200 threads", measure: func() []line {
			return besideEuStack(pipeline(200, 120), "run_stage", faster(4))
		}},
		{name: "MariaDB, 500 connections", measure: func() []line {
			return besideEuStack(start(source("mariadb.sh"), "500"), "do_command", faster(3))
		}},
		{name: "`lint` on mariadbd", measure: func() []line {
			const server = "/usr/sbin/mariadbd"
			r := race(spy("mariadbd", "lint", server), tool{name: "objdump -d", argv: []string{"objdump", "-d", server}, want: ".text"})
			return []line{compare(r[0], r[1], faster(3), underMB(500))}
		}},
		{name: "core file, 1,000 threads", measure: func() []line { return coreBesideEuStack(service(1000), faster(5)) }},
		{name: "core file, 10 GB", measure: func() []line {
			return coreBesideEuStack(service(100, "heap", 10<<10), under(time.Second), underMB(100))
		}},
		{name: "20 stacks 10,000 frames deep", measure: func() []line { return besideEuStack(service(25, "depth", 10000), workerFrame) }},
		{name: "1,000 stacks that all differ", measure: func() []line { return besideEuStack(service(1000, "distinct", 1), workerFrame) }},
		{name: "50,000 mappings", measure: func() []line { return besideEuStack(service(25, "mappings", 50000), workerFrame) }},
	}
}

// growth times one tool on an input and on a tenth of it, one after the other: scan would see both.
func growth(name string, size int, toolFor func(size int) tool, goals ...goal) row {
	return row{name: name, measure: func() []line {
		small := race(toolFor(size / 10))[0]
		stopTargets()
		large := race(toolFor(size))[0]
		small.name = ""
		return []line{compare(large, small, append(goals, atMost(12), memoryAtMost(12))...)}
	}}
}

func growthRows() []row {
	format := func(name, want string) func(int) tool {
		return func(threads int) tool { return spy(want, "snapshot", "--format", name, service(threads).pid) }
	}
	lint := func(flags ...string) func(int) tool {
		return func(copies int) tool { return spy("lock-order cycle", "lint", modules(copies, flags...)) }
	}
	shape := func(threads int, option string) func(int) tool {
		return func(size int) tool { return snapshot(workerFrame, service(threads, option, size).pid) }
	}
	return []row{
		growth("JSON, 10,000 threads", 10000, format("json", workerFrame)),
		growth("text, 10,000 threads", 10000, format("text", verdict)),
		growth("DOT, 10,000 threads", 10000, format("dot", "digraph")),
		growth("first screen of `view`, 10,000 threads", 10000, func(threads int) tool {
			wallTime(spy("", "snapshot", "--format", "json", "--output", "saved.json", service(threads).pid).command())
			return onTerminal(spy(verdict, "view", "saved.json"))
		}),
		growth("`watch --once`, 10,000 threads", 10000, func(threads int) tool {
			return spy("reports/", "watch", "--once", "--grace", "0", "--dir", "reports", service(threads).pid)
		}),
		growth("`scan`, 2,000 processes, 20,000 threads", 2000, func(processes int) tool {
			host(processes)
			return spy(verdict, "scan")
		}, under(time.Second)),
		growth("`scan`, 30 services in Java, Go and Python", 30, func(services int) tool {
			mixedHost(services)
			return spy("processes", "scan")
		}),
		growth("following a wait among 2,000 processes", 2000, func(processes int) tool {
			return spy(verdict, "snapshot", host(processes).pid)
		}, under(time.Second)),
		growth("a ring of 2,000 pipes", 2000, func(processes int) tool {
			return spy(verdict, "snapshot", start("env", "RING="+strconv.Itoa(processes), compile("../peers/polls.c"), "pipe_ring").pid)
		}, under(2*time.Second)),
		growth("100,000 goroutines", 100_000, func(count int) tool { return snapshot(sessionFrame, goroutines(count).pid) }, underMB(300)),
		growth("text, 100,000 goroutines", 100_000, func(count int) tool { return spy("CLEAR", "snapshot", goroutines(count).pid) }),
		growth("DOT, 100,000 goroutines", 100_000, func(count int) tool { return spy("digraph", "snapshot", "--format", "dot", goroutines(count).pid) }),
		growth("stack depth 10,000", 10000, shape(25, "depth")),
		growth("distinct stacks 10,000", 10000, func(threads int) tool { return snapshot(workerFrame, service(threads, "distinct", 1).pid) }),
		growth("mappings 50,000", 50000, shape(25, "mappings")),
		growth("`lint` on 25,000 functions, stripped", 50, lint("-s")),
		growth("`lint` on 25,000 functions with debug info", 50, lint()),
	}
}

func onTerminal(t tool) tool {
	t.clock = untilDrawn(t.want)
	return t
}

func attachBesideSnapshot(t *target, verdict string) []line {
	text := spy(verdict, "snapshot", t.pid)
	text.name = "`snapshot`"
	r := race(onTerminal(spy(verdict, "attach", t.pid)), text)
	return []line{compare(r[0], r[1], within(50*time.Millisecond))}
}

func overheadRows() []row {
	return []row{
		{name: "first screen of `attach`, 1,000 threads", measure: func() []line { return attachBesideSnapshot(service(1000), verdict) }},
		{name: "first screen of `attach`, 10,000 threads", measure: func() []line { return attachBesideSnapshot(service(10000), verdict) }},
		{name: "first screen of `attach`, 100,000 goroutines", measure: func() []line { return attachBesideSnapshot(goroutines(100_000), "CLEAR") }},
		{name: "`run -- true`", measure: func() []line {
			r := race(spy("", "run", "--", "true"), tool{name: "`true`", argv: []string{"true"}})
			return []line{compare(r[0], r[1])}
		}},
		{name: "CPU time of `watch`, 1,000 threads", measure: func() []line {
			cost := costOfWatch(service(1000, "healthy", 1).pid)
			cost.goals = []goal{{"under 1% of a core", func(ours, other result) bool { return ratio(ours, other) < 0.01 }}}
			return []line{cost}
		}},
		{name: "CPU time of `watch`, 12 services in Java, Go and Python", measure: func() []line {
			mixedHost(12)
			return []line{costOfWatch()}
		}},
	}
}

func costOfWatch(pids ...string) line {
	const span = 30*time.Second - 100*time.Millisecond // three looks, at the default interval
	used := cpuTime(span, append([]string{*lockspy, "watch", "--dir", "reports"}, pids...)...)
	return line{ours: result{time: used}, other: result{name: "time watched", time: span}, share: true}
}

func recorderRows() []row {
	var rows []row
	for _, shape := range []struct {
		mode string
		most float64
	}{{"nested", 2}, {"many", 3}, {"churn", 2}, {"contended", 1.3}} {
		rows = append(rows, row{name: "locking only: " + shape.mode, measure: func() []line {
			r := raceRecorder("locking.c", nil, shape.mode)
			sanitizer := compare(r[0], r[2], faster(5))
			if shape.mode == "contended" { // the program by itself is not that fast
				sanitizer.goals = nil
			}
			return []line{compare(r[0], r[1], atMost(shape.most)), sanitizer}
		}})
	}
	for _, mode := range []string{"queue", "recursive", "semaphore", "tokens"} {
		rows = append(rows, row{name: "locking only: " + mode, measure: func() []line {
			r := raceRecorder("locking.c", nil, mode)
			return []line{compare(r[0], r[1]), compare(r[0], r[2])}
		}})
	}
	rows = append(rows, row{name: "a million live locks", measure: func() []line {
		native := []string{compile("locking.c"), "million"}
		r := race(spy("", append([]string{"run", "--"}, native...)...), tool{name: "native", argv: native})
		return []line{compare(r[0], r[1], underMB(150))}
	}})
	return append(rows, row{name: "SQLite, 2 threads", measure: func() []line {
		r := raceRecorder("sqlite.c", []string{"-lsqlite3"})
		return []line{compare(r[0], r[1], atMost(1.25)), compare(r[0], r[2])}
	}})
}

// raceRecorder times a program under lockspy, by itself, and built with ThreadSanitizer.
func raceRecorder(name string, flags []string, args ...string) []result {
	native := append([]string{compile(name, flags...)}, args...)
	sanitized := append([]string{compile(name, append(flags, "-fsanitize=thread")...)}, args...)
	return race(spy("", append([]string{"run", "--"}, native...)...),
		tool{name: "native", argv: native}, tool{name: "ThreadSanitizer", argv: sanitized})
}

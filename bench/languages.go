package main

import (
	"os"
	"strconv"
	"time"
)

// What a whole answer holds.
const (
	sessionFrame = "(*session).serve"
	poolFrame    = "Pool.serve"
)

func languageRows() []row {
	delve := func(name, arguments string) tool {
		script := "echo goroutines -t | " + buildDelve() + " --allow-non-terminal-interactive " + arguments
		return tool{name: name, argv: []string{"sh", "-c", script}, want: sessionFrame}
	}
	pySpy := func(args ...string) tool {
		return tool{name: "py-spy dump", argv: append([]string{"py-spy", "dump"}, args...), want: workerFrame}
	}
	return []row{
		{name: "10,000 goroutines", measure: func() []line {
			pid := goroutines(10_000).pid
			r := race(snapshot(sessionFrame, pid), delve("dlv attach, goroutines -t", "attach "+pid))
			return []line{compare(r[0], r[1], faster(50))}
		}},
		{name: "core file, 10,000 goroutines", measure: func() []line {
			return besideOnCore(goroutines(10_000), func(core string) tool { return delve("dlv core, goroutines -t", "core scenes "+core) })
		}},
		{name: "Python, 500 threads", measure: func() []line {
			pid := python(500).pid
			r := race(snapshot(workerFrame, pid), pySpy("--pid", pid))
			return []line{compare(r[0], r[1], faster(3))}
		}},
		{name: "core file, Python, 500 threads", measure: func() []line {
			t := python(500, "prlimit", "--stack=524288")
			check(os.WriteFile("/proc/"+t.pid+"/coredump_filter", []byte("0x37"), 0)) // py-spy needs the mapped files in the core
			return besideOnCore(t, func(core string) tool { return pySpy("--core", core) })
		}},
		{name: "JVM, 2,000 threads", measure: func() []line { return besideJstack(0) }},
		{name: "JVM, 2,000 threads, hung for 30 s", measure: func() []line { return besideJstack(hungFor) }},
		{name: "core file, JVM, 2,000 threads", measure: func() []line {
			return besideOnCore(jvm(2000, smallJVM...), func(core string) tool {
				argv := []string{"jhsdb", "jstack", "--exe", "/usr/bin/java", "--core", core}
				return tool{name: "jhsdb jstack", argv: argv, want: poolFrame, isSlow: true}
			})
		}},
		{name: "JVM, 200 threads, with its DWARF", debugFiles: true, measure: func() []line {
			const file = "objectMonitor.cpp"
			pid := jvm(200).pid
			peer := euStack(file, "-s", "-i", "-p", pid)
			peer.name, peer.isSlow = "eu-stack -s -i", true
			r := race(snapshot(file, pid), peer)
			return []line{compare(r[0], r[1], faster(10), memoryAtMost(0.5))}
		}},
	}
}

func besideJstack(after time.Duration) []line {
	pid := jvm(2000).pid
	time.Sleep(after)
	jstack := tool{name: "jstack -l", argv: []string{"jstack", "-l", pid}, want: poolFrame}
	r := race(snapshot(poolFrame, pid), jstack, withoutBPF(snapshot(poolFrame, pid)))
	return []line{compare(r[0], r[1], faster(3)), compare(r[2], besideNoBPF(r[1]))}
}

// smallJVM keeps a JVM's core file small.
var smallJVM = []string{"-Xmx64m", "-Xss256k", "-XX:CompressedClassSpaceSize=64m"}

func jvm(threads int, options ...string) *target {
	return start(append(append([]string{"java"}, options...), source("Pool.java"), strconv.Itoa(threads))...)
}

// python starts workers.py, through the commands in front if there are any.
func python(threads int, front ...string) *target {
	return start(append(front, "/usr/bin/python3", source("workers.py"), strconv.Itoa(threads))...)
}

// mixedHost starts services in equal numbers of Java, Go and Python.
func mixedHost(services int) {
	for range services / 3 {
		jvm(200, smallJVM...)
		goroutines(10_000)
		python(50)
	}
}

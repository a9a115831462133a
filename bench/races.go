package main

import (
	"os/exec"
	"strings"
)

func raceRows() []row {
	text := func() string {
		run("sh", "-c", "cat /usr/include/*.h /usr/include/*/*.h | head -c 12000000 >text")
		return "text"
	}
	// These two are compared with builds for ThreadSanitizer, libraries included, if the PATH has them as NAME-tsan.
	packer := func(command string) func() []line {
		return func() []line {
			argv := append(strings.Fields(command), text())
			sanitized, _ := exec.LookPath(argv[0] + "-tsan")
			return besideRaceDetectors(argv, sanitized)
		}
	}
	// Helgrind fails without libc's debug file.
	return []row{
		{name: "races in pigz, 12 MB", debugFiles: true, measure: packer("pigz -p2 -c")},
		{name: "races in xz, 12 MB", debugFiles: true, measure: packer("xz -T2 -2 --block-size=3M -c")},
		{name: "races in a locked `std::map`, 4 threads", debugFiles: true, measure: func() []line {
			return besideRaceDetectors([]string{compile("locked_map.cc"), "300000"}, compile("locked_map.cc", "-fsanitize=thread"))
		}},
	}
}

func besideRaceDetectors(argv []string, sanitized string) []line {
	under := func(name string, front ...string) tool { return tool{name: name, argv: append(front, argv...)} }
	wallTime(under("", *lockspy, "run", "--sample", "--").command()) // fills the cache of translated copies
	helgrind := under("Helgrind", "valgrind", "--tool=helgrind", "--quiet")
	helgrind.isSlow = true
	tools := []tool{
		under("`--races`", *lockspy, "run", "--races", "--"), under("`--sample`", *lockspy, "run", "--sample", "--"),
		under("native"), helgrind,
	}
	if sanitized != "" {
		tools = append(tools, tool{name: "ThreadSanitizer", argv: append([]string{sanitized}, argv[1:]...)})
	}
	r := race(tools...)
	r[2].name = "native, beside `--races`"
	lines := []line{compare(r[0], r[2], memoryAtMost(6)), compare(r[0], r[3], faster(3))}
	if sanitized != "" {
		lines = append(lines, compare(r[0], r[4], atMost(1)))
	}
	r[2].name = "native, beside `--sample`"
	return append(lines, compare(r[1], r[2], atMost(2.5)))
}

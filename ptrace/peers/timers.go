package peers

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
)

// HasTimer implements snapshot.Kernel. The timers file does not say which are armed.
func (*Kernel) HasTimer(pid, tid int) bool {
	timers, _ := procfs.Root.Text(procfs.Path(pid, "timers"))
	if timers == "" {
		return false
	}
	status, _ := procfs.Root.Text(procfs.Path(tid, "status"))
	caught := signalSet(status, "SigCgt")
	ignored := signalSet(status, "SigIgn") | (bit(unix.SIGCHLD) | bit(unix.SIGCONT) | bit(unix.SIGURG) | bit(unix.SIGWINCH))
	const libcTimerSignal = 32 // for SIGEV_THREAD, whose helper is a thread like any other
	// A handler may as well let the call go on, so it makes a hang only likely.
	harmless := ignored | caught | signalSet(status, "SigBlk") | bit(libcTimerSignal)
	var signal unix.Signal
	var reaches bool
	for line := range strings.Lines(timers) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "signal": // "14/0000000000000000"
			_, _ = fmt.Sscanf(value, "%d/", &signal)
		case "notify": // "signal/pid.4711", "signal/tid.4712" or "none/pid.4711"
			reaches = signal > 0 && !strings.HasPrefix(value, "none/") && harmless&bit(signal) == 0
		case "ClockID": // those of processor time are negative, and stand still in a hang
			if reaches && !strings.HasPrefix(value, "-") {
				return true
			}
		}
	}
	return false
}

func bit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

func signalSet(status, name string) (set uint64) {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	_, _ = fmt.Sscanf(rest, "%x", &set)
	return set
}

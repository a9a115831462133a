package peers

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/ptrace/taskiter"
)

// HasTimer implements snapshot.Kernel.
func (k *Kernel) HasTimer(pid, tid int) bool {
	signals := timerSignals(pid)
	if k.alarmOf(pid) == alarmSet {
		signals |= bit(unix.SIGALRM)
	}
	if signals == 0 {
		return false
	}
	status, _ := procfs.Root.Text(procfs.Path(tid, "status"))
	ignored := signalSet(status, "SigIgn") | (bit(unix.SIGCHLD) | bit(unix.SIGCONT) | bit(unix.SIGURG) | bit(unix.SIGWINCH))
	const libcTimerSignal = 32 // for SIGEV_THREAD, whose helper is a thread like any other
	// A handler may as well let the call go on, so it makes a hang only likely.
	return signals&^(ignored|signalSet(status, "SigCgt")|signalSet(status, "SigBlk")|bit(libcTimerSignal)) != 0
}

// MayGetAlarm implements snapshot.Kernel.
func (k *Kernel) MayGetAlarm(pid, tid int) bool {
	status, _ := procfs.Root.Text(procfs.Path(tid, "status"))
	if signalSet(status, "SigBlk")&bit(unix.SIGALRM) != 0 {
		return false
	}
	// Without CONFIG_CHECKPOINT_RESTORE the POSIX timers are not listed.
	_, err := os.Stat(procfs.Path(pid, "timers"))
	return err != nil || timerSignals(pid)&bit(unix.SIGALRM) != 0 || k.alarmOf(pid) != alarmUnset
}

// alarm is the state of a process's ITIMER_REAL.
type alarm uint8

const (
	alarmUnknown alarm = iota
	alarmSet
	alarmUnset
)

func (k *Kernel) alarmOf(pid int) alarm {
	return remember(&k.alarms, pid, func() alarm {
		if os.Getenv("LOCKSPY_NO_BPF") != "" {
			return alarmUnknown
		}
		switch set, err := taskiter.HasAlarm(pid); {
		case err != nil:
			return alarmUnknown
		case set:
			return alarmSet
		default:
			return alarmUnset
		}
	})
}

// timerSignals returns the signals that a process's POSIX timers send. The file does not say which are armed.
func timerSignals(pid int) (signals uint64) {
	timers, _ := procfs.Root.Text(procfs.Path(pid, "timers"))
	var signal unix.Signal
	var sends bool
	for line := range strings.Lines(timers) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "signal": // "14/0000000000000000"
			_, _ = fmt.Sscanf(value, "%d/", &signal)
		case "notify": // "signal/pid.4711", "signal/tid.4712" or "none/pid.4711"
			sends = signal > 0 && !strings.HasPrefix(value, "none/")
		case "ClockID": // those of processor time are negative, and stand still in a hang
			if sends && !strings.HasPrefix(value, "-") {
				signals |= bit(signal)
			}
		}
	}
	return signals
}

func bit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

func signalSet(status, name string) (set uint64) {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	_, _ = fmt.Sscanf(rest, "%x", &set)
	return set
}

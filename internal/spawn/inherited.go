package spawn

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const lastSignal = 64

// Inherited is the state that this process got from its parent, before Go's runtime changed it.
//
// A standard descriptor that was closed is not part of it. The runtime opens /dev/null
// in its place, as POSIX lets exec do, and leaves no sign of that.
type Inherited struct {
	Environment []string
	// Signal n is bit n-1.
	ignored, blocked uint64
	openFiles        unix.Rlimit
	scheduling       *unix.SchedAttr // nil before Linux 3.14
}

// Recover must be called once, before this process changes its own scheduling.
//
// The runtime installs its handlers before any code of ours can run, and no API gives the old ones. So they are read
// from its variables, as a debugger would. A stripped binary has only what the runtime has left as it was.
func Recover() *Inherited {
	self := openSelf()
	defer self.close()
	in := &Inherited{Environment: environment(self), ignored: ignoredSignals(self), blocked: blockedSignals(self), openFiles: openFilesLimit()}
	in.scheduling, _ = unix.SchedGetAttr(0, 0)
	return in
}

// Ignores reports whether a signal was ignored.
func (in *Inherited) Ignores(signal unix.Signal) bool { return in.ignored>>(signal-1)&1 != 0 }

func ignoredSignals(self *executable) (ignored uint64) {
	before := variable[[lastSignal + 1]uintptr](self, "runtime.fwdSig")
	for signal := uintptr(1); signal <= lastSignal; signal++ {
		// The runtime neither saves nor touches the signals of job control.
		var now action
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, 0, uintptr(unsafe.Pointer(&now)), maskSize, 0, 0)
		if now.handler == ignore || before != nil && before[signal] == ignore {
			ignored |= 1 << (signal - 1)
		}
	}
	return ignored
}

func blockedSignals(self *executable) uint64 {
	if before := variable[uint64](self, "runtime.initSigmask"); before != nil {
		return *before
	}
	var now unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &now)
	return now.Val[0]
}

// environment differs from os.Environ, in which a binary with capabilities finds GOTRACEBACK=none.
func environment(self *executable) (env []string) {
	argc, argv := variable[int32](self, "runtime.argc"), variable[unsafe.Pointer](self, "runtime.argv")
	if argc == nil || argv == nil {
		return os.Environ()
	}
	for i := uintptr(*argc) + 1; ; i++ {
		entry := *(**byte)(unsafe.Add(*argv, i*unsafe.Sizeof(*argv)))
		if entry == nil {
			return env
		}
		env = append(env, unix.BytePtrToString(entry))
	}
}

// Go raises the soft limit at start-up, and puts it back before an exec, even one that must fail.
func openFilesLimit() (before unix.Rlimit) {
	var raised unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &raised)
	_ = syscall.Exec("", nil, nil)
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &before)
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised)
	return before
}

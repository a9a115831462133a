// Package spawn starts a program in the state that it would have had if our parent had started it.
// os.StartProcess cannot: it gives the child default handlers and the signal mask of Go's threads.
package spawn

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

const (
	ignore   = 1 // SIG_IGN
	maskSize = 8
)

type call struct {
	number uintptr
	args   [4]uintptr
}

// vfork starts a child that makes the calls in turn. If the last one returns, the
// child stores its result in failure and exits. Both results are negated error numbers.
func vfork(calls *call, count int, failure *int) (pid int)

// Start runs a program with every descriptor that is not to be closed on exec.
func (in *Inherited) Start(path string, argv, env []string) (pid int, err error) {
	return in.start(path, argv, env, nil)
}

// StartApart runs a program in a process group of its own, with the given standard descriptors and without core dumps.
func (in *Inherited) StartApart(path string, argv, env []string, files [3]int) (pid int, err error) {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	calls := []call{{number: unix.SYS_SETPGID}, {unix.SYS_PRLIMIT64, [4]uintptr{0, unix.RLIMIT_CORE, address(&pinned, &unix.Rlimit{})}}}
	for to, from := range files {
		calls = append(calls, call{unix.SYS_DUP3, [4]uintptr{uintptr(from), uintptr(to)}})
	}
	return in.start(path, argv, env, calls)
}

func (in *Inherited) start(path string, argv, env []string, calls []call) (pid int, err error) {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	arguments, err := syscall.SlicePtrFromStrings(argv)
	if err != nil {
		return 0, err
	}
	variables, err := syscall.SlicePtrFromStrings(env)
	if err != nil {
		return 0, err
	}
	var pinned runtime.Pinner
	defer pinned.Unpin()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	calls = append(append(calls, in.restoring(&pinned)...), call{unix.SYS_EXECVE, [4]uintptr{address(&pinned, name), address(&pinned, &arguments[0]), address(&pinned, &variables[0])}})

	// The child shares our memory, so no handler of ours may run in it.
	all, before, failure := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}, 0
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return 0, err
	}
	pid = vfork(&calls[0], len(calls), &failure)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	switch {
	case pid < 0:
		return 0, unix.Errno(-pid)
	case failure < 0:
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return 0, unix.Errno(-failure)
	}
	return pid, nil
}

// restoring returns the calls that give a child of this thread the inherited state.
func (in *Inherited) restoring(pinned *runtime.Pinner) (calls []call) {
	byDefault, ignoring := address(pinned, &action{}), address(pinned, &action{handler: ignore})
	for signal := unix.Signal(1); signal <= lastSignal; signal++ {
		disposition := byDefault
		if in.Ignores(signal) {
			disposition = ignoring
		}
		calls = append(calls, call{unix.SYS_RT_SIGACTION, [4]uintptr{uintptr(signal), disposition, 0, maskSize}})
	}
	calls = append(calls, call{unix.SYS_PRLIMIT64, [4]uintptr{0, unix.RLIMIT_NOFILE, address(pinned, &in.openFiles)}})
	// A look changes our time slice.
	if now, err := unix.SchedGetAttr(0, 0); err == nil && in.scheduling != nil && now.Runtime != in.scheduling.Runtime {
		now.Runtime = in.scheduling.Runtime
		calls = append(calls, call{unix.SYS_SCHED_SETATTR, [4]uintptr{0, address(pinned, now)}})
	}
	return append(calls, call{unix.SYS_RT_SIGPROCMASK, [4]uintptr{unix.SIG_SETMASK, address(pinned, &in.blocked), 0, maskSize}})
}

// address keeps what it points at alive and in place, until it is unpinned.
func address[T any](pinned *runtime.Pinner, p *T) uintptr {
	pinned.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

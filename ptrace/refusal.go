package ptrace

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// explain turns the failure to open a process into its cause and the command to try.
func explain(id int, err error) error {
	status, statusErr := procfs.Root.Status(procfs.Path(id, "status"))
	if errors.Is(statusErr, unix.ENOENT) || errors.Is(statusErr, unix.ESRCH) {
		return noProcess("no process has PID %d; find it with: ps -e -o pid,comm", id)
	}
	if stat, _ := procfs.Root.Stat(procfs.Path(id, "stat")); stat.KernelThread {
		return noProcess("process %d is a kernel thread, which has no user stack or locks; try: sudo cat /proc/%[1]d/stack", id)
	}
	if status.Ended() {
		return noProcess("process %d has exited, and its parent has not collected it; try: lockspy snapshot %d", id, status.ParentPID)
	}
	if statusErr == nil && errors.Is(err, os.ErrPermission) {
		return currentAccess(id, status).refusal()
	}
	return fmt.Errorf("cannot read process %d: %w; try again", id, err)
}

type noProcessError string

func noProcess(format string, args ...any) error { return noProcessError(fmt.Sprintf(format, args...)) }

func (e noProcessError) Error() string      { return string(e) }
func (noProcessError) Is(target error) bool { return target == snapshot.ErrNoProcess }

// access is what decides whether one process may read another.
type access struct {
	pid             int
	ownUID, uid     int
	ownCapabilities uint64
	capabilities    uint64
	dumpable        bool
	yamaScope       int
}

func currentAccess(pid int, status procfs.Status) access {
	own, _ := procfs.Root.Status("/proc/self/status")
	scope, _ := procfs.Root.Text("/proc/sys/kernel/yama/ptrace_scope")
	a := access{pid: pid, ownUID: os.Geteuid(), uid: status.UID, ownCapabilities: own.Capabilities, capabilities: status.Capabilities}
	a.yamaScope, _ = strconv.Atoi(strings.TrimSpace(scope))
	// The files of a process that is not dumpable belong to root.
	var mem unix.Stat_t
	a.dumpable = unix.Stat(procfs.Path(pid, "mem"), &mem) != nil || int(mem.Uid) == status.UID
	return a
}

func (a access) refusal() error {
	const addCapabilities = "in a container add them with: docker run --cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH, or kubectl debug --profile=sysadmin"
	has := func(capability int) bool { return a.ownCapabilities&(1<<capability) != 0 }
	mayTrace := has(unix.CAP_SYS_PTRACE)
	mayOpen := has(unix.CAP_DAC_READ_SEARCH) || has(unix.CAP_DAC_OVERRIDE) || a.uid == a.ownUID && a.dumpable
	sudo := fmt.Sprintf("try: sudo lockspy snapshot %d", a.pid)

	var why string
	switch {
	case a.yamaScope == 3:
		why = fmt.Sprintf("Yama's kernel.yama.ptrace_scope is 3, which allows nobody until the next boot; with core dumps enabled, try: kill -ABRT %d; lockspy snapshot CORE", a.pid)
	case mayTrace && !mayOpen:
		why = "it belongs to another user, and lockspy has CAP_SYS_PTRACE but lacks the capability CAP_DAC_READ_SEARCH; " + addCapabilities
	case mayTrace:
		why = "a security module (SELinux, AppArmor) or a user namespace refuses; for the reason try: sudo dmesg | grep -i -e denied -e ptrace"
	case a.ownUID == 0:
		why = "lockspy runs as root but lacks the capability CAP_SYS_PTRACE (another user's process also needs CAP_DAC_READ_SEARCH); " + addCapabilities
	case a.uid != a.ownUID:
		why = fmt.Sprintf("it belongs to another user (%s); %s", userNames().of(a.uid), sudo)
	case !a.dumpable:
		why = "it is not dumpable (it changed its user, or called prctl to keep debuggers out); " + sudo
	case a.yamaScope == 1:
		why = "Yama's kernel.yama.ptrace_scope is 1, which allows only its ancestors; " + sudo + ", or start it with: lockspy run -- COMMAND"
	case a.yamaScope == 2:
		why = "Yama's kernel.yama.ptrace_scope is 2, which needs CAP_SYS_PTRACE; " + sudo
	case a.capabilities&^a.ownCapabilities != 0:
		why = "it has capabilities that lockspy lacks; " + sudo
	default:
		why = "it has another group, or a security module (SELinux, AppArmor) refuses; " + sudo
	}
	return fmt.Errorf("may not read process %d: %s", a.pid, why)
}

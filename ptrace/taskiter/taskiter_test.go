package taskiter

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/internal/testkit/fixture"
	"lockspy/snapshot"
)

func tasksOf(t *testing.T, pid int) map[int]Task {
	t.Helper()
	tasks := map[int]Task{}
	if err := Each(pid, func(task *Task) { tasks[int(task.TID)] = *task }); err != nil {
		fixture.Unavailable(t, "no task iterator: "+err.Error())
	}
	return tasks
}

// block leaves a named thread in a call with six arguments that all differ, until the test ends.
func block(t *testing.T, name string) (tid int) {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(pair[1]) })
	started := make(chan int)
	go func() {
		runtime.LockOSThread()
		defer unix.Close(pair[0])
		_ = os.WriteFile("/proc/thread-self/comm", []byte(name), 0)
		head := new([3]uint64)
		_, _, _ = unix.Syscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(head)), unsafe.Sizeof(*head), 0)
		started <- unix.Gettid()
		_, _, _ = unix.Recvfrom(pair[0], make([]byte, 77), unix.MSG_WAITALL)
		_, _, _ = unix.Syscall(unix.SYS_SET_ROBUST_LIST, 0, unsafe.Sizeof(*head), 0)
		runtime.KeepAlive(head)
	}()
	return <-started
}

// It needs no other program, so it also runs in the arm64 guest.
func TestTasksAgreeWithProc(t *testing.T) {
	for _, name := range []string{"a", "odd) (name", strings.Repeat("x", 15)} {
		tid := block(t, name)
		var task Task
		var call procfs.Syscall
		var sched procfs.Sched
		var stat procfs.Stat
		fixture.Until(t, "the thread keeps still", func() bool {
			task = tasksOf(t, os.Getpid())[tid]
			call, _ = procfs.Root.Syscall(procfs.Path(tid, "syscall"))
			sched, _ = procfs.Root.Sched(procfs.Path(tid, "sched"))
			stat, _ = procfs.Root.Stat(procfs.Path(tid, "stat"))
			return call.Number == unix.SYS_RECVFROM && task.IsAsleep() && task == tasksOf(t, os.Getpid())[tid]
		})
		regs, arch := task.Registers(), snapshot.Native()
		sp, _ := regs.Get(arch.SP)
		if (procfs.Syscall{Number: task.CallNumber(), Args: arch.CallIn(0, &regs).Args, SP: sp, PC: regs.PC}) != call || task.Sched() != sched || sched.Name != name || int(task.Processor) != stat.Processor ||
			int(task.InnerTID) != tid || task.RobustList == 0 {
			t.Errorf("the iterator gives %+v,\nand /proc %+v, %+v, %+v", task, call, sched, stat)
		}
	}
}

func TestHasAlarm(t *testing.T) {
	for _, seconds := range []int64{3600, 0} {
		if _, err := unix.Setitimer(unix.ItimerReal, unix.Itimerval{Value: unix.Timeval{Sec: seconds}}); err != nil {
			t.Fatal(err)
		}
		tasksOf(t, os.Getpid()) // which skips where there is no iterator
		if set, err := HasAlarm(os.Getpid()); err != nil || set != (seconds > 0) {
			t.Errorf("an alarm in %d s: %t, %v", seconds, set, err)
		}
	}
}

func TestItKeepsToOneProcess(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tasks := tasksOf(t, os.Getpid())
	if self, listed := tasks[unix.Gettid()]; !listed || self.IsAsleep() {
		t.Errorf("the reader itself is %+v", self)
	}
	if _, listed := tasks[os.Getppid()]; listed {
		t.Error("the parent process is listed")
	}
}

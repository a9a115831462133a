// Package taskiter reads all the threads of a process from one file, with a BPF task iterator. It tells what their
// sched, stat and syscall files would, in a small part of the time, and also the registers that otherwise take a stop.
// The iterator runs in lockspy's own read, and the target takes no part.
package taskiter

import (
	"errors"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// Task is a thread as the program writes it. Its fields are read one by one while the thread
// may run, so they belong together only if a later Task is equal, and both are asleep.
type Task struct {
	TID, InnerTID int32
	// LastRan is by the task clock of Processor, as in procfs.Sched.
	LastRan    time.Duration
	RobustList uint64
	Processor  int32

	state, queued, running uint32
	sleeps, preemptions    uint64
	name                   [16]byte
	registers              [unsafe.Sizeof(unix.PtraceRegs{})]byte
	number                 int32
}

// IsAsleep reports whether the thread is in an interruptible sleep, and has left its processor.
func (t *Task) IsAsleep() bool {
	const interruptible, freezable = 0x1, 0x2000
	return t.state&^freezable == interruptible && t.queued == 0 && t.running == 0
}

// Sched returns what the thread's sched file would say.
func (t *Task) Sched() procfs.Sched {
	return procfs.Sched{Name: unix.ByteSliceToString(t.name[:]), LastRan: t.LastRan, Switches: t.sleeps + t.preemptions}
}

// Registers returns those that a thread which is asleep had as it entered the kernel.
func (t *Task) Registers() snapshot.Registers { return snapshot.Native().Registers(t.registers[:]) }

// CallNumber returns the number of the system call that it is in, which is negative for none.
func (t *Task) CallNumber() int { return int(t.number) }

// Each visits the threads of a process, in the order in which they were started. It may miss some if others exit.
// It fails without the privileges, and before Linux 6.1.
func Each(pid int, visit func(*Task)) error {
	file, err := threads.open(pid, assemble, "pt_regs", "pid")
	if err != nil {
		return err
	}
	defer unix.Close(file)
	// The kernel hands over whole tasks while the buffer has room for them.
	const size = int(unsafe.Sizeof(Task{}))
	tasks := make([]Task, 64)
	for {
		n, err := unix.Read(file, unsafe.Slice((*byte)(unsafe.Pointer(&tasks[0])), len(tasks)*size))
		if n <= 0 {
			return err
		}
		for i := range n / size {
			visit(&tasks[i])
		}
	}
}

// program is loaded when first used, and kept, so that a watch does not load it for each look.
type program struct {
	once sync.Once
	fd   int
	err  error
}

var threads, alarms program

// open returns a file with what the program writes for each thread of a process. It needs these structures beside task_struct.
func (p *program) open(pid int, assemble func(*btf) ([]instruction, error), structures ...string) (int, error) {
	p.once.Do(func() { p.fd, p.err = load(assemble, append(structures, "task_struct")) })
	if p.err != nil {
		return -1, p.err
	}
	return iterate(p.fd, pid)
}

func load(assemble func(*btf) ([]instruction, error), structures []string) (int, error) {
	if err := mayLoad(); err != nil {
		return -1, err
	}
	data, release, err := kernelBTF()
	if err != nil {
		return -1, err
	}
	defer release()
	const iterator = "bpf_iter_task"
	types, err := readBTF(data, iterator, structures...)
	if err != nil {
		return -1, err
	}
	code, err := assemble(types)
	if err != nil {
		return -1, err
	}
	return loadProgram(code, types.ids[iterator])
}

func mayLoad() error {
	const admin, both = 1 << unix.CAP_SYS_ADMIN, 1<<unix.CAP_BPF | 1<<unix.CAP_PERFMON
	switch self, err := procfs.Root.Status("/proc/self/status"); {
	case err != nil:
		return err
	case self.Capabilities&admin == 0 && self.Capabilities&both != both:
		return errors.New("it needs CAP_BPF and CAP_PERFMON")
	case self.Filtered:
		return errors.New("a seccomp filter may answer the bpf call by ending lockspy")
	case len(self.IDs) != 1:
		return errors.New("/proc has the PIDs of another namespace")
	default:
		return nil
	}
}

// kernelBTF maps the kernel's types, which it allows from Linux 6.16, or else reads them.
func kernelBTF() (data []byte, release func(), err error) {
	file, err := os.Open("/sys/kernel/btf/vmlinux")
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = unix.Munmap(data) }
	if data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE); err == nil {
		return data, release, nil
	}
	// The copy is kept off the heap, where it would stay until the next collection.
	if data, err = unix.Mmap(-1, 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE); err != nil {
		return nil, nil, err
	}
	if _, err = file.ReadAt(data, 0); err != nil {
		release()
	}
	return data, release, err
}

package ptrace

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
	"lockspy/model"
	"lockspy/snapshot"
)

// errReplaced means that a process ended or called exec while it was being read.
var errReplaced = errors.New("it keeps starting other programs while it is being read; try again")

// Process implements snapshot.Host.
func (h *Host) Process(ctx context.Context, id int, stacks snapshot.Stacks) (p *snapshot.Process, err error) {
	const tries = 5
	if _, blocked := abandoned.Load(id); blocked {
		return nil, fmt.Errorf("an earlier read of process %d is still blocked in the kernel; try: ps -L -o tid,stat,wchan:30 -p %[1]d", id)
	}
	for range tries {
		if p, err = h.readProcess(ctx, id, stacks); !errors.Is(err, errReplaced) {
			return p, err
		}
		nap(time.Millisecond)
	}
	return nil, fmt.Errorf("cannot read process %d: %w", id, err)
}

func (h *Host) readProcess(ctx context.Context, id int, stacks snapshot.Stacks) (*snapshot.Process, error) {
	t, status, err := openTarget(id)
	if err != nil {
		return nil, explain(id, err)
	}
	p := &snapshot.Process{
		PID: t.pid, ParentPID: status.ParentPID, Name: status.Name, Arch: snapshot.Native(),
		Memory: t, Files: t, Caught: status.Caught, TracerPID: status.TracerPID,
	}
	h.mu.Lock()
	h.open[p] = t
	h.mu.Unlock()
	if !t.use() {
		return nil, context.Canceled
	}
	defer t.done()

	if isSurvey := h.options.NoStop && stacks == nil; !isSurvey || h.options.Ages {
		t.clocks = &h.clocks
	}
	t.inNamespace = t.inOtherPIDNamespace(&status)
	if err = t.describe(p); err == nil && t.lacksSyscallFile && !h.options.Stop {
		err = fmt.Errorf("cannot read process %d without stopping it: this system has no /proc/PID/task/TID/syscall, as under gVisor; try: lockspy snapshot --stop %[1]d", t.pid)
	}
	if err != nil {
		h.Release(p)
		return nil, err
	}
	mappings := t.readMappings(ctx)
	tasks, tids := t.listThreads(&status, (status.State == 'S' || status.State == 'R') && status.TracerPID == 0 && !p.Frozen && !t.lacksSyscallFile)
	var inTime bool
	if p.Mappings, inTime = mappings(); !inTime {
		p.Gaps = append(p.Gaps, model.Note{Kind: model.MemoryLocked})
		p.Incomplete, p.TimedOut = true, true
	}
	t.mappings, t.original = p.Mappings, h.options.Original
	p.Forked = p.Forked && t.pid != h.options.Unforked
	var keep func(*snapshot.Thread) bool
	if stacks != nil && !h.options.Stop {
		keep = stacks(p)
	}
	if len(tasks) > 0 {
		p.Threads, tids = t.readSleepers(ctx, tasks, keep)
	}
	t.readAllThreads(ctx, p, tids, keep)
	if stacks != nil && !p.Incomplete {
		t.readLateStacks(ctx, p, keep)
	}
	stopFailed := h.options.Stop && !p.Incomplete && !t.stopAll(ctx, p)
	if !p.Incomplete && (len(p.Threads) == 0 || len(p.Mappings) == 0 || t.replaced()) {
		h.Release(p)
		return nil, errReplaced
	}
	if stopFailed && t.lacksSyscallFile {
		h.Release(p)
		return nil, fmt.Errorf("cannot read process %d: %s, and this system shows no registers otherwise", t.pid, whyNotStopped(p))
	} else if stopFailed {
		p.Gaps = append(p.Gaps, model.Note{Kind: model.NotStopped, Cause: whyNotStopped(p)})
	}
	p.Stopped = slices.ContainsFunc(p.Threads, func(t *snapshot.Thread) bool { return t.State == snapshot.Stopped }) &&
		(p.TracerPID == 0 || !slices.ContainsFunc(p.Threads, func(t *snapshot.Thread) bool { return t.State != snapshot.Stopped }))
	return p, nil
}

// listThreads returns the threads in bulk, or else their TIDs. A process that runs freely is not stopped, traced or frozen.
func (t *target) listThreads(status *procfs.Status, runsFreely bool) (tasks bulk, tids []int) {
	if runsFreely && status.Threads >= bulkThreads {
		if tasks = readBulk(t.pid, status.Threads); len(tasks) > 0 {
			return tasks, nil
		}
	}
	tids, _ = t.tasks.Numbers(".")
	const sleepersPerClock = 32 // that make up for reading it
	if t.clocks != nil && runsFreely && len(tids) >= sleepersPerClock*runtime.NumCPU() {
		t.allClocks = t.clocks.all()
	}
	return nil, tids
}

// openTarget opens the process that id belongs to, and returns its leader's status.
func openTarget(id int) (*target, procfs.Status, error) {
	leader, err := procfs.Root.Open(procfs.Path(id, ""))
	if err != nil {
		return nil, procfs.Status{}, err
	}
	status, err := leader.Status("status")
	if err == nil && status.PID != id {
		leader.Close()
		return openTarget(status.PID)
	}
	t := &target{pid: id, self: leader, tasks: -1, mem: -1, spareStacks: make(chan []byte, parallel.MaxWorkers)}
	t.users.Store(1)
	if err == nil {
		t.tasks, err = leader.Open("task")
	}
	if err == nil && status.Exited() {
		err = t.useLiveThread()
	}
	if err == nil {
		t.mem, err = t.self.OpenFile("mem")
	}
	if err != nil {
		t.close()
		return nil, status, err
	}
	return t, status, nil
}

func (t *target) useLiveThread() error {
	for tid := range t.tasks.LiveThreads(".") {
		if thread, err := procfs.Root.Open(procfs.Path(tid, "")); err == nil {
			t.self.Close()
			t.self = thread
			return nil
		}
	}
	return unix.ESRCH
}

// describe fills in what is known of the process as a whole.
func (t *target) describe(p *snapshot.Process) error {
	// The file is also missing for a moment during an exec, so its absence is checked twice.
	syscallFile := taskFile(t.pid, "syscall")
	missing := t.tasks.Lacks(syscallFile)
	stat, err := t.tasks.Stat(taskFile(t.pid, "stat"))
	if err != nil || stat.KernelThread {
		return explain(t.pid, unix.ESRCH)
	}
	p.Forked, t.lacksSyscallFile = stat.Forked, missing && t.tasks.Lacks(syscallFile)
	// The first entry of a 64-bit auxiliary vector is a small tag; a 32-bit one has its value there too.
	if auxv, _ := t.self.Text("auxv"); len(auxv) >= 8 && binary.NativeEndian.Uint64([]byte(auxv)) > 0xffff {
		return fmt.Errorf("process %d is a 32-bit program, and lockspy reads only 64-bit ones; try: gdb -p %[1]d -batch -ex 'thread apply all bt'", t.pid)
	}
	link, _ := t.self.Link("exe")
	t.executable, _ = procfs.CutDeleted(link)
	p.Executable = t.executable
	p.Cgroup, _ = t.self.Text("cgroup")
	p.Frozen = isFrozen(p.Cgroup)
	return nil
}

// readMappings starts to read the mappings, and returns a function that waits for them.
// The read blocks for as long as a thread in D state holds the address space's lock, so
// it gets only half of the time: the threads' states are then worth reporting alone.
func (t *target) readMappings(ctx context.Context) func() (mappings snapshot.Mappings, inTime bool) {
	result := make(chan snapshot.Mappings, 1)
	t.use()
	go func() {
		mappings, _ := t.self.Mappings("maps")
		t.done()
		result <- mappings
	}()
	var patience <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		patience = time.After(time.Until(deadline) / 2)
	}
	return func() (snapshot.Mappings, bool) {
		select {
		case mappings := <-result:
			return mappings, true
		case <-patience:
			return nil, false
		}
	}
}

// replaced reports whether the address space that was opened is gone. A read of an
// unmapped address fails while it exists, and returns nothing once it does not.
func (t *target) replaced() bool {
	n, err := unix.Pread(t.mem, make([]byte, 1), 0)
	return n == 0 && err == nil
}

func taskFile(tid int, name string) string { return strconv.Itoa(tid) + "/" + name }

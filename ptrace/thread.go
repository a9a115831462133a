package ptrace

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
	"lockspy/internal/warm"
	"lockspy/snapshot"
)

const (
	// listings bounds the passes over a process that keeps starting threads.
	listings = 4
	// rereads bounds the tries at a thread that moves while it is being read.
	rereads = 3
)

// readAllThreads reads the listed threads, and then any that have started since.
func (t *target) readAllThreads(ctx context.Context, p *snapshot.Process, tids []int, keep func(*snapshot.Thread) bool) {
	for pass := range listings {
		threads, complete := t.readThreads(ctx, tids, keep)
		p.Threads = append(p.Threads, threads...)
		slices.SortFunc(p.Threads, func(a, b *snapshot.Thread) int { return a.TID - b.TID })
		if !complete {
			p.Incomplete, p.TimedOut = true, true
			return
		}
		// Counting is far cheaper than listing. A finding that rests on the list has it checked again.
		if status, err := t.self.Status("status"); err != nil || status.Threads == len(p.Threads) {
			return
		}
		if tids, _ = t.tasks.Numbers("."); len(threads) == 0 && pass > 0 {
			return
		}
		tids = unlisted(p, tids)
	}
}

// readLateStacks reads the mappings again if a thread's stack was made after they were read, and then that thread.
func (t *target) readLateStacks(ctx context.Context, p *snapshot.Process, keep func(*snapshot.Thread) bool) {
	var late []int
	for _, thread := range p.Threads {
		sp, known := thread.Regs.Get(p.Arch.SP)
		if m := p.Mappings.At(sp); known && sp != 0 && (m == nil || !m.Readable) {
			late = append(late, thread.TID)
		}
	}
	if len(late) == 0 {
		return
	}
	if mappings, inTime := t.readMappings(ctx)(); inTime && len(mappings) > 0 {
		p.Mappings, t.mappings = mappings, mappings
		threads, _ := t.readThreads(ctx, late, keep)
		for _, thread := range threads {
			i, _ := p.ThreadIndex(thread.TID)
			p.Threads[i] = thread
		}
	}
}

// unlisted returns those of the TIDs that p lacks.
func unlisted(p *snapshot.Process, tids []int) []int {
	return slices.DeleteFunc(tids, func(tid int) bool { return p.Thread(tid) != nil })
}

// readThreads reads those of the threads that still exist. Stacks are copied if keep is set.
func (t *target) readThreads(ctx context.Context, tids []int, keep func(*snapshot.Thread) bool) (threads []*snapshot.Thread, complete bool) {
	threads = t.readEach(ctx, len(tids), keep, func(i int) *snapshot.Thread {
		if thread := t.readSleeper(tids[i], keep != nil); thread != nil {
			return thread
		}
		return t.readThread(tids[i], keep != nil)
	})
	return slices.DeleteFunc(threads, func(thread *snapshot.Thread) bool { return thread == nil }), ctx.Err() == nil
}

// readEach reads n threads side by side. At the deadline it leaves the rest nil,
// for a read can block in the kernel: on a stack page in a dead file system, say.
func (t *target) readEach(ctx context.Context, n int, keep func(*snapshot.Thread) bool, read func(i int) *snapshot.Thread) []*snapshot.Thread {
	slots := make([]atomic.Pointer[snapshot.Thread], n)
	finished := make(chan struct{})
	t.use()
	go func() {
		warm.Stack()
		defer close(finished)
		defer t.done()
		parallel.For(n, 16, func(i int) {
			if ctx.Err() != nil {
				return
			}
			thread := read(i)
			if thread != nil && keep != nil && !keep(thread) {
				t.dropStack(thread)
			}
			slots[i].Store(thread)
		})
	}()
	select {
	case <-finished:
	case <-ctx.Done():
	}
	threads := make([]*snapshot.Thread, n)
	for i := range slots {
		threads[i] = slots[i].Load()
	}
	return threads
}

// readThread reads a thread without stopping it, or returns nil if it has exited.
// The counters come first, so that if they are the same later, so was all the rest.
func (t *target) readThread(tid int, copyStack bool) (thread *snapshot.Thread) {
	for range rereads {
		var state byte
		if thread, state = t.readState(tid); thread == nil {
			return nil
		} else if state == 'R' {
			break
		}
		if t.lacksSyscallFile {
			thread.State, thread.Gap = stateOf(state), "it could not be stopped, and this system shows no registers otherwise"
			return thread
		}
		call, steady, err := t.readCall(thread, copyStack)
		if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENOENT) {
			return nil
		} else if err != nil {
			thread.State = stateOf(state)
			thread.Gap = "its registers could not be read: " + err.Error()
			return thread
		}
		if steady {
			t.place(thread, state, call.Number, registersIn(call))
			return thread
		}
	}
	thread.Stack, thread.Asleep, thread.Gap = nil, 0, "it was running"
	return thread
}

func (t *target) threadOf(tid int, sched procfs.Sched) *snapshot.Thread {
	thread := &snapshot.Thread{TID: tid, InnerTID: tid, Name: sched.Name, Switches: sched.Switches}
	if t.inNamespace {
		thread.InnerTID = t.recordedTID(tid)
	}
	return thread
}

// readState reads what the scheduler knows of a thread, or returns nil if it has exited.
func (t *target) readState(tid int) (thread *snapshot.Thread, state byte) {
	if t.clocks != nil {
		thread, state = t.readStateWithAge(tid)
	}
	if thread != nil && thread.InnerTID != 0 {
		return thread, state
	}
	status, err := t.tasks.Status(taskFile(tid, "status"))
	if err != nil || status.Exited() {
		return nil, 0
	}
	if thread == nil || thread.Switches != status.Switches {
		thread = &snapshot.Thread{TID: tid, Name: status.Name, Switches: status.Switches}
	}
	if thread.InnerTID = status.InnerID(); t.inNamespace && !status.HasNamespaceIDs {
		thread.InnerTID = t.recordedTID(tid)
	}
	return thread, status.State
}

// readStateWithAge does without the status, which is slow to read. It returns nil if that is needed after all.
func (t *target) readStateWithAge(tid int) (thread *snapshot.Thread, state byte) {
	sched, err := t.tasks.Sched(taskFile(tid, "sched"))
	if err != nil {
		return nil, 0
	}
	stat, err := t.tasks.Stat(taskFile(tid, "stat"))
	if err != nil || stat.State == 'Z' || stat.State == 'X' {
		return nil, 0
	}
	if thread = t.threadOf(tid, sched); stat.State != 'R' {
		thread.Asleep = t.clocks.of(stat.Processor).since(sched.LastRan)
	}
	return thread, stat.State
}

// readCall reads where a thread sleeps and copies its stack. It is steady if the thread
// was in the same place before and after the copy.
func (t *target) readCall(thread *snapshot.Thread, copyStack bool) (call procfs.Syscall, steady bool, err error) {
	file, err := t.tasks.OpenFile(taskFile(thread.TID, "syscall"))
	if err != nil {
		return call, false, err
	}
	defer unix.Close(file)
	if call, err = procfs.ReadSyscall(file); err != nil || call.Running || !copyStack {
		return call, !call.Running, err
	}
	thread.Stack = t.copyStackOf(thread.TID, call.SP)
	again, err := procfs.ReadSyscall(file)
	return call, again == call, err
}

// registersIn returns the few registers that a syscall file shows.
func registersIn(call procfs.Syscall) (regs snapshot.Registers) {
	arch := snapshot.Native()
	regs.PC = call.PC
	regs.Set(arch.SP, call.SP)
	if call.Number >= 0 {
		for i, register := range arch.CallArgs {
			regs.Set(register, call.Args[i])
		}
	}
	return regs
}

// place records where a thread that is off the processor stands. The number of its call is negative for none.
func (t *target) place(thread *snapshot.Thread, state byte, number int, regs snapshot.Registers) {
	thread.State, thread.Regs = stateOf(state), regs
	thread.Regs.PC = t.originalPC(regs.PC)
	if number >= 0 {
		thread.Call = snapshot.Native().CallIn(number, &regs)
	}
	if thread.State == snapshot.Uninterruptible || thread.Call != nil && thread.Call.Name == "restart_syscall" {
		if wchan, _ := t.tasks.Text(taskFile(thread.TID, "wchan")); wchan != "0" {
			thread.Wchan = wchan
		}
	}
}

func stateOf(letter byte) snapshot.State {
	switch letter {
	case 'R':
		return snapshot.Running
	case 'D':
		return snapshot.Uninterruptible
	case 'T', 't':
		return snapshot.Stopped
	default:
		return snapshot.Sleeping
	}
}

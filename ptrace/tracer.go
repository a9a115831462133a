package ptrace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// This file is the tracer: a child process that stops threads and does nothing else.
// Whatever goes wrong, it ends, and the kernel then lets go of the threads it held.

const (
	tracerName = "lockspy-tracer"
	// The descriptors that it inherits: the target's task directory, its memory and its own directory.
	tracerTasks, tracerMem, tracerSelf = procfs.Dir(3), 4, procfs.Dir(5)
	// holdLimit is when the kernel kills a tracer that is stopped or blocked over one thread.
	holdLimit = 500 * time.Millisecond
	// stopLimit is how long threads are waited for when none of them stops.
	stopLimit = holdLimit * 3 / 5
	// idleLimit is holdLimit for the long steps during which nothing is held.
	idleLimit = 5 * time.Second
)

// The tracer's argument says how it stops the threads that it is asked for.
const (
	oneByOne     = "each"     // and only if they still sleep as they were seen to
	together     = "together" // whatever they are doing
	wholeProcess = "all"      // likewise, along with any others
)

// request asks for one thread.
type request struct {
	TID      int64
	Switches uint64
}

// reply is followed by StackSize bytes.
type reply struct {
	TID       int64
	Stopped   bool
	Registers [34 * 8]byte
	StackSize uint32
}

// Initialisers run on the main thread, and ptrace needs all its calls made from one.
// Being here also makes any program that imports this package, a test too, its own tracer.
func init() {
	if os.Args[0] == tracerName && len(os.Args) == 2 {
		if trace(os.Args[1]) != nil {
			os.Exit(2)
		}
		os.Exit(0)
	}
}

type tracer struct {
	watchdog watchdog
	replies  *bufio.Writer
}

func trace(mode string) (err error) {
	setTimeSlice(hurrying)
	t := tracer{replies: bufio.NewWriter(os.Stdout)}
	if t.watchdog, err = newWatchdog(); err != nil {
		return err
	}
	// It stays armed between threads too, or lockspy would wait for a tracer that was stopped there.
	if err := t.watchdog.restart(holdLimit); err != nil {
		return err
	}
	var requests []request
	for input, r := bufio.NewReader(os.Stdin), (request{}); binary.Read(input, binary.NativeEndian, &r) == nil; {
		requests = append(requests, r)
	}
	if mode != oneByOne {
		return t.visitTogether(requests, mode == wholeProcess)
	}
	for _, r := range requests {
		t.progress()
		e, err := visit(r)
		if err != nil {
			return err
		}
		// The thread is free again by now, so a parent that does not read harms nobody.
		if t.answer(e); t.replies.Flush() != nil {
			break
		}
	}
	return nil
}

// progress puts the watchdog off. Should that fail, it only fires sooner.
func (t *tracer) progress() { _ = t.watchdog.restart(holdLimit) }

func (t *tracer) answer(e *tracee) {
	e.reply.TID, e.reply.StackSize = int64(e.tid), uint32(len(e.stack))
	_ = binary.Write(t.replies, binary.NativeEndian, &e.reply)
	_, _ = t.replies.Write(e.stack)
}

// visit stops a thread if it has not moved, copies its registers and lets it go.
func visit(r request) (*tracee, error) {
	skipped := &tracee{tid: int(r.TID)}
	file, err := tracerTasks.OpenFile(taskFile(skipped.tid, "syscall"))
	if err != nil {
		return skipped, nil
	}
	defer unix.Close(file)
	var call callText
	if call.read(file); !call.isAsleep() || !r.stillHolds() {
		return skipped, nil
	}
	e, err := seize(skipped.tid)
	if errors.Is(err, errNotSeized) {
		return skipped, nil
	} else if err != nil {
		return nil, err
	}
	// Seizing is slow and stops nothing, so the last check comes after it.
	if !interruptIfStill(e.tid, file, &call) {
		return nil, unix.EAGAIN
	}
	awaitStops([]*tracee{e}, stopLimit, func() {})
	return e, e.detach()
}

func (r request) stillHolds() bool {
	status, err := tracerTasks.Status(taskFile(int(r.TID), "status"))
	return err == nil && (status.State == 'S' || status.State == 'T') && status.Switches == r.Switches
}

// visitTogether stops the threads, copies their registers and stacks once all stand still, and lets them go.
func (t *tracer) visitTogether(requests []request, newcomers bool) error {
	_ = t.watchdog.restart(idleLimit)
	memory := &target{mem: tracerMem}
	memory.users.Store(1)
	memory.mappings, _ = tracerSelf.Mappings("maps")
	tids := make([]int, len(requests))
	for i, r := range requests {
		tids[i] = int(r.TID)
	}

	held, err := t.hold(tids, newcomers)
	for _, e := range held {
		if arch := snapshot.Native(); e.reply.Stopped && err == nil {
			t.progress()
			regs := arch.Registers(e.reply.Registers[:])
			sp, _ := regs.Get(arch.SP)
			e.stack = memory.copyStackOf(e.tid, sp)
		}
	}
	// The leader was seized last, and goes first.
	for _, e := range slices.Backward(held) {
		if t.progress(); !e.stopped && e.poll() {
			e.readRegisters()
		}
		_ = e.detach() // one that has not stopped is freed by our exit
	}
	if err != nil {
		return err
	}
	for _, e := range held {
		t.progress()
		t.answer(e)
	}
	return t.replies.Flush()
}

// hold stops threads, but for those in D state, which would stop only later. With
// newcomers it goes on to those that were started meanwhile, until there are none.
func (t *tracer) hold(tids []int, newcomers bool) (held []*tracee, err error) {
	seen := map[int]bool{}
	for pass := 0; len(tids) > 0 && pass < 2*listings && err == nil; pass++ {
		for _, tid := range tids {
			seen[tid] = true
		}
		from := len(held)
		for _, tid := range t.inOrderOfStopping(tids) {
			t.progress()
			var e *tracee
			if e, err = seize(tid); errors.Is(err, errNotSeized) {
				err = nil
			} else if err != nil {
				break
			} else if unix.PtraceInterrupt(tid) == nil {
				held = append(held, e)
			}
		}
		awaitStops(held[from:], stopLimit, t.progress)
		if t.progress(); !newcomers {
			break
		}
		tids, _ = tracerTasks.Numbers(".")
		tids = slices.DeleteFunc(tids, func(tid int) bool { return seen[tid] })
	}
	return held, err
}

// inOrderOfStopping returns the threads that can stop, with the leader last:
// while it is traced, signals that the process ignores interrupt the others.
func (t *tracer) inOrderOfStopping(tids []int) []int {
	var others, leader []int
	for _, tid := range tids {
		t.progress()
		switch status, err := tracerTasks.Status(taskFile(tid, "status")); {
		case err != nil || status.Exited() || status.State == 'D':
		case status.PID == tid:
			leader = append(leader, tid)
		default:
			others = append(others, tid)
		}
	}
	return append(others, leader...)
}

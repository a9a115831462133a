package ptrace

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// stopEach has a tracer process stop sleeping threads one at a time, and returns those that it got.
func (t *target) stopEach(ctx context.Context, threads []*snapshot.Thread) []*snapshot.Thread {
	var stopped []*snapshot.Thread
	// A tracer gives up at a thread that wakes, ends or does not stop. Another takes the rest.
	for tracers := 0; len(threads) > 0 && tracers < 3 && ctx.Err() == nil; tracers++ {
		answered := 0
		_ = t.runTracer(ctx, oneByOne, threads, func(r *reply, _ []byte) {
			if before := threads[answered]; r.Stopped {
				stopped = append(stopped, t.afterStop(before, r, before.Stack))
			}
			answered++
		})
		threads = threads[min(answered+1, len(threads)):]
	}
	t.countOwnSwitches(ctx, stopped)
	return stopped
}

// stopAll puts in p's threads as they were while all were stopped, and reports whether any could be.
func (t *target) stopAll(ctx context.Context, p *snapshot.Process) bool {
	stopped := t.stopTogether(ctx, p.Threads, true)
	p.Threads = overlay(p.Threads, stopped)
	return len(stopped) > 0
}

func whyNotStopped(p *snapshot.Process) string {
	if p.TracerPID != 0 {
		return fmt.Sprintf("its threads could not be stopped, because process %d traces them", p.TracerPID)
	}
	return "its threads could not be stopped, because they are in D state or ptrace is not allowed"
}

// stopTogether has a tracer process hold the threads all at once, whatever they are doing, and returns
// those that it got. With newcomers it also holds the process's other threads.
func (t *target) stopTogether(ctx context.Context, threads []*snapshot.Thread, newcomers bool) (stopped []*snapshot.Thread) {
	if len(threads) == 0 {
		return nil
	}
	mode, known := together, snapshot.Process{Threads: overlay(threads, nil)}
	if newcomers {
		mode = wholeProcess
	}
	_ = t.runTracer(ctx, mode, threads, func(r *reply, stack []byte) {
		before := known.Thread(int(r.TID))
		if before == nil {
			before = t.readThread(int(r.TID), false)
		}
		if before != nil && r.Stopped {
			stopped = append(stopped, t.afterStop(before, r, stack))
		}
	})
	if !t.lacksSyscallFile {
		t.countOwnSwitches(ctx, stopped)
	}
	return stopped
}

// recheckByStop is Recheck where no switches are counted. A thread that is in
// the same call, with the same registers and stack, is taken not to have run.
func (t *target) recheckByStop(thread *snapshot.Thread) *snapshot.Thread {
	now := t.readThread(thread.TID, false)
	if now == nil {
		return nil
	}
	stopped := t.stopTogether(context.Background(), []*snapshot.Thread{now}, false)
	if len(stopped) == 0 {
		return now
	}
	// Where the call's result goes, one stop can leave another code than the next.
	now = stopped[0]
	was, is := thread.Regs, now.Regs
	was.Forget(0)
	is.Forget(0)
	if sameCall(thread, now) && was == is && slices.Equal(thread.Stack, now.Stack) {
		return thread
	}
	return now
}

func (t *target) runTracer(ctx context.Context, mode string, threads []*snapshot.Thread, each func(*reply, []byte)) error {
	var requests bytes.Buffer
	for _, thread := range threads {
		_ = binary.Write(&requests, binary.NativeEndian, request{TID: int64(thread.TID), Switches: thread.Switches + thread.OwnSwitches})
	}
	tracer := exec.CommandContext(ctx, "/proc/self/exe")
	tracer.Args = []string{tracerName, mode}
	tracer.Env = []string{}
	tracer.Stdin = &requests
	// In a session of its own, Ctrl-Z and Ctrl-C cannot catch it while it holds a thread.
	tracer.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, fd := range []int{int(t.tasks), t.mem, int(t.self)} {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(own), "")
		defer file.Close()
		tracer.ExtraFiles = append(tracer.ExtraFiles, file)
	}
	pipe, err := tracer.StdoutPipe()
	if err != nil {
		return err
	}
	// Killing it at once could lose the repair of a call. It ends by itself once nobody reads.
	tracer.Cancel, tracer.WaitDelay = pipe.Close, holdLimit
	if err := tracer.Start(); err != nil {
		return err
	}
	for replies := bufio.NewReader(pipe); ; {
		var r reply
		if binary.Read(replies, binary.NativeEndian, &r) != nil {
			break
		}
		stack := make([]byte, r.StackSize)
		if _, err := io.ReadFull(replies, stack); err != nil {
			break
		}
		each(&r, stack)
	}
	return tracer.Wait()
}

// afterStop returns a thread with the registers that a stop yielded.
func (t *target) afterStop(before *snapshot.Thread, r *reply, stack []byte) *snapshot.Thread {
	arch := snapshot.Native()
	set := r.Registers[:arch.RegSetSize]
	thread := *before
	thread.Regs, thread.Stack, thread.Gap = arch.Registers(set), stack, ""
	thread.Regs.PC = t.originalPC(thread.Regs.PC)
	call := arch.InterruptedCall(set, t)
	if call != nil && arch == snapshot.ARM64 { // the kernel has wound the pc back onto the call that it will restart
		thread.Regs.PC += uint64(len(arch.CallOpcode))
	}
	sp, _ := thread.Regs.Get(arch.SP)
	oldSP, _ := before.Regs.Get(arch.SP)
	// The registers no longer tell of a call that the stop has ended, such as a write that it cut short.
	if before.Call != nil && sp == oldSP && thread.Regs.PC == before.Regs.PC && (call == nil || call.Args == before.Call.Args) {
		return &thread
	}
	if sp != oldSP && r.StackSize == 0 {
		thread.Stack = nil // the copy from before the stop no longer fits
	}
	switch thread.Call, thread.Asleep = call, 0; {
	case before.State == snapshot.Stopped:
		thread.Asleep = before.Asleep
	case call == nil:
		thread.State = snapshot.Running
	default:
		thread.State = snapshot.Sleeping
	}
	return &thread
}

// countOwnSwitches waits until stopped sleepers are asleep again, and notes how many
// switches that took, so that the stop is not later mistaken for progress.
func (t *target) countOwnSwitches(ctx context.Context, stopped []*snapshot.Thread) {
	deadline := time.Now().Add(starved)
	for _, thread := range stopped {
		for thread.State != snapshot.Running && ctx.Err() == nil && time.Now().Before(deadline) {
			now := t.readThread(thread.TID, false)
			if now != nil && now.State == snapshot.Running {
				nap(50 * time.Microsecond)
				continue
			}
			if now != nil && sameCall(thread, now) {
				thread.OwnSwitches = now.Switches - thread.Switches
			}
			break
		}
	}
}

func sameCall(before, now *snapshot.Thread) bool {
	if now.State == snapshot.Stopped {
		return before.State == snapshot.Stopped
	}
	return before.Call != nil && now.Call != nil && before.Call.Args == now.Call.Args && before.Regs.PC == now.Regs.PC
}

// nap sleeps more exactly than time.Sleep, which rounds up to a millisecond.
func nap(d time.Duration) {
	interval := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&interval, nil)
}

package ptrace

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// stopEach has a tracer process stop the threads one at a time, and returns those that it got.
func (t *target) stopEach(ctx context.Context, threads []*snapshot.Thread) []*snapshot.Thread {
	var stopped []*snapshot.Thread
	// A tracer gives up at a thread that ends or does not stop. Another takes the rest.
	for tracers := 0; len(threads) > 0 && tracers < 3 && ctx.Err() == nil; tracers++ {
		answered := 0
		_ = t.runTracer(ctx, threads, func(r *reply, stack []byte) {
			if r.Stopped {
				stopped = append(stopped, t.afterStop(threads[answered], r, stack))
			}
			answered++
		})
		threads = threads[min(answered+1, len(threads)):]
	}
	t.countOwnSwitches(ctx, stopped)
	return stopped
}

func (t *target) runTracer(ctx context.Context, threads []*snapshot.Thread, each func(*reply, []byte)) error {
	var requests bytes.Buffer
	for _, thread := range threads {
		r := request{TID: int64(thread.TID), Computing: thread.State == snapshot.Running, Switches: thread.Switches + thread.OwnSwitches}
		_ = binary.Write(&requests, binary.NativeEndian, r)
	}
	tracer := exec.CommandContext(ctx, "/proc/self/exe")
	tracer.Args = []string{tracerName}
	tracer.Env = []string{}
	tracer.Stdin = &requests
	// In a session of its own, Ctrl-Z and Ctrl-C cannot catch it while it holds a thread.
	tracer.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, fd := range []int{int(t.tasks), t.mem} {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(own), "")
		defer file.Close()
		tracer.ExtraFiles = append(tracer.ExtraFiles, file)
	}
	replies, err := tracer.StdoutPipe()
	if err != nil {
		return err
	}
	// Killing it at once could lose the repair of a call. It ends by itself once nobody reads.
	tracer.Cancel, tracer.WaitDelay = replies.Close, holdLimit
	if err := tracer.Start(); err != nil {
		return err
	}
	for range threads {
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
	thread := *before
	thread.Gap = ""
	thread.Regs = arch.Registers(r.Registers[:arch.RegSetSize])
	sp, _ := thread.Regs.Get(arch.SP)
	oldSP, _ := before.Regs.Get(arch.SP)
	// On arm64 the kernel has already wound the pc back onto the call that it will restart.
	rewound := before.Regs.PC - thread.Regs.PC
	switch {
	case before.State == snapshot.Running:
		thread.Stack = stack
	case sp != oldSP || rewound != 0 && rewound != uint64(len(arch.CallOpcode)): // it woke just then
		thread.State, thread.Call, thread.Stack = snapshot.Running, nil, nil
	case before.Call == nil: // arm64 forgets a stopped thread's call
		thread.Call = arch.CallAt(&thread.Regs, t)
	default:
		thread.Regs.PC = before.Regs.PC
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

package corefile

import (
	"bytes"
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

func threadsOf(p *snapshot.Process, noted []threadNote) []*snapshot.Thread {
	threads := make([]*snapshot.Thread, len(noted))
	for i, note := range noted {
		// A core has no names of threads.
		t := &snapshot.Thread{TID: note.tid, InnerTID: note.tid, Name: p.Name, Regs: p.Arch.Registers(note.registers)}
		if p.Arch == snapshot.ARM64 {
			t.Regs.ThreadPointer = note.tls
			t.Call = interruptedOnARM64(&t.Regs, p.Memory)
		} else {
			t.Call = p.Arch.InterruptedCall(note.registers, p.Memory)
		}
		if t.Call != nil {
			t.State = snapshot.Sleeping
		}
		threads[i] = t
	}
	// Every thread carries the signal's number, but the one that took it comes first.
	if dumpsCore(unix.Signal(noted[0].signal)) {
		threads[0].Signal = noted[0].signal
	}
	slices.SortFunc(threads, func(a, b *snapshot.Thread) int { return cmp.Compare(a.TID, b.TID) })

	// gcore from outside a PID namespace writes the outer TIDs, and locks hold the inner.
	taken := map[int]bool{}
	for _, t := range threads {
		// A thread made by a bare clone shares its maker's descriptor.
		if tid, ok := descriptorTID(p, t.Regs.ThreadPointer); ok && !taken[tid] {
			t.InnerTID, taken[tid] = tid, true
		}
	}
	return threads
}

// dumpsCore tells a fatal signal from the one that a debugger stopped the process with.
func dumpsCore(signal unix.Signal) bool {
	return slices.Contains([]unix.Signal{
		unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS,
		unix.SIGFPE, unix.SIGSEGV, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGSYS,
	}, signal)
}

// interruptedOnARM64 returns the call that a thread slept in until the dump. The kernel has already made ready to
// restart the call: it has moved pc back onto the instruction and restored x0.
func interruptedOnARM64(regs *snapshot.Registers, memory snapshot.Memory) *snapshot.Call {
	arch := snapshot.ARM64
	number, _ := regs.Get(arch.CallNumber)
	call := arch.CallIn(int(number), regs)
	var code [8]byte
	var asleep bool
	if memory.Read(code[:], regs.PC-4) == len(code) {
		asleep = bytes.Equal(code[4:], arch.CallOpcode) || bytes.Equal(code[:4], arch.CallOpcode) && int64(call.Args[0]) == -int64(unix.EINTR)
	} else if call.Name == "futex" {
		// Without the library, go by x0: once the call has returned it no longer points at the expected value.
		word, ok := snapshot.Uint32(memory, call.Args[0])
		asleep = ok && word == uint32(call.Args[2])
	}
	if !asleep {
		return nil
	}
	return call
}

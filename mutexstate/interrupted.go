package mutexstate

import (
	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// waitBeneathSignal returns the wait that a dumped thread was in when the fatal signal
// came: a watchdog's SIGABRT often runs a handler, in which the thread is then caught.
func (p *Pass) waitBeneathSignal(t *snapshot.Thread) *Wait {
	if t.Signal == 0 {
		return nil
	}
	for i, frame := range p.Stack(t).Frames {
		if !frame.Signal {
			continue
		}
		before := snapshot.Thread{TID: t.TID, InnerTID: t.InnerTID, State: snapshot.Sleeping, Regs: p.Unwinder.RegistersAt(t, i+1)}
		for _, call := range p.interruptedCalls(&before.Regs) {
			attempt := before
			attempt.Call = call
			if wait := p.Wait(&attempt); wait != nil {
				return wait
			}
		}
	}
	return nil
}

// interruptedCalls returns the calls that registers saved for a signal handler may have been in.
func (p *Pass) interruptedCalls(regs *snapshot.Registers) []*snapshot.Call {
	module := p.Space.Module(regs.PC)
	if module == nil {
		return nil
	}
	if call := p.Arch.CallAt(regs, module); call != nil {
		return []*snapshot.Call{call}
	}
	// The call was made to fail. Its result has replaced the number on x86-64, and the first argument on arm64.
	rewound := *regs
	rewound.PC -= uint64(len(p.Arch.CallOpcode))
	call := p.Arch.CallAt(&rewound, module)
	if result, _ := regs.Get(0); call == nil || -int64(result) != int64(unix.EINTR) {
		return nil
	}
	addresses := call.Args[:1]
	if p.Arch == snapshot.ARM64 {
		addresses = KnownRegisters(*regs, append([]int{4, 5, 6, 7}, p.Arch.CalleeSaved...))
	}
	var calls []*snapshot.Call
	for _, addr := range addresses {
		if word, ok := snapshot.Uint32(p.Memory, addr); ok && addr%4 == 0 && word == uint32(call.Args[2]) && (call.Name == "futex" || p.Arch == snapshot.AMD64) {
			asFutex := snapshot.Call{Name: "futex", Args: call.Args}
			asFutex.Args[0] = addr
			calls = append(calls, &asFutex)
		}
	}
	return calls
}

package mutexstate

import (
	"lockspy/model"
	"lockspy/snapshot"
)

// spinlock recognises a thread that runs inside pthread_spin_lock, where the argument stays in
// its register on x86-64, and on arm64 may have moved to the next one that is free.
func spinlock(w *waiter) *Wait {
	t := w.thread
	if t.Call != nil || t.Regs.PC == 0 || !contains(w.Space.Function(t.Regs.PC), "pthread_spin_lock") {
		return nil
	}
	for _, addr := range knownRegisters(t.Regs, w.Arch.CallArgs[:4]) {
		word, readable := snapshot.Uint32(w.Memory, addr)
		m := w.Mappings.At(addr)
		if !readable || m == nil || !m.Writable {
			continue
		}
		held := word != 0
		if w.Arch == snapshot.AMD64 && w.libc().flavour == glibc {
			held = int32(word) <= 0
		}
		if !held {
			return nil
		}
		w.futex = futex{addr: addr} // not private, so that the mapping decides
		wait := w.ownerless(model.Spinlock, addr, 4)
		wait.Restless = true
		return wait
	}
	return nil
}

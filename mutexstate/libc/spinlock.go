package libc

import (
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Spinlock recognises a thread that runs inside pthread_spin_lock, where the argument stays in
// its register on x86-64, and on arm64 may have moved to the next one that is free.
func Spinlock(w *mutexstate.Waiter) *mutexstate.Wait {
	t := w.Thread
	if t.Regs.PC == 0 || !mutexstate.Contains(w.Target.Space.Function(t.Regs.PC), "pthread_spin_lock") {
		return nil
	}
	for _, addr := range mutexstate.KnownRegisters(t.Regs, w.Target.Arch.CallArgs[:4]) {
		word, readable := snapshot.Uint32(w.Target.Memory, addr)
		m := w.Target.Mappings.At(addr)
		if !readable || m == nil || !m.Writable {
			continue
		}
		held := word != 0
		if w.Target.Arch == snapshot.AMD64 && w.Target.Libc().Flavour == mutexstate.Glibc {
			held = int32(word) <= 0
		}
		if !held {
			return nil
		}
		w.Futex = mutexstate.Futex{Addr: addr} // not private, so that the mapping decides
		wait := w.Ownerless(model.Spinlock, addr, 4)
		wait.Restless = true
		return wait
	}
	return nil
}

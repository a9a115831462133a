package library

import (
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

func TestLocksThroughSyscall(t *testing.T) {
	const lock, private, bitset = forge.Heap, mutexstate.OpPrivate, mutexstate.OpWaitBitset | mutexstate.OpPrivate
	futex := forge.Futex
	for _, e := range []struct {
		decode mutexstate.Decoder
		caller string
		call   *snapshot.Call
		word   uint32
		want   string
	}{
		{Rust, "lock_contended", futex(lock, bitset, 2), 2, "mutex 0x10000, ownerless, up to anyone"},
		{Rust, "lock_contended", futex(lock, private, 2), 2, "not mine"},
		{Rust, "write_contended", futex(lock+4, bitset, 0), 1<<31 | 2, "rwlock 0x10000, to write, ownerless, up to anyone"},
		{Rust, "read_contended", futex(forge.Unmapped, bitset, 1<<31-1), 0, "broken rwlock 0x8000"},
		{Rust, "7Condvar4wait", futex(lock, bitset, 2), 2, "condvar 0x10000, up to anyone"},
		{GLib, "g_mutex_lock_slowpath", futex(lock, private, 2), 2, "mutex 0x10000, ownerless, up to anyone"},
		{GLib, "g_cond_wait", futex(lock+8, private, 2), 0, "condvar 0x10000, up to anyone"},
		{GLib, "wait_for_counter", futex(lock, private, 2), 2, "not mine"},
		{LibstdcxxGuard, "__cxa_guard_acquire", futex(lock, 0, 0x10100), 0x10100, "once 0x10000, ownerless, up to anyone"},
		{LibstdcxxGuard, "wait_for_counter", futex(lock, private, 0x10100), 0x10100, "not mine"},
	} {
		t.Run(e.caller, func(t *testing.T) {
			p := forge.New(t, forge.Glibc)
			p.Put(lock, e.word)
			forge.Expect(t, p.Decode(e.decode, p.AddThread(101, e.call, "syscall", "/app:"+e.caller)), e.want)
		})
	}
}

func TestLibcxxGuard(t *testing.T) {
	const guard, condvar = forge.Heap, forge.Heap + 64
	anyCondvar := func(w *mutexstate.Waiter) *mutexstate.Wait { return w.Object(model.Condvar, w.Addr, 0) }
	for caller, want := range map[string]string{"__cxa_guard_acquire": "once 0x10000, held by 102", "pop_job": "condvar 0x10040"} {
		p := forge.New(t, forge.Glibc)
		p.Put(guard, []uint32{6 << 8, 102})
		waiter := p.AddThread(101, forge.Futex(condvar, mutexstate.OpPrivate, 0), "pthread_cond_wait", "/app:"+caller)
		waiter.Regs.Set(p.Arch.CalleeSaved[0], guard)
		p.AddThread(102, nil)
		forge.Expect(t, p.Decode(LibcxxGuard(anyCondvar), waiter), want)
	}
}

func TestFibers(t *testing.T) {
	for outermost, want := range map[string]bool{"__start_context": true, "start_thread": false} {
		p := forge.New(t, forge.Glibc)
		thread := p.AddThread(101, forge.Call("pause"), "pause", "/app:work", outermost)
		if got := NewFibers(p.Target()).RunOn(thread); got != want {
			t.Errorf("under %s: got %t", outermost, got)
		}
	}
}

func TestNamesThatSayLock(t *testing.T) {
	for _, name := range []string{"QBasicMutex::lockInternal", "mcs_lock", "Latch::Acquire", "nsync::nsync_mu_lock_slow_", "LWLockAcquire", "WTF::Lock::lockSlow", "Gate::lockForWrite"} {
		if !takesLock(name) {
			t.Errorf("%s takes a lock", name)
		}
	}
	for _, name := range []string{"clock_nanosleep", "read_block", "mcs_unlock", "lock_manager", "run_with_lock", "Pool::acquire", "lock_wait_timeout_thread", "Lock::wait", "popLocked"} {
		if takesLock(name) {
			t.Errorf("%s takes none", name)
		}
	}
}

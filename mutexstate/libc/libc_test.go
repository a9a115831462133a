package libc

import (
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

const (
	lock, nowhere   = forge.Heap, forge.Unmapped
	private, bitset = mutexstate.OpPrivate, mutexstate.OpWaitBitset | mutexstate.OpPrivate | mutexstate.OpRealtime
	awaited, junk   = mutexstate.WaitersBit, 0xdeadbeef
	// Thread 101 waits, and 102 is another thread, whose descriptor is at this address.
	descriptor = forge.Heap + 0x1000
)

type words = []uint32

// example is a thread in a function of libc, with the bytes at lock.
type example struct {
	name     string
	decode   mutexstate.Decoder
	function string
	call     *snapshot.Call
	bytes    words
	want     string
}

func check(t *testing.T, libc string, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			p := forge.New(t, libc)
			p.Put(lock, e.bytes)
			p.Put(descriptor, []uint64{descriptor, 0, descriptor})
			p.Put(descriptor+snapshot.GlibcTIDOnAMD64, uint32(102))
			p.Put(descriptor+snapshot.MuslTIDOnAMD64, uint32(102))
			waiter := p.AddThread(101, e.call, e.function, "/app:main")
			p.AddThread(102, nil)
			forge.Expect(t, p.Decode(e.decode, waiter), e.want)
		})
	}
}

func TestGlibc(t *testing.T) {
	futex := forge.Futex
	check(t, forge.Glibc, []example{
		{"mutex", GlibcMutex, "unnamed", futex(lock, private, 2), words{2, 0, 102, 1}, "mutex 0x10000, held by 102"},
		{"mutex of an exited thread", GlibcMutex, "unnamed", futex(lock, private, 2), words{2, 0, 103, 1}, "mutex 0x10000, held by 103, which is gone"},
		{"robust mutex", GlibcMutex, "unnamed", futex(lock, 0, awaited|102), words{awaited | 102, 1, 102, 1, kindRobust}, "mutex 0x10000, held by 102"},
		{"private mutex in a shared wait", GlibcMutex, "unnamed", futex(lock, 0, 2), words{2, 0, 102, 1}, "not mine"},
		{"bare lock word", GlibcMutex, "unnamed", futex(lock, private, 2), words{2}, "not mine"},
		{"overwritten mutex", GlibcMutex, "pthread_mutex_lock", futex(lock, private, 2), words{junk, junk, junk, junk, junk}, "mutex 0x10000, overwritten, up to anyone"},

		{"write-locked rwlock", GlibcRWLock, "pthread_rwlock_rdlock", futex(lock+8, bitset, 3), words{11, 0, 3, 1, 0, 0, 102}, "rwlock 0x10000, to read, held by 102"},
		{"read-locked rwlock", GlibcRWLock, "pthread_rwlock_wrlock", futex(lock+8, bitset, 2), words{10, 0, 2, 1}, "rwlock 0x10000, to write, ownerless, up to anyone"},
		{"rwlock of 2.17", GlibcRWLock, "pthread_rwlock_wrlock", futex(lock+12, private, 0), words{0, 0, 0, 0, 0, 1, 102}, "rwlock 0x10000, to write, held by 102"},
		{"rwlock's bytes in another function", GlibcRWLock, "sem_wait", futex(lock+8, bitset, 3), words{11, 0, 3, 1, 0, 0, 102}, "not mine"},
		{"overwritten rwlock", GlibcRWLock, "pthread_rwlock_rdlock", futex(lock+8, bitset, 3), words{junk, junk, junk, junk}, "broken rwlock 0x10008"},

		{"condvar of 2.17", GlibcCondvar, "pthread_cond_wait", futex(lock+4, private, 1), words{0, 1, 1, 0, 0, 0, 0, 0, lock + 64, 0, 2}, "condvar 0x10000, up to anyone"},
		{"condvar being destroyed", GlibcCondvar, "pthread_cond_destroy", futex(lock, private, 12), nil, "condvar 0x10000, destroyed-in-use, up to anyone"},
		{"no condvar", GlibcCondvar, "sem_wait", futex(lock, bitset, 0), nil, "not mine"},

		{"barrier", GlibcBarrier, "pthread_barrier_wait", futex(lock+4, private, 0), words{2, 0, 3}, "barrier 0x10000, up to anyone"},
		{"opening barrier", GlibcBarrier, "pthread_barrier_wait", futex(lock+4, private, 0), words{3, 0, 3}, "barrier 0x10000"},
		{"no barrier", GlibcBarrier, "unnamed", futex(lock+4, private, 0), words{2, 0, 3}, "not mine"},
		{"unmapped barrier", GlibcBarrier, "pthread_barrier_wait", futex(nowhere+4, private, 0), nil, "broken barrier 0x8000"},

		{"semaphore", GlibcSemaphore, "unnamed", futex(lock, bitset, 0), words{0, 1, 0}, "semaphore 0x10000, up to anyone"},
		{"no semaphore", GlibcSemaphore, "unnamed", futex(lock, bitset, 0), nil, "not mine"},
		{"unmapped semaphore", GlibcSemaphore, "sem_wait", futex(nowhere, bitset, 0), nil, "broken semaphore 0x8000"},

		{"once", GlibcOnce, "unnamed", futex(lock, private, 1), words{1}, "once 0x10000, ownerless, up to anyone"},
		{"finished once", GlibcOnce, "unnamed", futex(lock, private, 1), words{2}, "not mine"},
		{"stream", GlibcStdio, "unnamed", futex(lock, private, 2), words{2, 1, descriptor}, "stdio a stream, held by 102"},
		{"no stream", GlibcStdio, "unnamed", futex(lock, private, 2), words{2, 1, lock}, "not mine"},
		{"join", GlibcJoin, "unnamed", futex(descriptor+snapshot.GlibcTIDOnAMD64, 0, 102), nil, "join thread 102, held by 102"},
		{"TID outside a descriptor", GlibcJoin, "unnamed", futex(lock+snapshot.GlibcTIDOnAMD64, 0, 102), nil, "not mine"},
		{"own lock", GlibcOwnLock, "__lll_lock_wait_private", futex(lock, private, 2), words{2}, "mutex one of libc's own locks, ownerless, up to anyone"},
		{"a program's pause", ParkedInPause, "pause", forge.Call("pause"), nil, "not mine"},
	})
}

func TestMusl(t *testing.T) {
	futex := forge.Futex
	check(t, forge.Musl, []example{
		{"normal mutex", MuslMutex, "unnamed", futex(lock+4, private, awaited|muslBusy), words{0, awaited | muslBusy, 1}, "mutex 0x10000, ownerless, up to anyone"},
		{"recursive mutex", MuslMutex, "unnamed", futex(lock+4, private, awaited|102), words{1, awaited | 102, 1}, "mutex 0x10000, held by 102"},
		{"no mutex", MuslMutex, "unnamed", futex(lock+4, private, awaited|102), words{junk, junk, junk}, "not mine"},
		{"overwritten mutex", MuslMutex, "pthread_mutex_timedlock", futex(lock+4, private, awaited|102), words{junk, junk, junk}, "broken mutex 0x10000"},

		{"read-locked rwlock", MuslRWLock, "unnamed", futex(lock, private, awaited|1), words{awaited | 1, 1, 0}, "rwlock 0x10000, to write, ownerless, up to anyone"},
		{"semaphore as an rwlock", MuslRWLock, "unnamed", futex(lock, private, awaited), words{awaited, 1, private}, "not mine"},
		{"overwritten rwlock", MuslRWLock, "pthread_rwlock_timedwrlock", futex(lock, private, awaited|1), words{junk, junk, junk}, "broken rwlock 0x10000"},

		{"semaphore", MuslSemaphore, "unnamed", futex(lock, private, awaited), words{awaited, 1, private}, "semaphore 0x10000, up to anyone"},
		{"rwlock as a semaphore", MuslSemaphore, "unnamed", futex(lock, private, ^uint32(0)), words{^uint32(0), 1, 0}, "not mine"},
		{"overwritten semaphore", MuslSemaphore, "sem_timedwait", futex(lock, private, awaited), words{junk, junk, junk}, "broken semaphore 0x10000"},

		{"once", MuslOnce, "unnamed", futex(lock, private, 3), words{3}, "once 0x10000, ownerless, up to anyone"},
		{"stream", MuslStdio, "unnamed", futex(lock+20, private, 1<<30|102), words{1, 0, 0, 0, 0, 1<<30 | 102}, "stdio stdout, held by 102"},
		{"join", MuslJoin, "unnamed", futex(descriptor+snapshot.MuslTIDOnAMD64+8, private, 2), nil, "join thread 102, held by 102"},
		{"condvar outside the stack", MuslCondvar, "unnamed", futex(lock, private, 2), nil, "not mine"},
	})
}

func TestSpinlock(t *testing.T) {
	for word, want := range map[uint32]string{0: "spinlock 0x10000, ownerless, up to anyone", 1: "not mine"} {
		p := forge.New(t, forge.Glibc)
		p.Put(lock, word)
		spinner := p.AddThread(101, nil, "pthread_spin_lock")
		spinner.Regs.Set(p.Arch.CallArgs[0], lock)
		forge.Expect(t, p.Decode(Spinlock, spinner), want)
	}
}

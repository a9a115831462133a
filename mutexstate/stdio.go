package mutexstate

import (
	"fmt"

	"lockspy/model"
	"lockspy/snapshot"
)

// glibcStdio recognises _IO_lock_t: the futex, a count, and the holder's thread descriptor.
func glibcStdio(w *waiter) *Wait {
	const ownerField = 8
	if w.op != opPrivate || w.val != 2 {
		return nil
	}
	tid, ok := w.descriptorTID(w.pointer(w.addr + ownerField))
	depth, _ := snapshot.Uint32(w.Memory, w.addr+4)
	if !ok || depth > 1<<16 {
		return nil
	}
	wait := w.object(model.Stdio, w.addr, 16)
	wait.Name, wait.Lax = w.glibcStreamName(), true
	return w.ownedBy(wait, uint32(max(tid, 0)), "TID of the owner", w.addr+ownerField)
}

func (w *waiter) glibcStreamName() string {
	// struct _IO_FILE has the descriptor and a pointer to the lock, which fopen puts right after it.
	const fileno, lock, size = 112, 136, 224
	files := []uint64{w.addr - size}
	if libc := w.Space.Module(w.addr); libc != nil {
		for _, name := range []string{"_IO_2_1_stdin_", "_IO_2_1_stdout_", "_IO_2_1_stderr_"} {
			addr, _, _ := libc.Lookup(name)
			files = append(files, addr)
		}
	}
	for _, file := range files {
		if b := w.read(file, size); b != nil && b.u64(lock) == w.addr {
			return streamName(b.u32(fileno))
		}
	}
	if w.inLibc(w.addr) {
		return "the list of all streams"
	}
	return "a stream"
}

// muslStdio recognises the lock of musl's FILE: the holder's TID with a bit for waiters.
func muslStdio(w *waiter) *Wait {
	const awaited, fdBeforeLock = 0x40000000, 20
	b := w.read(w.addr-fdBeforeLock, fdBeforeLock+4)
	if b == nil || w.val&^tidMask != awaited || w.val&tidMask-1 >= maxTID {
		return nil
	}
	wait := w.object(model.Stdio, w.addr, 4)
	wait.Name, wait.Lax = streamName(b.u32(0)), true
	if owner := b.u32(fdBeforeLock) & tidMask; owner != 0 {
		return w.ownedBy(wait, owner, "lock word", w.addr)
	}
	return wait
}

func streamName(fd uint32) string {
	if fd < 3 {
		return [...]string{"stdin", "stdout", "stderr"}[fd]
	}
	return fmt.Sprintf("the stream on descriptor %d", int32(fd))
}

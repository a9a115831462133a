package libc

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// GlibcStdio recognises _IO_lock_t: the futex, a count, and the holder's thread descriptor.
func GlibcStdio(w *mutexstate.Waiter) *mutexstate.Wait {
	const ownerField = 8
	if w.Op != mutexstate.OpPrivate || w.Val != 2 {
		return nil
	}
	tid, ok := w.Target.DescriptorTID(w.Target.Pointer(w.Addr + ownerField))
	depth, _ := snapshot.Uint32(w.Target.Memory, w.Addr+4)
	if !ok || depth > 1<<16 {
		return nil
	}
	wait := w.Object(model.Stdio, w.Addr, 16)
	wait.Name, wait.Lax = glibcStreamName(w), true
	return w.OwnedBy(wait, uint32(max(tid, 0)), "TID of the owner", w.Addr+ownerField)
}

func glibcStreamName(w *mutexstate.Waiter) string {
	// struct _IO_FILE has the descriptor and a pointer to the lock, which fopen puts right after it.
	const fileno, lock, size = 112, 136, 224
	files := []uint64{w.Addr - size}
	if libc := w.Target.Space.Module(w.Addr); libc != nil {
		for _, name := range []string{"_IO_2_1_stdin_", "_IO_2_1_stdout_", "_IO_2_1_stderr_"} {
			addr, _, _ := libc.Lookup(name)
			files = append(files, addr)
		}
	}
	for _, file := range files {
		if b := w.Target.Read(file, size); b != nil && b.U64(lock) == w.Addr {
			return streamName(b.U32(fileno))
		}
	}
	if w.Target.InLibc(w.Addr) {
		return "the list of all streams"
	}
	return "a stream"
}

// MuslStdio recognises the lock of musl's FILE: the holder's TID with a bit for waiters.
func MuslStdio(w *mutexstate.Waiter) *mutexstate.Wait {
	const awaited, fdBeforeLock = 0x40000000, 20
	b := w.Target.Read(w.Addr-fdBeforeLock, fdBeforeLock+4)
	if b == nil || w.Val&^mutexstate.TIDMask != awaited || w.Val&mutexstate.TIDMask-1 >= mutexstate.MaxTID {
		return nil
	}
	wait := w.Object(model.Stdio, w.Addr, 4)
	wait.Name, wait.Lax = streamName(b.U32(0)), true
	if owner := b.U32(fdBeforeLock) & mutexstate.TIDMask; owner != 0 {
		return w.OwnedBy(wait, owner, "lock word", w.Addr)
	}
	return wait
}

func streamName(fd uint32) string {
	if fd < 3 {
		return [...]string{"stdin", "stdout", "stderr"}[fd]
	}
	return fmt.Sprintf("the stream on descriptor %d", int32(fd))
}

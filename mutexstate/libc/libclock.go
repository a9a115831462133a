package libc

import (
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// libcLocks are libc's own locks, each with public functions whose code names it.
// The locks have no symbols, and the functions that wait for them are often tail-called away.
var libcLocks = []struct {
	name      string
	functions []string
}{
	{"libc's time zone lock", []string{"tzset"}},
	{"libc's malloc lock", []string{"malloc_trim", "malloc"}},
	{"libc's syslog lock", []string{"closelog"}},
	{"libc's environment lock", []string{"clearenv"}},
	{"libc's random lock", []string{"random"}},
	{"libc's atfork lock", []string{"__register_atfork", "pthread_atfork"}},
}

// GlibcOwnLock recognises a bare three-state lock word. It comes last: the others start with one too.
func GlibcOwnLock(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Op != mutexstate.OpPrivate || w.Val != 2 || w.Timed {
		return nil
	}
	// An arena other than the main one starts with its lock, near the start of an aligned heap that points to it.
	const heapSize = 64 << 20
	if w.Target.Pointer(w.Addr&^(heapSize-1)) == w.Addr {
		return ownLock(w, "libc's malloc lock")
	}
	if w.Target.InLibc(w.Addr) || w.LibcCalls("lock_wait_private") {
		return ownLock(w, libcLockName(w))
	}
	return nil
}

// MuslOwnLock recognises the top bit with a count of the threads that hold or want the lock.
func MuslOwnLock(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val&mutexstate.WaitersBit == 0 || w.Val&^mutexstate.WaitersBit-2 >= mutexstate.MaxTID || w.Timed || !w.Target.InLibc(w.Addr) && !w.LibcCalls("__lock") {
		return nil
	}
	return ownLock(w, libcLockName(w))
}

func ownLock(w *mutexstate.Waiter, name string) *mutexstate.Wait {
	wait := w.Ownerless(model.Mutex, w.Addr, 4)
	if word, _ := snapshot.Uint32(w.Target.Memory, w.Addr); word == 0 {
		wait.Ownerless = false // it is changing hands
	}
	wait.Name = name
	return wait
}

func libcLockName(w *mutexstate.Waiter) string {
	if libc := w.Target.Space.Module(w.Addr); libc != nil {
		for _, lock := range libcLocks {
			for _, function := range lock.functions {
				addr, size, ok := libc.Lookup(function)
				if ok && slices.Contains(w.Target.NamedBetween(addr, addr+size), w.Addr) {
					return lock.name
				}
			}
		}
	}
	switch {
	case w.LibcCalls("malloc", "calloc", "realloc", "free"):
		return "libc's malloc lock"
	case w.LibcCalls("localtime", "mktime", "tzset", "tz_convert"):
		return "libc's time zone lock"
	default:
		return "one of libc's own locks"
	}
}

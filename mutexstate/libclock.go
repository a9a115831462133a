package mutexstate

import (
	"slices"

	"lockspy/model"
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

// glibcOwnLock recognises a bare three-state lock word. It comes last: the others start with one too.
func glibcOwnLock(w *waiter) *Wait {
	if w.op != opPrivate || w.val != 2 || w.timed {
		return nil
	}
	// An arena other than the main one starts with its lock, near the start of an aligned heap that points to it.
	const heapSize = 64 << 20
	if w.pointer(w.addr&^(heapSize-1)) == w.addr {
		return w.ownLock("libc's malloc lock")
	}
	if w.inLibc(w.addr) || w.libcCalls("lock_wait_private") {
		return w.ownLock(w.libcLockName())
	}
	return nil
}

// muslOwnLock recognises the top bit with a count of the threads that hold or want the lock.
func muslOwnLock(w *waiter) *Wait {
	if w.val&waitersBit == 0 || w.val&^waitersBit-2 >= maxTID || w.timed || !w.inLibc(w.addr) && !w.libcCalls("__lock") {
		return nil
	}
	return w.ownLock(w.libcLockName())
}

func (w *waiter) ownLock(name string) *Wait {
	wait := w.ownerless(model.Mutex, w.addr, 4)
	if word, _ := snapshot.Uint32(w.Memory, w.addr); word == 0 {
		wait.Ownerless = false // it is changing hands
	}
	wait.Name = name
	return wait
}

func (w *waiter) libcLockName() string {
	if libc := w.Space.Module(w.addr); libc != nil {
		for _, lock := range libcLocks {
			for _, function := range lock.functions {
				addr, size, ok := libc.Lookup(function)
				if ok && slices.Contains(w.namedBetween(addr, addr+size), w.addr) {
					return lock.name
				}
			}
		}
	}
	switch {
	case w.libcCalls("malloc", "calloc", "realloc", "free"):
		return "libc's malloc lock"
	case w.libcCalls("localtime", "mktime", "tzset", "tz_convert"):
		return "libc's time zone lock"
	default:
		return "one of libc's own locks"
	}
}

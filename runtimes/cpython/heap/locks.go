package heap

// The types of the locks that are written in C.
const (
	Lock        = "_thread.lock"
	RLock       = "_thread.RLock"
	SimpleQueue = "_queue.SimpleQueue"
	SemLock     = "_multiprocessing.SemLock"
)

// SleepsOn reports whether the object is one of those whose waiters sleep on word: a semaphore that the
// object points to, or a PyMutex in it. Which of the two it has depends even on the patch release.
func (o Object) SleepsOn(word uint64) bool {
	return (o.body() == word || o.word(0) == word) && o.Is(Lock, RLock, SimpleQueue, SemLock) && o.isAlive()
}

// Containing returns the object that starts with the PyMutex at word, if there is one.
func (h *Heap) Containing(word uint64) Object { return h.At(word - h.header) }

// isAlive tells an object from a stale pointer's target, where a count of 0 or the allocator's link has taken its place.
func (o Object) isAlive() bool { return o.h.freeThreaded || o.h.word(o.Addr)-1 < 1<<32 }

// Owner returns the ident of the thread that holds an RLock, or 0.
func (o Object) Owner() uint64 {
	if o.h.Minor < 14 && o.word(16) == 0 {
		return 0
	}
	return o.word(8)
}

// BufferOwner returns the ident of the thread that is using a buffered file, if word is the semaphore of its lock.
func (o Object) BufferOwner(word uint64) (ident uint64, ok bool) {
	if o.Is("_io.BufferedWriter", "_io.BufferedReader", "_io.BufferedRandom") {
		const first, last = 64, 128 // the fields before it differ among versions
		for offset := uint64(first); offset <= last; offset += 8 {
			if o.word(offset) == word {
				return o.word(offset + 8), true
			}
		}
	}
	return 0, false
}

// SemLockState reports whether a SemLock has only one permit, and whether this process has taken it.
func (o Object) SemLockState() (isMutex, isTaken bool) {
	count, permits := int32(o.word(16)), o.word(16)>>32
	return permits == 1, count > 0
}

// Semaphore returns the address of a SemLock's sem_t.
func (o Object) Semaphore() uint64 { return o.word(0) }

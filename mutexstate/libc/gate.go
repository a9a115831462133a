package libc

import "lockspy/mutexstate"

// Gate refines a decoder of mutexes. A thread that takes a mutex only to release it at once, in a
// loop, is parked: another thread keeps the mutex for as long as there is no work for this one.
func Gate(mutex mutexstate.Decoder) mutexstate.Decoder {
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		wait := mutex(w)
		if wait != nil && !wait.Timed {
			wait.Idle = passesThrough(w)
		}
		return wait
	}
}

func passesThrough(w *mutexstate.Waiter) bool {
	const staticDepth = 4 // a static libc's frames cannot be told from the program's
	frames := w.Frames()
	first, last := w.Target.LibcDepth(frames), w.Target.LibcDepth(frames)
	if w.Target.Libc().Static {
		first, last = 1, staticDepth
	}
	for i := first; i <= last && i < len(frames); i++ {
		if w.Target.ReleasesAtOnceInLoop(frames[i].PC) {
			return true
		}
	}
	return false
}

package diagnose

import (
	"slices"

	"lockspy/mutexstate"
	"lockspy/mutexstate/kernel"
	"lockspy/mutexstate/libc"
	"lockspy/mutexstate/library"
	"lockspy/runtimes"
	"lockspy/runtimes/cpython"
	"lockspy/runtimes/golang"
	"lockspy/runtimes/hotspot"
	"lockspy/snapshot"
)

// nativeDecoders lists every decoder of native code, from the most particular evidence to the least.
func nativeDecoders() mutexstate.Decoders {
	type list = []mutexstate.Decoder
	return mutexstate.Decoders{
		NoCall: list{libc.Spinlock, library.BackingOff},
		// These have evidence enough whoever made the call. Without symbols, libc's syscall function
		// cannot be told from the rest of libc.
		Futex: list{libc.GlibcJoin, library.OnFutex, library.Rust, library.LibstdcxxGuard, library.GLib},
		Glibc: list{
			libc.Gate(libc.GlibcMutex), libc.GlibcStdio, library.OnCondvar(library.LibcxxGuard(libc.GlibcCondvar)), libc.GlibcRWLock, libc.ParkedMutex,
			libc.GlibcBarrier, libc.GlibcSemaphore, libc.GlibcOnce, libc.GlibcOwnLock,
		},
		Musl: list{
			libc.MuslJoin, libc.Gate(libc.MuslMutex), libc.MuslStdio, library.OnCondvar(library.LibcxxGuard(libc.MuslCondvar)), libc.ParkedMutex,
			libc.MuslSemaphore, libc.MuslOwnLock, libc.MuslRWLock, libc.MuslBarrier, libc.MuslOnce,
		},
		Call:   list{libc.ParkedInPause, library.BackingOff},
		Kernel: list{kernel.FileLock, kernel.Child, kernel.Stream, kernel.Poll, kernel.FIFOOpen, kernel.SystemVSemaphore},
	}
}

// findRuntimes returns the languages' runtimes that a process has.
func findRuntimes(t *mutexstate.Target) runtimes.Set {
	found := runtimes.Set{golang.Find(t), cpython.Find(t), hotspot.Find(t)}
	return slices.DeleteFunc(found, func(r runtimes.Runtime) bool { return r == nil })
}

// newPass starts a reading of the subject's waits, with all the decoders that apply to it.
func (s *subject) newPass(k snapshot.Kernel, effort mutexstate.Effort) *mutexstate.Pass {
	p := mutexstate.NewPass(s.Target, k, effort, nativeDecoders())
	p.Decode = s.runtimes.Decoder(p, p.Decode)
	return p
}

package library

import (
	"path"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
)

// GLib recognises GMutex, a bare three-state word, and GCond, a counter after a pointer.
// GLib's other locks wrap libc's.
func GLib(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Op != mutexstate.OpPrivate || w.Target.OriginOf(w.Thread.Regs.PC) != mutexstate.OtherCode {
		return nil
	}
	frames := w.Frames()
	if len(frames) < 2 {
		return nil
	}
	caller := syscallCaller(w)
	module := w.Target.Space.Module(frames[1].Address())
	inGLib := module != nil && strings.HasPrefix(path.Base(module.Path), "libglib-2.0")
	switch {
	case mutexstate.Contains(caller, "g_cond_wait"):
		return w.AwaitingSignal(w.Object(model.Condvar, w.Addr-8, 16))
	case mutexstate.Contains(caller, "g_mutex_lock") && w.Val == 2, inGLib && waitsForConstantTwo(w):
		return w.Ownerless(model.Mutex, w.Addr, 8)
	default:
		return nil
	}
}

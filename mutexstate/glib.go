package mutexstate

import (
	"path"
	"strings"

	"lockspy/model"
)

// glibWait recognises GMutex, a bare three-state word, and GCond, a counter after a pointer.
// GLib's other locks wrap libc's.
func glibWait(w *waiter) *Wait {
	if w.op != opPrivate || w.originOf(w.thread.Regs.PC) != otherCode {
		return nil
	}
	frames := w.frames()
	if len(frames) < 2 {
		return nil
	}
	caller := w.syscallCaller()
	module := w.Space.Module(frames[1].Address())
	inGLib := module != nil && strings.HasPrefix(path.Base(module.Path), "libglib-2.0")
	switch {
	case contains(caller, "g_cond_wait"):
		return w.awaitingSignal(w.object(model.Condvar, w.addr-8, 16))
	case contains(caller, "g_mutex_lock") && w.val == 2, inGLib && w.waitsForConstantTwo():
		return w.ownerless(model.Mutex, w.addr, 8)
	default:
		return nil
	}
}

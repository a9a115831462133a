package libc

import (
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// struct __pthread_mutex_s, the same from glibc 2.17 to 2.43. The futex is its first word.
const (
	mutexCount, mutexOwner, mutexUsers, mutexKind, mutexLinks = 4, 8, 12, 16, 24

	kindType, kindRecursive                                      = 3, 1
	kindRobust, kindInherit, kindProtect, kindShared, kindElided = 0x10, 0x20, 0x40, 0x80, 0x100
	kindBits                                                     = 0x3f3
)

func mutexSize(t *mutexstate.Target) uint64 {
	if t.Arch == snapshot.ARM64 && t.Libc().Flavour == mutexstate.Glibc {
		return 48
	}
	return 40
}

// mutex is a glibc mutex that is locked.
type mutex struct {
	kind, count, owner uint32
	ownerField         string
	ownerAt            uint64
}

// readMutex reads a glibc mutex, if the bytes at addr are one and it is locked.
func readMutex(t *mutexstate.Target, addr uint64) (m mutex, ok bool) {
	b := t.Read(addr, 32)
	if b == nil || addr%8 != 0 {
		return m, false
	}
	word := b.U32(0)
	m = mutex{kind: b.U32(mutexKind), count: b.U32(mutexCount), owner: b.U32(mutexOwner), ownerField: "owner field", ownerAt: addr + mutexOwner}
	switch {
	case m.kind&^kindBits != 0 || m.kind&kindRobust == 0 && b.U64(mutexLinks) != 0:
		return m, false
	case m.kind&(kindRobust|kindInherit) != 0: // the owner field may say "inconsistent", but the word has the TID
		m.owner, m.ownerField, m.ownerAt = word&mutexstate.TIDMask, "lock word", addr
		ok = true
	case m.kind&kindProtect != 0:
		ok = word&(1<<19-1) != 0
	default:
		// A recursive mutex counts its depth, and so do the loader's, which are not always counted as used.
		recursive := m.kind&kindType == kindRecursive
		ok = (word == 1 || word == 2) && recursive == (m.count > 0) && (recursive || b.U32(mutexUsers) > 0)
	}
	return m, ok && m.owner != 0 && m.owner <= mutexstate.MaxTID
}

// waitedOnBy reports whether f is the call that glibc makes to wait for this sort of mutex.
func (m mutex) waitedOnBy(f mutexstate.Futex) bool {
	switch {
	case m.kind&kindInherit != 0 || f.LocksPI():
		return m.kind&kindInherit != 0 && f.LocksPI()
	case m.kind&kindRobust != 0:
		return f.Val&mutexstate.WaitersBit != 0 && !f.Private()
	case m.kind&kindProtect != 0:
		return f.Val&(1<<19-1) == 2
	default:
		return f.Val == 2 && f.Private() == (m.kind&kindShared == 0) && (f.Command() == mutexstate.OpWait || f.Timed)
	}
}

// isLax reports whether glibc unlocks this sort of mutex without checking its owner.
func (m mutex) isLax() bool {
	const normal, adaptive = 0, 3
	return m.kind&(kindRobust|kindInherit) == 0 && (m.kind&kindType == normal || m.kind&kindType == adaptive)
}

func (m mutex) detail() string {
	detail := [...]string{"", "recursive", "error-checking", "adaptive"}[m.kind&kindType]
	if m.kind&kindType == kindRecursive && m.count > 1 {
		detail += fmt.Sprintf(", held %d times", m.count)
	}
	for bit, name := range []string{"robust", "priority-inherit", "priority-protect"} {
		if m.kind&(kindRobust<<bit) != 0 {
			detail = mutexstate.JoinDetails(detail, name)
		}
	}
	return detail
}

// GlibcMutex recognises a mutex of any type, by its fields and by the call that glibc makes for that type.
func GlibcMutex(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val&3 != 2 && w.Val&mutexstate.WaitersBit == 0 && !w.LocksPI() {
		return nil
	}
	// The owner is written after the word is taken and cleared before it is released,
	// so a busy mutex often has none.
	for range 3 {
		if m, ok := readMutex(w.Target, w.Addr); ok && m.waitedOnBy(w.Futex) {
			return mutexWait(w, w.Addr, m)
		}
	}
	if w.Val != 2 || !w.LibcCalls("mutex_lock", "mutex_timedlock", "mutex_clocklock", "mutex_cond_lock") && !relocksAfterCondvar(w) {
		return nil
	}
	if b := w.Target.Read(w.Addr, 20); b != nil && b.U32(mutexKind)&^kindBits == 0 && b.U32(mutexKind)&kindElided != 0 {
		wait := w.Ownerless(model.Mutex, w.Addr, mutexSize(w.Target))
		wait.Detail = "elided"
		return wait
	}
	wait := w.EndedByAnyone(w.Object(model.Mutex, w.Addr, mutexSize(w.Target)))
	wait.Detail = "changing hands, or overwritten"
	wait.Fault = model.Overwritten
	return wait
}

// relocksAfterCondvar tells the re-lock inside a condition wait from the wait itself, which from
// glibc 2.25 never has this operation with this value, and before that has a futex word that is not 8-aligned.
func relocksAfterCondvar(w *mutexstate.Waiter) bool {
	return w.Command() == mutexstate.OpWait && w.Addr%8 == 0 && w.LibcCalls(condvarFunctions...)
}

func mutexWait(w *mutexstate.Waiter, addr uint64, m mutex) *mutexstate.Wait {
	wait := w.Object(model.Mutex, addr, mutexSize(w.Target))
	wait.Detail, wait.Lax = m.detail(), m.isLax()
	if w.Target.InSymbol(addr, "_rtld_global") {
		wait.Name, wait.Detail = "the loader's lock", ""
		wait.Fault = model.UnderLoadersLock
	}
	return w.OwnedBy(wait, m.owner, m.ownerField, m.ownerAt)
}

// musl's pthread_mutex_t has its type first, then the futex, then a count of waiters.
const (
	muslLockWord, muslWaiters, muslDepth = 4, 8, 20

	muslTypeBits, muslRecordsOwner, muslRobust, muslInherit = 0x8f, 0xf, 4, 8
	muslBusy                                                = 0x10 // EBUSY, the word of a normal mutex: not TID 16
)

// MuslMutex recognises a mutex of any type. All but the normal type have their owner in the lock word.
func MuslMutex(w *mutexstate.Waiter) *mutexstate.Wait {
	addr := w.Addr - muslLockWord
	if addr%8 != 0 || !w.LocksPI() && w.Val&mutexstate.WaitersBit == 0 {
		return nil
	}
	if wait := readMuslMutex(w, addr); wait != nil {
		return wait
	}
	return brokenIn(w, model.Mutex, addr, "pthread_mutex_timedlock")
}

func readMuslMutex(w *mutexstate.Waiter, addr uint64) *mutexstate.Wait {
	b := w.Target.Read(addr, 24)
	if b == nil || b.U32(0)&^muslTypeBits != 0 || !w.LocksPI() && b.U32(muslWaiters) == 0 {
		return nil
	}
	kind, owner := b.U32(0), b.U32(muslLockWord)&mutexstate.TIDMask
	if kind&muslRecordsOwner == 0 {
		if w.Val != mutexstate.WaitersBit|muslBusy {
			return nil
		}
		return w.Ownerless(model.Mutex, addr, mutexSize(w.Target))
	}
	if w.Val&mutexstate.TIDMask > mutexstate.MaxTID || w.LocksPI() != (kind&muslInherit != 0) {
		return nil
	}
	wait := w.Object(model.Mutex, addr, mutexSize(w.Target))
	// The low bits of the type are glibc's, and its flags are glibc's shifted.
	wait.Detail = mutex{kind: kind&kindType | kind&0xc<<2, count: b.U32(muslDepth) + 1}.detail()
	if b.U32(muslLockWord)&^mutexstate.WaitersBit == mutexstate.OwnerDiedBit && kind&muslRobust == 0 { // musl marks even these, but their waiters never get them
		wait.Needs = mutexstate.HeldBy(model.Holder{Gone: true, Source: fmt.Sprintf("lock word at %#x says that its owner died", w.Addr)})
		return wait
	}
	if owner == 0 || owner > mutexstate.MaxTID {
		return w.EndedByAnyone(wait)
	}
	return w.OwnedBy(wait, owner, "lock word", w.Addr)
}

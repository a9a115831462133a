package mutexstate

import (
	"fmt"

	"lockspy/model"
	"lockspy/snapshot"
)

// struct __pthread_mutex_s, the same from glibc 2.17 to 2.43. The futex is its first word.
const (
	mutexCount, mutexOwner, mutexUsers, mutexKind, mutexLinks = 4, 8, 12, 16, 24

	kindType, kindRecursive                                      = 3, 1
	kindRobust, kindInherit, kindProtect, kindShared, kindElided = 0x10, 0x20, 0x40, 0x80, 0x100
	kindBits                                                     = 0x3f3
)

func (t *Target) mutexSize() uint64 {
	if t.Arch == snapshot.ARM64 && t.libc().flavour == glibc {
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
func (t *Target) readMutex(addr uint64) (m mutex, ok bool) {
	b := t.read(addr, 32)
	if b == nil || addr%8 != 0 {
		return m, false
	}
	word := b.u32(0)
	m = mutex{kind: b.u32(mutexKind), count: b.u32(mutexCount), owner: b.u32(mutexOwner), ownerField: "owner field", ownerAt: addr + mutexOwner}
	switch {
	case m.kind&^kindBits != 0 || m.kind&kindRobust == 0 && b.u64(mutexLinks) != 0:
		return m, false
	case m.kind&(kindRobust|kindInherit) != 0: // the owner field may say "inconsistent", but the word has the TID
		m.owner, m.ownerField, m.ownerAt = word&tidMask, "lock word", addr
		ok = true
	case m.kind&kindProtect != 0:
		ok = word&(1<<19-1) != 0
	default:
		// A recursive mutex counts its depth, and so do the loader's, which are not always counted as used.
		recursive := m.kind&kindType == kindRecursive
		ok = (word == 1 || word == 2) && recursive == (m.count > 0) && (recursive || b.u32(mutexUsers) > 0)
	}
	return m, ok && m.owner != 0 && m.owner <= maxTID
}

// waitedOnBy reports whether f is the call that glibc makes to wait for this sort of mutex.
func (m mutex) waitedOnBy(f futex) bool {
	switch {
	case m.kind&kindInherit != 0 || f.locksPI():
		return m.kind&kindInherit != 0 && f.locksPI()
	case m.kind&kindRobust != 0:
		return f.val&waitersBit != 0 && !f.private()
	case m.kind&kindProtect != 0:
		return f.val&(1<<19-1) == 2
	default:
		return f.val == 2 && f.private() == (m.kind&kindShared == 0) && (f.command() == opWait || f.timed)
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
			detail = joinDetails(detail, name)
		}
	}
	return detail
}

func glibcMutex(w *waiter) *Wait {
	if w.val&3 != 2 && w.val&waitersBit == 0 && !w.locksPI() {
		return nil
	}
	// The owner is written after the word is taken and cleared before it is released,
	// so a busy mutex often has none.
	for range 3 {
		if m, ok := w.readMutex(w.addr); ok && m.waitedOnBy(w.futex) {
			return w.mutexWait(w.addr, m)
		}
	}
	if w.val != 2 || !w.libcCalls("mutex_lock", "mutex_timedlock", "mutex_clocklock", "mutex_cond_lock") && !w.relocksAfterCondvar() {
		return nil
	}
	if b := w.read(w.addr, 20); b != nil && b.u32(mutexKind)&^kindBits == 0 && b.u32(mutexKind)&kindElided != 0 {
		wait := w.ownerless(model.Mutex, w.addr, w.mutexSize())
		wait.Detail = "elided"
		return wait
	}
	wait := w.endedByAnyone(w.object(model.Mutex, w.addr, w.mutexSize()))
	wait.Detail = "changing hands, or overwritten"
	wait.Fault = model.Overwritten
	return wait
}

// relocksAfterCondvar tells the re-lock inside a condition wait from the wait itself, which from
// glibc 2.25 never has this operation with this value, and before that has its word off centre.
func (w *waiter) relocksAfterCondvar() bool {
	return w.command() == opWait && w.addr%8 == 0 && w.libcCalls(condvarFunctions...)
}

func (w *waiter) mutexWait(addr uint64, m mutex) *Wait {
	wait := w.object(model.Mutex, addr, w.mutexSize())
	wait.Detail, wait.Lax = m.detail(), m.isLax()
	if w.inSymbol(addr, "_rtld_global") {
		wait.Name, wait.Detail = "the loader's lock", ""
		wait.Fault = model.UnderLoadersLock
	}
	return w.ownedBy(wait, m.owner, m.ownerField, m.ownerAt)
}

// musl's pthread_mutex_t has its type first, then the futex, then a count of waiters.
const (
	muslLockWord, muslWaiters, muslDepth = 4, 8, 20

	muslTypeBits, muslRecordsOwner, muslRobust, muslInherit = 0x8f, 0xf, 4, 8
	muslBusy                                                = 0x10 // EBUSY, the word of a normal mutex: not TID 16
)

func muslMutex(w *waiter) *Wait {
	addr := w.addr - muslLockWord
	b := w.read(addr, 24)
	if b == nil || addr%8 != 0 || b.u32(0)&^muslTypeBits != 0 || !w.locksPI() && (w.val&waitersBit == 0 || b.u32(muslWaiters) == 0) {
		return nil
	}
	kind, owner := b.u32(0), b.u32(muslLockWord)&tidMask
	if kind&muslRecordsOwner == 0 {
		if w.val != waitersBit|muslBusy {
			return nil
		}
		return w.ownerless(model.Mutex, addr, w.mutexSize())
	}
	if w.val&tidMask > maxTID || w.locksPI() != (kind&muslInherit != 0) {
		return nil
	}
	wait := w.object(model.Mutex, addr, w.mutexSize())
	// The low bits of the type are glibc's, and its flags are glibc's shifted.
	wait.Detail = mutex{kind: kind&kindType | kind&0xc<<2, count: b.u32(muslDepth) + 1}.detail()
	if b.u32(muslLockWord)&^waitersBit == ownerDiedBit && kind&muslRobust == 0 { // musl marks even these, but wakes nobody for good
		wait.Needs = heldBy(model.Holder{Gone: true, Source: fmt.Sprintf("lock word at %#x says that its owner died", w.addr)})
		return wait
	}
	if owner == 0 || owner > maxTID {
		return w.endedByAnyone(wait)
	}
	return w.ownedBy(wait, owner, "lock word", w.addr)
}

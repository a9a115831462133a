package kernel

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// FileLock recognises flock, and POSIX and open-file-description record locks.
func FileLock(w *mutexstate.Waiter) *mutexstate.Wait {
	call := w.Thread.Call
	if call.Name != "flock" && (call.Name != "fcntl" || call.Args[1] != unix.F_SETLKW && call.Args[1] != unix.F_OFD_SETLKW) {
		return nil
	}
	file, ok := descriptor(w)
	if !ok {
		return brokenLock(w)
	}
	file, identified := w.Kernel.Identify(file)
	wanted, ok := wantedLock(w, file)
	if !ok {
		return brokenLock(w)
	}
	wait := mutexstate.NewWait(model.Key{
		Kind: model.FileLock, Device: file.Device, Inode: file.Inode, Address: model.Address(wanted.Start), End: model.Address(wanted.End),
		Variant: string(wanted.Class) + " " + string(mutexstate.ModeOf(wanted.Write)),
	}, file.Target)
	w.AllowForAlarm(wait)
	wait.Mode, wait.Detail = mutexstate.ModeOf(wanted.Write), describeLock(wanted)
	if !identified {
		wait.Key.PID, wait.Key.Inode = w.Target.PID, uint64(file.FD) // the descriptor stands in for the file
		return withUnknownHolder(wait, "stat is refused")
	}
	// Every conflicting lock must go, and any process that shares its descriptor can release it.
	sharers := w.Kernel.Sharers(file, true)
	needOf := map[snapshot.FileLock]int{}
	for _, other := range sharers.Found {
		for _, held := range other.Locks {
			if !conflicts(wanted, held) {
				continue
			}
			if ownsAlready(file, wanted, other, held) {
				wait.Key.PID = w.Target.PID // for the same request, another process has another holder
				continue
			}
			if _, known := needOf[held]; !known {
				needOf[held] = len(wait.Needs)
				wait.Needs = append(wait.Needs, model.Need{Open: sharers.Hidden == snapshot.ChildOrSibling && held.Class != snapshot.POSIX})
			}
			need := &wait.Needs[needOf[held]]
			need.Holders = append(need.Holders, model.Holder{PID: other.PID, Source: fmt.Sprintf("/proc/%d/fdinfo/%d lists the lock", other.PID, other.FD)})
		}
	}
	if len(wait.Needs) == 0 {
		return withUnknownHolder(wait, "no readable process lists it, and before Linux 4.1 none does")
	}
	if wanted.Class != snapshot.POSIX || slices.ContainsFunc(wait.Needs, func(n model.Need) bool { return n.Open }) {
		wait.Doubt = mutexstate.SearchDoubt(sharers)
	}
	return withWaysOut(w, wait)
}

// brokenLock is the answer when the descriptor or the request cannot be read.
func brokenLock(w *mutexstate.Waiter) *mutexstate.Wait {
	fd := w.Thread.Call.Args[0]
	wait := w.Broken(model.FileLock, 0)
	wait.Key.Inode, wait.Name = fd, fmt.Sprintf("the file on descriptor %d", int32(fd))
	w.AllowForAlarm(wait)
	return wait
}

// descriptor returns the open file that is the call's first argument.
func descriptor(w *mutexstate.Waiter) (snapshot.Descriptor, bool) {
	return w.Kernel.Descriptor(w.Target.PID, w.Thread.TID, int(int32(w.Thread.Call.Args[0])))
}

func wantedLock(w *mutexstate.Waiter, file snapshot.Descriptor) (lock snapshot.FileLock, ok bool) {
	call := w.Thread.Call
	if call.Name == "flock" {
		return snapshot.FileLock{Class: snapshot.Flock, Write: call.Args[1]&unix.LOCK_EX != 0, End: math.MaxInt64}, true
	}
	b := w.Target.Read(call.Args[2], 24) // struct flock: type and whence in 16 bits each, start, length
	if b == nil {
		return lock, false
	}
	lock = snapshot.FileLock{Class: snapshot.POSIX, Write: b[0] == unix.F_WRLCK, Start: int64(b.U64(8)), End: math.MaxInt64}
	if call.Args[1] == unix.F_OFD_SETLKW {
		lock.Class = snapshot.OFD
	}
	lock.Start += map[byte]int64{unix.SEEK_CUR: file.Position, unix.SEEK_END: file.Size}[b[2]]
	if length := int64(b.U64(16)); length > 0 {
		lock.End = lock.Start + length - 1
	} else if length < 0 {
		lock.Start, lock.End = lock.Start+length, lock.Start-1
	}
	return lock, true
}

func conflicts(wanted, held snapshot.FileLock) bool {
	isRecordLock := func(l snapshot.FileLock) bool { return l.Class == snapshot.POSIX || l.Class == snapshot.OFD }
	sameFamily := wanted.Class == held.Class || isRecordLock(wanted) && isRecordLock(held)
	return sameFamily && (wanted.Write || held.Write) && wanted.Start <= held.End && held.Start <= wanted.End
}

// ownsAlready reports whether a held lock is the waiter's own, which would merely be converted. A
// POSIX lock belongs to a process. The others belong to an open file, which processes can share.
func ownsAlready(file snapshot.Descriptor, wanted snapshot.FileLock, other snapshot.Descriptor, held snapshot.FileLock) bool {
	sameProcess := other.PID == file.PID
	if held.Class != wanted.Class || wanted.Class == snapshot.POSIX {
		return held.Class == wanted.Class && sameProcess
	}
	return sameProcess && other.FD == file.FD || slices.Contains(file.Locks, held) && (held.Write || sameProcess)
}

func describeLock(lock snapshot.FileLock) string {
	class := map[snapshot.LockClass]string{snapshot.Flock: "flock", snapshot.POSIX: "POSIX lock", snapshot.OFD: "OFD lock"}[lock.Class]
	switch {
	case lock.End != math.MaxInt64:
		return fmt.Sprintf("%s on bytes %d to %d", class, lock.Start, lock.End)
	case lock.Start != 0:
		return fmt.Sprintf("%s from byte %d", class, lock.Start)
	default:
		return class
	}
}

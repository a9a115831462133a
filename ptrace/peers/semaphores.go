package peers

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// Semaphore implements snapshot.Kernel.
func (*Kernel) Semaphore(pid, set, number int) (s snapshot.Semaphore, known bool) {
	const getPID, getValue, lastOperation = 11, 12, 6 // the last is sem_otime's word in struct semid64_ds
	inNamespace(pid, "ipc", unix.CLONE_NEWIPC, func(entered bool) {
		var status [16]uint64
		if !entered {
			return
		}
		if _, _, errno := unix.Syscall6(unix.SYS_SEMCTL, uintptr(set), 0, unix.IPC_STAT, uintptr(unsafe.Pointer(&status)), 0, 0); errno != 0 {
			return
		}
		value, _, errno := unix.Syscall(unix.SYS_SEMCTL, uintptr(set), uintptr(number), getValue)
		if s.Value, known = int(value), errno == 0; known && status[lastOperation] != 0 {
			if last, _, errno := unix.Syscall(unix.SYS_SEMCTL, uintptr(set), uintptr(number), getPID); errno == 0 {
				s.LastPID = int(last)
			}
		}
	})
	return s, known
}

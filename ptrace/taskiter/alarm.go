package taskiter

import (
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// realTimer is the timer of alarm and setitimer, as the program writes it.
type realTimer struct {
	queued uint64
	// interval is set for one that repeats. That is off the queue from when it expires until its signal is taken.
	interval uint64
}

// HasAlarm reports whether a process has set an alarm, which /proc does not tell. It fails where Each does.
func HasAlarm(pid int) (bool, error) {
	file, err := alarms.open(pid, assembleAlarm, "signal_struct")
	if err != nil {
		return false, err
	}
	defer unix.Close(file)
	var timer realTimer // the threads share it, so the first will do
	n, err := unix.Read(file, unsafe.Slice((*byte)(unsafe.Pointer(&timer)), unsafe.Sizeof(timer)))
	if err == nil && n < int(unsafe.Sizeof(timer)) {
		err = io.ErrUnexpectedEOF
	}
	return timer != realTimer{}, err
}

func assembleAlarm(b *btf) ([]instruction, error) {
	const timerAt = -int(unsafe.Sizeof(realTimer{}))
	a := &assembler{btf: b}
	a.begin(timerAt)
	a.load(pointer, task, a.find("task_struct.signal").offset)
	a.copy(span{timerAt, 8}, pointer, a.find("signal_struct.real_timer.is_queued", "signal_struct.real_timer.state"))
	a.copy(span{timerAt + 8, 8}, pointer, a.find("signal_struct.it_real_incr"))
	return a.end(timerAt)
}

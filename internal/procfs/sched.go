package procfs

import (
	"bytes"
	"errors"
	"time"
)

// Sched is what a thread's sched file says. Kernels built without CONFIG_SCHED_DEBUG lack it.
type Sched struct {
	Name string
	// LastRan is se.exec_start: when the thread last ran, by the task clock of the processor that
	// it ran on. It is 0 if the thread has been moved to another processor since.
	LastRan  time.Duration
	Switches uint64
}

// Sched reads a sched file below d.
func (d Dir) Sched(name string) (s Sched, err error) {
	var found bool
	err = d.Record(name, func(text []byte) {
		// The first line has the thread's name, which is too short to pass for a key and its padding.
		title, _, _ := bytes.Cut(text, []byte("\n----------------"))
		s.Name = string(title[:max(bytes.LastIndex(title, []byte(" (")), 0)])
		value := func(key string) []byte {
			_, text, _ = bytes.Cut(text, []byte(key))
			_, text, found = bytes.Cut(text, []byte(":"))
			return bytes.TrimLeft(text, " ")
		}
		milliseconds, nanoseconds, _ := bytes.Cut(value("\nse.exec_start      "), []byte("."))
		s.LastRan = time.Duration(decimal(milliseconds))*time.Millisecond + time.Duration(decimal(nanoseconds))
		s.Switches = decimal(value("\nnr_switches "))
	})
	if err == nil && !found {
		err = errors.ErrUnsupported
	}
	return s, err
}

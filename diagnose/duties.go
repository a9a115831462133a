package diagnose

import (
	"sync"

	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// dutiesKey names one reading of a process. A new view of the kernel starts each round that must see it anew.
type dutiesKey struct {
	kernel snapshot.Kernel
	pid    int
}

// dutiesIn asks the runtimes of a process what its actors have that others may wait for. It returns nil if it cannot be read.
func (l *look) dutiesIn(kernel snapshot.Kernel, pid int) []mutexstate.Duty {
	once, _ := l.duties.LoadOrStore(dutiesKey{kernel, pid}, sync.OnceValue(func() []mutexstate.Duty {
		p, err := l.host.Process(l.patient(), pid, nil)
		if err != nil {
			return nil
		}
		defer l.host.Release(p)
		t := l.newTarget(p)
		return findRuntimes(t).Duties(mutexstate.NewPass(t, kernel, mutexstate.Quick, nativeDecoders()))
	}))
	return once.(func() []mutexstate.Duty)()
}

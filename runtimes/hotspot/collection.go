package hotspot

import (
	"slices"
	"time"

	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

// While a collector moves objects, references lead to where they will be or have been. A lock then seems to have no owner.

// readPastCollection reads the threads' waits again for as long as a collection spoils them, within bounds. The caller holds mu.
func (j *jvm) readPastCollection(r *reading, waits []*mutexstate.Wait) *reading {
	const tries, pause = 20, 5 * time.Millisecond
	for r.isSpoilt = r.wasSpoilt(waits); r.isSpoilt && j.retries < tries && !r.pass.Dumped; r.isSpoilt = r.wasSpoilt(waits) {
		j.retries++
		time.Sleep(pause)
		r = newReading(j, r.vm, r.pass)
		for _, a := range r.platform {
			if wait, inJava := r.threadWait(a, r.pass.Waiter(a.seen)); inJava {
				i, _ := r.pass.ThreadIndex(a.seen.TID)
				waits[i] = wait
			}
		}
	}
	j.latest = r
	return r
}

// wasSpoilt reports whether a collection has met the reading, and a thread whose frames say that it waits for another lacks that other.
func (r *reading) wasSpoilt(waits []*mutexstate.Wait) bool {
	if count, isActive := r.vm.Collections(); count == r.collections && !isActive && !r.beganInCollection {
		return false
	}
	return slices.ContainsFunc(r.platform, func(a *actor) bool {
		i, _ := r.pass.ThreadIndex(a.seen.TID)
		return !a.moved && (waits[i] == nil || len(waits[i].Needs) == 0) && (a.thread.Entering.Addr != 0 || awaitsAnother(r.framesOf(a).Frames))
	})
}

// awaitsAnother reports whether a thread is blocked in the JDK for a lock, a result or a thread's end.
func awaitsAnother(frames []vm.Frame) bool {
	if len(frames) == 0 || !slices.Contains([]string{"park", "wait", "wait0"}, frames[0].Name) {
		return false
	}
	for _, f := range frames {
		if isProgram(f.Class) {
			break
		}
		if slices.Contains([]string{"lock", "lockInterruptibly", "get", "join"}, f.Name) {
			return true
		}
	}
	return false
}

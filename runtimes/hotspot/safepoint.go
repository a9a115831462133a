package hotspot

import (
	"lockspy/model"
	"lockspy/mutexstate"
)

// safepoint returns the wait of a thread that has stopped for a collection, say, which cannot begin until all that run Java
// code have stopped too. A compiled loop may never look whether it should. That is a lock in all but name.
func (r *reading) safepoint() *mutexstate.Wait {
	return r.waitFor(model.Mutex, 0, func(safepoint *mutexstate.Resource) {
		safepoint.Name = "the JVM's safepoint"
		for _, a := range r.inJava {
			safepoint.Needs = append(safepoint.Needs, mutexstate.HeldBy(r.asHolder(a, "it runs Java code, and has not stopped"))...)
		}
	})
}

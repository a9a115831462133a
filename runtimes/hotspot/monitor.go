package hotspot

import (
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

// enter returns the wait to enter a synchronized block.
func (r *reading) enter(waiter *actor, m vm.Monitor) *mutexstate.Wait {
	wait := r.waitFor(model.Monitor, m.Addr, func(monitor *mutexstate.Resource) {
		var thread vm.Object
		if owner := r.ownerOf(m); owner != nil {
			thread, monitor.Needs = owner.object, mutexstate.HeldBy(r.asHolder(owner, fmt.Sprintf("owner of the monitor at %#x", m.Addr)))
		}
		// Up to JDK 23, one of the waiters wakes every second to try again.
		monitor.Name, monitor.Restless = r.ownedName(m.Object(), waiter, thread), true
	})
	if r.isHolder(waiter, wait) {
		return nil // it has just entered
	}
	return wait
}

// isHolder reports whether a waiter is the only holder of what it waits for.
func (r *reading) isHolder(waiter *actor, wait *mutexstate.Wait) bool {
	self := r.asHolder(waiter, "")
	return len(wait.Needs) == 1 && wait.Needs[0].Holders[0].ID() == self.ID()
}

func (r *reading) ownerOf(m vm.Monitor) *actor {
	var owners []*actor
	switch owner := m.Owner(); {
	case owner.ID != 0 && r.byID[owner.ID] != nil:
		owners = []*actor{r.byID[owner.ID]}
	case owner.Thread != 0:
		owners = list.Map(list.Filter(r.platform, func(a *actor) bool { return a.thread.Is(owner.Thread) }), r.current)
	case owner.Anonymous:
		owners = list.Distinct(r.lockers()[m.Object()])
	}
	if len(owners) != 1 {
		return nil
	}
	if t := owners[0].onThread(); t != nil && t.thread.Entering.Addr != 0 && !m.IsHeldWhile(t.thread) {
		return nil
	}
	return owners[0]
}

// readLockers returns who has each object on its own list of locks.
func (r *reading) readLockers() map[vm.Object][]*actor {
	lockers := map[vm.Object][]*actor{}
	add := func(a *actor, locked []vm.Object) {
		for _, o := range locked {
			if !o.IsNull() {
				lockers[o] = append(lockers[o], a)
			}
		}
	}
	for _, a := range r.platform {
		add(r.current(a), a.thread.Locks())
	}
	for _, a := range r.virtual {
		if a.carrier == nil && r.vm.Release >= 24 { // before, a monitor pinned its owner
			add(a, r.vm.LocksOf(a.object))
		}
	}
	return lockers
}

// onThread returns the platform thread that an actor is or runs on, or nil.
func (a *actor) onThread() *actor {
	if a.thread != nil {
		return a
	}
	return a.carrier
}

// await returns the wait of a thread in Object.wait. Thread.join uses that, and so does the JVM while a class is initialised.
func (r *reading) await(waiter *actor, m vm.Monitor, timed bool) (wait *mutexstate.Wait) {
	switch object := m.Object(); {
	case object.Is("[I"):
		wait = r.awaitClass(func(i vm.Initialisation) bool { return i.HasLock(object) })
	case object.Is("java.lang.Thread") && r.calls(waiter, "java.lang.Thread", "join"):
		wait = r.join(object)
	case object.Is(forkJoinTask) && r.vm.Release < 17: // up to JDK 16
		wait = r.future(waiter, object)
	}
	if wait == nil {
		wait = r.waitFor(model.Condvar, m.Addr, func(c *mutexstate.Resource) {
			c.Name, c.Detail = r.idleName(m.Object(), waiter), "Object.wait"
		})
	}
	wait.Timed = timed
	wait.Idle = r.idles(waiter, wait)
	return wait
}

func (r *reading) join(thread vm.Object) *mutexstate.Wait {
	return r.waitFor(model.Join, uint64(thread.Int("tid")), func(join *mutexstate.Resource) {
		join.Name, join.Address = nameOf(thread), 0
		if a := r.actorOf(thread); a != nil && !hasEnded(thread) {
			join.Needs = mutexstate.HeldBy(r.asHolder(a, "the thread that is joined"))
		}
	})
}

// awaitClass returns the wait for a class that another thread is initialising, or nil if there is no such class.
func (r *reading) awaitClass(is func(vm.Initialisation) bool) *mutexstate.Wait {
	all := r.initialisations()
	i := slices.IndexFunc(all, is)
	if i < 0 {
		return nil
	}
	return r.waitFor(model.Once, all[i].Class.Addr(), func(once *mutexstate.Resource) {
		once.Name, once.Fault = "class "+all[i].Class.Name, model.ClassInitialisation
		if n := slices.IndexFunc(r.platform, func(a *actor) bool { return a.thread.Addr == all[i].Thread }); n >= 0 {
			once.Needs = mutexstate.HeldBy(r.asHolder(r.current(r.platform[n]), "the thread that initialises the class"))
		}
	})
}

// awaitClassNatively is awaitClass for the releases in which that wait may have no monitor.
func (r *reading) awaitClassNatively(a *actor, w *mutexstate.Waiter) *mutexstate.Wait {
	if r.vm.Release < 19 || r.vm.Release > 22 || w.Timed {
		return nil
	}
	// The JVM's own threads idle in native methods, or have no frames. They are not worth a search of all classes.
	if frames := r.framesOf(r.current(a)).Frames; len(frames) == 0 || frames[0].Name == "waitForReferencePendingList" {
		return nil
	}
	return r.awaitClass(func(i vm.Initialisation) bool { return i.HasFutex(w.Addr) })
}

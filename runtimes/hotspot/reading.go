package hotspot

import (
	"strconv"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/hotspot/vm"
	"lockspy/snapshot"
)

// The bits of a Thread's status, which are those of JVMTI.
const (
	terminated   = 0x2
	withTimeout  = 0x20
	sleeping     = 0x40
	inObjectWait = 0x100
	parked       = 0x200
	blocked      = 0x400
)

// actor is a platform thread or a virtual one.
type actor struct {
	object vm.Object // its java.lang.Thread
	id     int64

	// These are set for a platform thread. Its status is also that of a virtual thread that it carries.
	name   string
	thread *vm.Thread
	seen   *snapshot.Thread
	status int64
	// moved is set, with stack, if the JVM's records are of a later moment than seen.
	moved bool

	// carrier is set for a virtual thread that is mounted.
	carrier *actor
	stack   *vm.Stack
}

// reading is the JVM as one pass sees it.
type reading struct {
	*jvm
	vm   *vm.VM
	pass *mutexstate.Pass

	// collections and beganInCollection are the collector's state at the start. isSpoilt is set if waits were lost to it.
	collections                 uint32
	beganInCollection, isSpoilt bool

	platform, virtual []*actor
	// inJava are the threads that run Java code.
	inJava []*actor
	byTID  map[int]*actor
	// byID has them by Thread.getId, which stays the same when a collector moves the object.
	byID map[int64]*actor

	resources      map[model.Key]*mutexstate.Resource
	queues         map[vm.Object]*queue
	conditionWaits map[conditionWait]*mutexstate.Wait
	// heldBack has the writer that each reader of a read-locked lock waits behind.
	heldBack        map[*mutexstate.Wait]*actor
	initialisations func() []vm.Initialisation
	queuedIn        func() map[vm.Object]*pool
	running         func() map[vm.Object][]model.Need
	joinLatches     func() map[vm.Object]*actor
	lockers         func() map[vm.Object][]*actor
	// atHand has the objects near each thread that may be a partner. partnered counts those whose partners were looked for.
	atHand    map[*actor]map[vm.Object]bool
	partnered int
	search    search
}

func newReading(j *jvm, machine *vm.VM, p *mutexstate.Pass) *reading {
	machine.Refresh()
	r := &reading{
		jvm: j, vm: machine, pass: p, byTID: make(map[int]*actor, len(p.Threads)), byID: make(map[int64]*actor, len(p.Threads)),
		resources: map[model.Key]*mutexstate.Resource{}, queues: map[vm.Object]*queue{}, heldBack: map[*mutexstate.Wait]*actor{},
		conditionWaits: map[conditionWait]*mutexstate.Wait{}, atHand: map[*actor]map[vm.Object]bool{},
		search: search{links: map[vm.Object]link{}, classes: map[*vm.Class]bool{}},
	}
	r.initialisations, r.queuedIn = sync.OnceValue(machine.Initialisations), sync.OnceValue(r.readPools)
	r.running, r.joinLatches, r.lockers = sync.OnceValue(r.readRunning), sync.OnceValue(r.readJoinLatches), sync.OnceValue(r.readLockers)
	r.collections, r.beganInCollection = machine.Collections()
	for _, t := range machine.Threads(2*len(p.Threads) + 64) {
		if seen := p.ByInnerTID[t.TID]; seen != nil && r.byTID[seen.TID] == nil {
			a := r.add(t.Object)
			a.thread, a.seen, a.name, a.status = t, seen, t.Object.Ref("name").Text(), platformPart(t.Object).Int("threadStatus")
			r.platform, r.byTID[seen.TID] = append(r.platform, a), a
		}
	}
	for _, a := range r.platform { // decoders would take turns at the lock for this
		r.framesOf(a)
	}
	r.inJava = list.Filter(r.platform, func(a *actor) bool { return a.thread.InJava })
	r.findVirtualThreads()
	return r
}

func (r *reading) add(thread vm.Object) *actor {
	a := &actor{object: thread, id: thread.Int("tid")}
	if a.id != 0 {
		r.byID[a.id] = a
	}
	return a
}

// platformPart returns the object with the fields that only a platform thread has. From JDK 19 that is one of its own.
func platformPart(thread vm.Object) vm.Object {
	if holder := thread.Ref("holder"); holder.Is("java.lang.Thread$FieldHolder") {
		return holder
	}
	return thread
}

// isInternal reports whether a thread is one of the JDK's own, and runs none of the program's code, as a finalizer may.
func (r *reading) isInternal(a *actor) bool {
	group := platformPart(a.object).Ref("group")
	isOwn := !group.IsNull() && group.Ref("parent").IsNull() || a.object.Is("jdk.internal.misc.InnocuousThread") || a.name == "DestroyJavaVM"
	return isOwn && !r.runsProgram(a)
}

// actorOf returns the actor of a java.lang.Thread, or nil.
func (r *reading) actorOf(thread vm.Object) *actor { return r.byID[thread.Int("tid")] }

// current returns the virtual thread that a thread carries, or else the thread itself.
func (r *reading) current(a *actor) *actor {
	if a.thread != nil {
		if mounted := r.actorOf(a.thread.Mounted); mounted != nil {
			return mounted
		}
	}
	return a
}

func (r *reading) taskID(a *actor) string {
	return runtimes.TaskID(r.pass.PID, "v"+strconv.FormatInt(a.id, 10))
}

func (r *reading) asHolder(a *actor, source string) model.Holder {
	if a.thread != nil {
		return model.Holder{PID: r.pass.PID, TID: a.seen.TID, Source: source}
	}
	return model.Holder{PID: r.pass.PID, Task: r.taskID(a), Source: source}
}

// heldBy returns the needs of a lock that names a java.lang.Thread, which may have ended. There are none if that is not known.
func (r *reading) heldBy(thread vm.Object, source string) []model.Need {
	if hasEnded(thread) {
		return mutexstate.HeldBy(model.Holder{Task: r.taskID(&actor{id: thread.Int("tid")}), Name: nameOf(thread), Gone: true, Source: source})
	}
	if a := r.actorOf(thread); a != nil {
		return mutexstate.HeldBy(r.asHolder(a, source))
	}
	return nil
}

func hasEnded(thread vm.Object) bool {
	if thread.Is(virtualThread) {
		return isInState(thread, "TERMINATED")
	}
	return platformPart(thread).Int("threadStatus") == terminated
}

// waitFor returns a wait for the resource at an address, which describe fills in for its first waiter.
func (r *reading) waitFor(kind model.Kind, addr uint64, describe func(*mutexstate.Resource)) *mutexstate.Wait {
	key := model.Key{Kind: kind, PID: r.pass.PID, Address: model.Address(addr)}
	resource := r.resources[key]
	if resource == nil {
		resource = mutexstate.NewWait(key, "").Resource
		resource.Address, r.resources[key] = key.Address, resource
		describe(resource)
	}
	return &mutexstate.Wait{Resource: resource}
}

// threadWait returns the wait of a platform thread, and whether it is one in Java. If not, the native decoders know better.
func (r *reading) threadWait(a *actor, w *mutexstate.Waiter) (wait *mutexstate.Wait, inJava bool) {
	t, waiter := a.thread, r.current(a)
	r.framesOf(a)
	switch {
	case a.moved:
		return nil, true
	case t.Entering.Addr != 0:
		return r.enter(waiter, t.Entering), true
	case t.Awaited.Addr != 0 && a.status&blocked != 0: // it has been notified, and must take the monitor again
		return r.enter(waiter, t.Awaited), true
	case !w.InFutex:
		return nil, false
	case len(r.inJava) > 0 && w.CalledThrough("SafepointSynchronize5block"):
		return r.safepoint(), true
	case t.Awaited.Addr != 0:
		return r.orForChild(r.await(waiter, t.Awaited, w.Timed), waiter, w), true
	case a.status&parked != 0:
		return r.orForChild(r.park(waiter, w.Timed || a.status&withTimeout != 0), waiter, w), true
	case a.status&sleeping != 0:
		return nil, true
	default:
		wait = r.awaitClassNatively(a, w)
		return wait, wait != nil
	}
}

package vm

import (
	"encoding/binary"

	"lockspy/internal/list"
	"lockspy/internal/parallel"
)

// Thread is a JavaThread: a platform thread that can run Java.
type Thread struct {
	Addr uint64
	// TID is the kernel's, as the process itself knows it.
	TID int
	// Object is its java.lang.Thread, and Mounted the virtual thread that it carries, if any.
	Object, Mounted Object
	// Entering is the monitor that it tries to enter, and Awaited the one in whose wait method it is.
	Entering, Awaited Monitor
	// InJava is set if it runs Java code, and so must reach a safepoint before the JVM can stop all threads.
	InJava bool

	vm    *VM
	stack span
	// anchor is where the JVM has noted that it left Java.
	anchor Position
}

// Threads returns at most so many threads. They are in an array from JDK 10, and in a linked list before.
func (vm *VM) Threads(most int) []*Thread {
	var addresses []uint64
	if list := vm.u64(0, "ThreadsSMRSupport::_java_thread_list"); list != 0 {
		array := vm.u64(list, "ThreadsList::_threads")
		for i := range min(vm.u32(list, "ThreadsList::_length"), uint64(most)) {
			addresses = append(addresses, vm.word(array+8*i))
		}
	} else {
		for t := vm.u64(0, "Threads::_thread_list"); t != 0 && len(addresses) < most; t = vm.u64(t, "JavaThread::_next") {
			addresses = append(addresses, t)
		}
	}
	const batch, largest = 64, 8192
	const following = 2048 // bytes, in which malloc has most often put the OSThread
	threads, roots := make([]*Thread, len(addresses)), make([]threadRoots, len(addresses))
	parallel.For((len(addresses)+batch-1)/batch, 1, func(n int) {
		buffer := make([]byte, min(vm.sizes["JavaThread"], largest)+following)
		for i := n * batch; i < min((n+1)*batch, len(addresses)); i++ {
			threads[i], roots[i] = vm.thread(addresses[i], buffer)
		}
	})
	for i, t := range threads {
		t.Object = vm.root("JavaThread::_threadObj", roots[i].object)
		if current := vm.root("JavaThread::_vthread", roots[i].current); current.Is("java.lang.VirtualThread") {
			t.Mounted = current
		}
	}
	return threads
}

// threadRoots are a JavaThread's references to the heap.
type threadRoots struct{ object, current uint64 }

// thread reads a JavaThread in one go, so that its fields belong together. It passes the cache by, and so may be called concurrently.
func (vm *VM) thread(addr uint64, buffer []byte) (*Thread, threadRoots) {
	record := buffer[:vm.source.Read(buffer, addr)]
	fieldIn := func(part uint64, name string) uint64 {
		if offset, ok := vm.fields[name]; ok && len(record) >= 8 && part+offset <= uint64(len(record)-8) {
			return binary.LittleEndian.Uint64(record[part+offset:])
		}
		return 0
	}
	field := func(name string) uint64 { return fieldIn(0, name) }
	base, osThread := field("JavaThread::_stack_base"), field("JavaThread::_osthread")
	tid := uint32(0)
	if osThread-addr < uint64(len(record)) {
		tid = uint32(fieldIn(osThread-addr, "OSThread::_thread_id"))
	}
	if tid == 0 {
		tid = uint32(vm.wordNow(osThread + vm.fields["OSThread::_thread_id"]))
	}
	return &Thread{
		Addr: addr, TID: int(tid),
		Entering: Monitor{vm, field("JavaThread::_current_pending_monitor")}, Awaited: Monitor{vm, field("JavaThread::_current_waiting_monitor")},
		InJava: uint64(uint32(field("JavaThread::_thread_state"))) == vm.constants["_thread_in_Java"],
		vm:     vm, stack: span{base - field("JavaThread::_stack_size"), base},
		anchor: anchorOf(func(name string) uint64 { return fieldIn(vm.fields["JavaThread::_anchor"], name) }),
	}, threadRoots{field("JavaThread::_threadObj"), field("JavaThread::_vthread")}
}

// Monitor is the record of an object's lock, which the JVM makes once a thread has to wait. Its Addr is 0 if there is none.
type Monitor struct {
	vm   *VM
	Addr uint64
}

// Object returns the object whose lock it is. From JDK 16 the monitor has a handle to it, whose low bits may be tags.
func (m Monitor) Object() Object {
	reference := m.vm.u64(m.Addr, "ObjectMonitor::_object")
	if m.vm.Release >= 16 {
		reference = m.vm.word(reference &^ 7)
	}
	return m.vm.wide(reference)
}

// Owner is a monitor's record of who holds it. At most one of its fields is set.
type Owner struct {
	// Thread is the address of a Thread, or one on its stack.
	Thread uint64
	// ID is that of a java.lang.Thread, from JDK 24.
	ID int64
	// Anonymous is set if a waiter made the monitor, and only the holder's own list of locks shows who that is.
	Anonymous bool
}

// Owner returns who holds the monitor.
func (m Monitor) Owner() Owner {
	const anonymous, deflating = 1, 2
	switch owner := m.vm.u64(m.Addr, "ObjectMonitor::_owner"); {
	case owner == anonymous:
		if locker := m.vm.u64(m.Addr, "ObjectMonitor::_stack_locker"); locker != 0 {
			return Owner{Thread: locker}
		}
		return Owner{Anonymous: true}
	case owner <= deflating:
		return Owner{}
	case m.vm.has("JavaThread::_monitor_owner_id"):
		return Owner{ID: int64(owner)}
	default:
		return Owner{Thread: owner}
	}
}

// IsHeldWhile reports whether the monitor keeps its owner while a thread is entering the monitor that it was seen to.
// The readings of a busy JVM lie milliseconds apart, and can show a thread that holds one and enters another though it never does both.
func (m Monitor) IsHeldWhile(t *Thread) bool {
	vm := m.vm
	owner := m.Addr + vm.fields["ObjectMonitor::_owner"]
	return vm.wordNow(owner) == vm.word(owner) &&
		vm.wordNow(t.Addr+vm.fields["JavaThread::_current_pending_monitor"]) == t.Entering.Addr && vm.wordNow(owner) == vm.word(owner)
}

// Is reports whether an Owner's Thread means this thread.
func (t *Thread) Is(owner uint64) bool { return owner == t.Addr || t.stack.has(owner) }

const mostListedLocks = 8

// Locks returns the objects on the thread's own list of locks, which there is from JDK 21.
func (t *Thread) Locks() (locked []Object) {
	vm := t.vm
	stack := vm.fields["JavaThread::_lock_stack"]
	base, top := stack+vm.fields["LockStack::_base[0]"], vm.u32(t.Addr+stack, "LockStack::_top")
	for slot := base; slot < min(top, base+8*mostListedLocks); slot += 8 {
		locked = append(locked, vm.listedLock(t.Addr+slot)...)
	}
	return locked
}

// LocksOf is Locks for a virtual thread that has no carrier, whose list lies before its frames.
func (vm *VM) LocksOf(thread Object) (locked []Object) {
	chunk := continuationOf(thread).Ref("tail")
	for i := range uint64(min(max(chunk.Int("lockStackSize"), 0), mostListedLocks)) {
		// Once a collector has seen the frames, their references are like others in the heap.
		slot := startOf(chunk) + 8*i
		locked = append(append(locked, vm.listedLock(slot)...), vm.load(slot))
	}
	return locked
}

// listedLock returns the object in a slot, or under generational ZGC each that it may be.
func (vm *VM) listedLock(slot uint64) []Object {
	if z := vm.heap.z; z != nil && z.generational {
		addresses := vm.meanings(vm.word(slot))
		return list.Map(addresses[:], vm.object)
	}
	return []Object{vm.wide(vm.word(slot))}
}

// MonitorOf returns the monitor that an unmounted virtual thread is queued at, from JDK 24.
// Its place in the queue is not exported, so that must be seen to point back to the thread.
func (vm *VM) MonitorOf(thread Object) Monitor {
	const threadHandle, monitor = 24, 32
	waiter := uint64(thread.Int("objectWaiter"))
	if waiter == 0 || vm.wide(vm.word(vm.word(waiter+threadHandle))) != thread {
		return Monitor{}
	}
	return Monitor{vm, vm.word(waiter + monitor)}
}

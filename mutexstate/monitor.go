package mutexstate

import (
	"fmt"
	"slices"

	"lockspy/model"
)

// javaMonitor recognises a thread that is entering a synchronized block. HotSpot's own
// structures say so; to the kernel it is a condition wait, often timed and retried for ever.
func javaMonitor(w *waiter) *Wait {
	if monitor := w.monitors()[w.thread.InnerTID]; monitor != nil {
		return &Wait{Resource: monitor}
	}
	return nil
}

// pendingMonitors returns the monitor that each Java thread is trying to enter, by TID.
func (d *Decoder) pendingMonitors() map[int]*Resource {
	vm := d.hotspot()
	if vm == nil {
		return nil
	}
	threads := vm.threads()
	byTID, monitors := map[int]*Resource{}, map[uint64]*Resource{}
	for _, thread := range threads {
		addr := vm.threadField(thread, "_current_pending_monitor")
		if addr == 0 {
			continue
		}
		if monitors[addr] == nil {
			monitors[addr] = d.readMonitor(vm, addr, threads)
		}
		// A thread that has just entered still has the monitor pending.
		if tid, needs := vm.tid(thread), monitors[addr].Needs; len(needs) == 0 || d.byInner[tid] == nil || needs[0].Holders[0].TID != d.byInner[tid].TID {
			byTID[tid] = monitors[addr]
		}
	}
	return byTID
}

func (d *Decoder) readMonitor(vm *hotspot, addr uint64, threads []uint64) *Resource {
	// From JDK 16 the monitor has a handle to its object, whose low bits may be tags.
	object := vm.field(addr, 8, "ObjectMonitor::_object")
	if _, hasHandles := vm.fields["ObjectMonitor::_next_om"]; hasHandles {
		object = d.pointer(object &^ 7)
	}
	monitor := newWait(model.Key{Kind: model.Monitor, PID: d.PID, Address: model.Address(addr)}, fmt.Sprintf("monitor %#x", addr)).Resource
	monitor.Address, monitor.Restless = model.Address(addr), true
	if class := vm.className(object); class != "" {
		monitor.Name = fmt.Sprintf("%s@%x", class, addr)
	}
	owner := vm.field(addr, 8, "ObjectMonitor::_owner")
	if i := slices.IndexFunc(threads, func(thread uint64) bool { return owner != 0 && vm.owns(thread, addr, owner, object) }); i >= 0 {
		if holder := d.byInner[vm.tid(threads[i])]; holder != nil {
			monitor.Needs = heldBy(model.Holder{PID: d.PID, TID: holder.TID, Source: fmt.Sprintf("owner of the monitor at %#x = %#x", addr, owner)})
		}
	}
	return monitor
}

// owns reports whether a monitor's owner field means this thread. It is the thread's address, or
// from JDK 24 its ID. If a waiter inflated the lock, it is an address on the thread's stack, or from
// JDK 21 may be "anonymous", and then the object is on the thread's own stack of locks.
func (vm *hotspot) owns(thread, monitor, owner, object uint64) bool {
	const anonymous, mostLocks = 1, 8
	if owner != anonymous && (owner == thread || owner == vm.threadField(thread, "_monitor_owner_id")) {
		return true
	}
	if owner == anonymous {
		base := vm.fields["JavaThread::_lock_stack"] + vm.fields["LockStack::_base[0]"]
		top := vm.field(thread+vm.fields["JavaThread::_lock_stack"], 4, "LockStack::_top")
		for slot := base; slot < min(top, base+8*mostLocks); slot += 8 {
			if object != 0 && vm.pointer(thread+slot) == object {
				return true
			}
		}
		owner = vm.field(monitor, 8, "ObjectMonitor::_stack_locker")
	}
	return vm.threadField(thread, "_stack_base")-owner-1 < vm.threadField(thread, "_stack_size")
}

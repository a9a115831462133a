package hotspot

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
)

// pendingMonitors returns the monitor that each Java thread is trying to enter, by TID.
func pendingMonitors(p *mutexstate.Pass, vm *layout) map[int]*mutexstate.Resource {
	if vm == nil {
		return nil
	}
	threads := vm.threads()
	byTID, monitors := map[int]*mutexstate.Resource{}, map[uint64]*mutexstate.Resource{}
	for _, thread := range threads {
		addr := vm.threadField(thread, "_current_pending_monitor")
		if addr == 0 {
			continue
		}
		if monitors[addr] == nil {
			monitors[addr] = readMonitor(p, vm, addr, threads)
		}
		// A thread that has just entered still has the monitor pending.
		if tid, needs := vm.tid(thread), monitors[addr].Needs; len(needs) == 0 || p.ByInnerTID[tid] == nil || needs[0].Holders[0].TID != p.ByInnerTID[tid].TID {
			byTID[tid] = monitors[addr]
		}
	}
	return byTID
}

func readMonitor(p *mutexstate.Pass, vm *layout, addr uint64, threads []uint64) *mutexstate.Resource {
	// From JDK 16 the monitor has a handle to its object, whose low bits may be tags.
	object := vm.field(addr, 8, "ObjectMonitor::_object")
	if _, hasHandles := vm.fields["ObjectMonitor::_next_om"]; hasHandles {
		object = p.Pointer(object &^ 7)
	}
	monitor := mutexstate.NewWait(model.Key{Kind: model.Monitor, PID: p.PID, Address: model.Address(addr)}, fmt.Sprintf("monitor %#x", addr)).Resource
	monitor.Address, monitor.Restless = model.Address(addr), true
	if class := vm.className(object); class != "" {
		monitor.Name = fmt.Sprintf("%s@%x", class, addr)
	}
	owner := vm.field(addr, 8, "ObjectMonitor::_owner")
	if i := slices.IndexFunc(threads, func(thread uint64) bool { return owner != 0 && vm.owns(thread, addr, owner, object) }); i >= 0 {
		if holder := p.ByInnerTID[vm.tid(threads[i])]; holder != nil {
			monitor.Needs = mutexstate.HeldBy(model.Holder{PID: p.PID, TID: holder.TID, Source: fmt.Sprintf("owner of the monitor at %#x = %#x", addr, owner)})
		}
	}
	return monitor
}

// owns reports whether a monitor's owner field means this thread. It is the thread's address, or
// from JDK 24 its ID. If a waiter inflated the lock, it is an address on the thread's stack, or from
// JDK 21 may be "anonymous", and then the object is on the thread's own stack of locks.
func (vm *layout) owns(thread, monitor, owner, object uint64) bool {
	const anonymous, mostLocks = 1, 8
	if owner != anonymous && (owner == thread || owner == vm.threadField(thread, "_monitor_owner_id")) {
		return true
	}
	if owner == anonymous {
		base := vm.fields["JavaThread::_lock_stack"] + vm.fields["LockStack::_base[0]"]
		top := vm.field(thread+vm.fields["JavaThread::_lock_stack"], 4, "LockStack::_top")
		for slot := base; slot < min(top, base+8*mostLocks); slot += 8 {
			if object != 0 && vm.Pointer(thread+slot) == object {
				return true
			}
		}
		owner = vm.field(monitor, 8, "ObjectMonitor::_stack_locker")
	}
	return vm.threadField(thread, "_stack_base")-owner-1 < vm.threadField(thread, "_stack_size")
}

package mutexstate

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/snapshot"
)

// OwnedBy completes a wait for a lock that records its holder's TID, in the named field at addr.
// That TID belongs to the PID namespace of the process that wrote it.
func (w *Waiter) OwnedBy(wait *Wait, innerTID uint32, field string, addr uint64) *Wait {
	inner := int(innerTID)
	source := fmt.Sprintf("%s at %#x = %d", field, addr, inner)
	local := w.ByInnerTID(inner)
	switch shared := w.SharedMapping(); {
	case wait.Lax && w.pass.isDisowned(wait.At()):
		wait.Detail = JoinDetails(wait.Detail, "released by other threads than took it")
		return w.EndedByAnyone(wait)
	case shared != nil && w.Kernel != nil:
		w.findSharedOwner(wait, shared, inner, source)
	case local != nil:
		wait.Needs = HeldBy(model.Holder{PID: w.Target.PID, TID: local.TID, Source: source})
	case shared != nil || w.Target.Incomplete || w.ByInnerTID(0) != nil || w.hasJustStarted(inner) || w.pass.sharesMemory():
		wait.Needs = []model.Need{{Open: true}}
		wait.Detail = JoinDetails(wait.Detail, fmt.Sprintf("held by thread %d, which was not read", inner))
	case w.Target.Forked:
		w.findOwnerBeforeFork(wait, inner, source)
	default:
		wait.Needs = HeldBy(model.Holder{TID: inner, Gone: true, Source: source})
	}
	return wait
}

// hasJustStarted reports whether an unlisted thread exists after all. An exited leader does not count.
func (w *Waiter) hasJustStarted(tid int) bool {
	if w.Kernel == nil || tid == w.Target.PID || w.Thread.TID != w.Thread.InnerTID {
		return false
	}
	task, exists := w.Kernel.Task(tid)
	return exists && task.PID == w.Target.PID
}

// findOwnerBeforeFork handles an owner that is no thread of a forked process. The fork
// copied the lock as it was, and of the parent's threads only the one that forked lives on.
func (w *Waiter) findOwnerBeforeFork(wait *Wait, inner int, source string) {
	survivor := w.Target.Thread(w.Target.PID)
	gone := model.Holder{TID: inner, Gone: true, Source: source}
	var parents []snapshot.Task
	if w.Kernel != nil {
		parents = w.Kernel.Threads(w.Target.ParentPID)
	}
	i := slices.IndexFunc(parents, func(t snapshot.Task) bool { return t.IDs[len(t.IDs)-1] == inner })
	if i >= 0 {
		gone.TID, gone.Name = parents[i].TID, fmt.Sprintf("%s of parent process %d", parents[i].Name, w.Target.ParentPID)
	}
	if survivor == nil || w.waitsHere(survivor) || i >= 0 && w.onOtherStack(parents[i].SP, parents, survivor) {
		wait.Needs = HeldBy(gone)
		if i >= 0 || survivor != nil && inner < survivor.InnerTID {
			wait.Fault = model.HeldAcrossFork
		}
		return
	}
	wait.Doubt = model.Note{Kind: model.HolderBeforeFork}
	wait.Needs = HeldBy(model.Holder{PID: w.Target.PID, TID: survivor.TID, Evidence: model.Inferred, Source: source + ", which this thread may have been before the fork"})
}

// waitsHere reports whether a thread waits on the same futex word as this one.
func (w *Waiter) waitsHere(t *snapshot.Thread) bool {
	if t.TID == w.Thread.TID {
		return true
	}
	other := w.Sibling(t)
	return other.InFutex && other.Addr == w.Addr
}

// onOtherStack reports whether sp, of a thread in the parent, is surely not on the stack that
// the survivor took over. A fork keeps every address. Stacks may share a mapping, as they do
// from glibc 2.42, but they do not overlap.
func (w *Waiter) onOtherStack(sp uint64, parents []snapshot.Task, survivor *snapshot.Thread) bool {
	top := w.Target.StackPointer(survivor)
	theirs, own := w.Target.Mappings.At(sp), w.Target.Mappings.At(top)
	if theirs == nil || own == nil {
		return false
	}
	stack := w.Target.Stack(survivor)
	whole := stack.Gap == "" && len(stack.Frames) > 0
	if whole {
		top = stack.Frames[len(stack.Frames)-1].SP
	}
	return theirs != own || whole && sp > top || slices.ContainsFunc(parents, func(t snapshot.Task) bool { return sp < t.SP && t.SP <= top })
}

// findSharedOwner looks for the owner of a lock in shared memory, which may be in any process that maps it.
func (w *Waiter) findSharedOwner(wait *Wait, shared *snapshot.Mapping, inner int, source string) {
	var need model.Need
	add := func(pid, tid int) {
		need.Holders = append(need.Holders, model.Holder{PID: pid, TID: tid, Source: source})
	}
	direct, exists := w.Kernel.Task(inner)
	exists = exists && len(direct.IDs) == 1
	if w.Effort == Quick {
		if local := w.ByInnerTID(inner); local != nil {
			add(w.Target.PID, local.TID)
		} else if exists && w.Thread.TID == w.Thread.InnerTID {
			add(direct.PID, direct.TID)
		}
		wait.Needs, wait.Partial = []model.Need{need}, true
		return
	}
	// Each PID namespace can have a thread of that number.
	mappers := w.Kernel.Mappers(shared)
	for _, pid := range mappers.Found {
		if leader, _ := w.Kernel.Task(pid); len(leader.IDs) > 1 {
			for _, t := range w.Kernel.Threads(pid) {
				if t.IDs[len(t.IDs)-1] == inner {
					add(pid, t.TID)
				}
			}
		} else if exists && direct.PID == pid {
			add(pid, inner)
		}
	}
	switch {
	case len(need.Holders) > 0:
		if mappers.Hidden == snapshot.ChildOrSibling {
			wait.Doubt = SearchDoubt(mappers)
		}
	case exists && (mappers.Hidden != snapshot.Nobody || !shared.IsAnonymous()): // a file can be mapped again
		add(direct.PID, direct.TID)
	case slices.ContainsFunc(mappers.Found, w.Kernel.HidesInnerIDs):
		need.Open, wait.Doubt = true, model.Note{Kind: model.OtherNamespace}
	case mappers.Hidden == snapshot.ChildOrSibling:
		need.Open, wait.Doubt = true, SearchDoubt(mappers)
	default:
		need.Holders = []model.Holder{{TID: inner, Gone: true, Source: source}}
		if mappers.Hidden != snapshot.Nobody { // in another PID namespace, a stranger could be the owner
			wait.Doubt = model.Note{Kind: model.UnreadablePeer}
		}
		wait.Fault = model.HolderDied
	}
	wait.Needs = []model.Need{need}
}

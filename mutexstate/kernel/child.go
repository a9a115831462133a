package kernel

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Child recognises wait4 and waitid. Any thread of an awaited child can end it, by exiting.
func Child(w *mutexstate.Waiter) *mutexstate.Wait {
	args := w.Thread.Call.Args
	var awaited int32 // as the process knows it; 0 or less for any child, or any of a group
	var options uint64
	var byPidfd snapshot.Descriptor
	switch w.Thread.Call.Name {
	case "wait4":
		awaited, options = int32(args[0]), args[2]
	case "waitid":
		if options = args[3]; args[0] == unix.P_PID {
			awaited = int32(args[1])
		} else if args[0] == unix.P_PIDFD { // as Go's os.Process.Wait does
			byPidfd, _ = w.Kernel.Descriptor(w.Target.PID, w.Thread.TID, int(int32(args[1])))
		}
	default:
		return nil
	}
	children := awaitedChildren(w, int(awaited))
	if byPidfd.RefersTo > 0 {
		awaited, children = int32(byPidfd.RefersTo), list.Filter(children, func(child snapshot.Task) bool { return child.PID == byPidfd.RefersTo })
	}
	return childWait(w, int(awaited), children, options&unix.WALL != 0)
}

// ForChild returns the wait of a thread that has another one make that call for it. The PID is as the process knows it.
func ForChild(w *mutexstate.Waiter, pid int) *mutexstate.Wait {
	return childWait(w, pid, awaitedChildren(w, pid), false)
}

func childWait(w *mutexstate.Waiter, awaited int, children []snapshot.Task, mayTrace bool) *mutexstate.Wait {
	wait := mutexstate.NewWait(model.Key{Kind: model.Child, PID: w.Target.PID, Address: model.Address(max(awaited, 0))}, "any child")
	w.AllowForAlarm(wait)
	// A debugger also waits for processes that are not its children.
	need := model.Need{Open: mayTrace}
	for _, child := range children {
		need.Holders = append(need.Holders, model.Holder{PID: child.PID, Source: fmt.Sprintf("process %d is a child of %d", child.PID, w.Target.PID)})
	}
	if awaited <= 0 && !w.Kernel.ListsAllChildren() {
		need.Open, wait.Doubt = true, model.Note{Kind: model.UnreadablePeer}
	}
	if awaited > 0 && len(need.Holders) == 1 {
		wait.Name = fmt.Sprintf("child %d", need.Holders[0].PID)
	} else if len(w.Target.Threads) > 1 {
		need.Anyone = true // another thread can start a child that then ends
	}
	if len(need.Holders) > 0 {
		wait.Needs = []model.Need{need}
	}
	return withWaysOut(w, wait)
}

func awaitedChildren(w *mutexstate.Waiter, awaited int) []snapshot.Task {
	if awaited <= 0 {
		return w.Kernel.Children(w.Target.PID)
	}
	own, _ := w.Kernel.Task(w.Thread.TID)
	level := len(own.IDs) - 1
	isOther := func(child snapshot.Task) bool {
		return level < 0 || len(child.IDs) <= level || child.IDs[level] != awaited || child.ParentPID != w.Target.PID
	}
	if child, ok := w.Kernel.Task(awaited); ok && !isOther(child) {
		return []snapshot.Task{child}
	}
	if w.Kernel.HidesInnerIDs(w.Target.PID) {
		return w.Kernel.Children(w.Target.PID) // it is one of them
	}
	return slices.DeleteFunc(w.Kernel.Children(w.Target.PID), isOther)
}

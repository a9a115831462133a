package hotspot

import (
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

const (
	futureTask  = concurrent + "FutureTask"
	completable = concurrent + "CompletableFuture"
	// signaller is a thread's place among those that wait for a CompletableFuture.
	signaller = completable + "$Signaller"

	forkJoinTask     = concurrent + "ForkJoinTask"
	countedCompleter = concurrent + "CountedCompleter"
)

// future returns the wait for a task's result. That needs the threads that run it, or while it is queued any worker of its pool.
func (r *reading) future(waiter *actor, blocker vm.Object) *mutexstate.Wait {
	return r.waitFor(model.Future, blocker.Addr, func(future *mutexstate.Resource) {
		future.Name, future.Doubt = r.idleName(blocker, waiter), model.Note{Kind: model.MayBeInterrupted}
		if isDone(blocker) {
			return
		}
		if future.Needs = r.runnersOf(blocker); future.Needs != nil {
			future.Detail = "running"
		} else if p := r.queuedIn()[blocker]; p != nil {
			future.Needs, future.Fault, future.Detail = r.anyWorkerOf(p), model.PoolExhausted, "queued in "+r.lockName(p.object, waiter)
		}
	})
}

func isDone(blocker vm.Object) bool {
	return blocker.Is(futureTask) && blocker.Int("state") != 0 || blocker.Is(forkJoinTask) && blocker.Int("status") < 0
}

const runsTheTask = "the thread that runs the task"

// runnersOf returns the needs of a task that is under way, or nil.
func (r *reading) runnersOf(blocker vm.Object) []model.Need {
	if !blocker.Is(futureTask) {
		return r.running()[blocker]
	}
	if runner := r.actorOf(blocker.Ref("runner")); runner != nil {
		return mutexstate.HeldBy(r.asHolder(runner, runsTheTask))
	}
	return nil
}

// readRunning returns the needs of the tasks that record no runner, by what a thread parks on to wait for one.
// The frame of the JDK that runs such a task has it in a variable.
func (r *reading) readRunning() map[vm.Object][]model.Need {
	running := map[vm.Object][]model.Need{}
	r.eachStack(func(a *actor, stack *vm.Stack) {
		for i, f := range stack.Frames {
			if f.Name == "doExec" && f.Class.Name == forkJoinTask {
				// Any one part of a parallel stream ends it all if it throws.
				for _, task := range tasksEndedBy(stack.Local(i, 0, forkJoinTask)) {
					if running[task] == nil {
						running[task] = make([]model.Need, 1)
					}
					running[task][0].Holders = append(running[task][0].Holders, r.asHolder(a, runsTheTask))
				}
			} else if variable, completes := completedIn(f); completes {
				for _, waiter := range signallersOf(stack.Local(i, variable, completable)) {
					running[waiter] = append(running[waiter], mutexstate.HeldBy(r.asHolder(a, runsTheTask))...)
				}
			}
		}
	})
	return running
}

// completedIn returns the variable that has the CompletableFuture which a frame is to complete. It is the first after the parameters.
func completedIn(f vm.Frame) (variable int, completes bool) {
	if f.Name == "run" {
		return 1, f.Class.Name == completable+"$AsyncSupply" || f.Class.Name == completable+"$AsyncRun"
	}
	return 2, f.Name == "tryFire" && f.Class.Extends(completable+"$UniCompletion")
}

// tasksEndedBy returns a ForkJoinTask and those that it is a part of. A program's own CountedCompleter may be completed by anyone.
func tasksEndedBy(task vm.Object) (tasks []vm.Object) {
	const deepest = 256
	if !task.IsNull() && !task.Is(countedCompleter) {
		return []vm.Object{task}
	}
	for ; task.Is(countedCompleter) && !isProgram(task.Class) && len(tasks) < deepest; task = task.Ref("completer") {
		tasks = append(tasks, task)
	}
	return tasks
}

// blockersOf returns what threads park on while they wait for a queued task.
func blockersOf(task vm.Object) []vm.Object {
	switch {
	case task.Is(concurrent + "ExecutorCompletionService$QueueingFuture"):
		return []vm.Object{task.Ref("task")}
	case task.Is(futureTask):
		return []vm.Object{task}
	case task.Is(completable+"$AsyncSupply") || task.Is(completable+"$AsyncRun") || task.Is(completable+"$UniCompletion"):
		return signallersOf(task.Ref("dep"))
	case task.Is(forkJoinTask) && !task.Is(countedCompleter):
		return []vm.Object{task}
	default:
		return nil
	}
}

// signallersOf returns the waiters for a CompletableFuture, and for the later stages that cannot complete without it.
func signallersOf(first vm.Object) (found []vm.Object) {
	const mostSteps = 1024
	steps := 0
	for stages := []vm.Object{first}; len(stages) > 0; stages = stages[1:] {
		var waiters, later []vm.Object
		timed := false
		for c := stages[0].Ref("stack"); !c.IsNull() && steps < mostSteps; c, steps = c.Ref("next"), steps+1 {
			switch {
			case c.Is(signaller):
				waiters = append(waiters, c)
			case c.Ref("fn").Is(completable + "$Canceller"): // orTimeout and completeOnTimeout leave this
				timed = true
			case c.Is(completable+"$UniCompletion") && !strings.HasPrefix(c.Class.Name, completable+"$Or"):
				later = append(later, c.Ref("dep"))
			case c.Is(completable + "$CoCompletion"):
				if base := c.Ref("base"); !base.IsNull() && strings.HasPrefix(base.Class.Name, completable+"$Bi") {
					later = append(later, base.Ref("dep"))
				}
			}
		}
		if !timed && steps < mostSteps && stages[0].Ref("result").IsNull() {
			found, stages = append(found, waiters...), append(stages, later...)
		}
	}
	return found
}

package judge

import "lockspy/model"

// explain says what went wrong, and the usual cure.
func (w *waitGraph) explain(h *hang) (cause, cure string) {
	if h.kind == model.Deadlock {
		return w.explainCycle(h)
	}
	return w.explainStuck(h)
}

const handlerCure = "Call only async-signal-safe functions in a handler: set a flag or write to a pipe, and do the work outside."

func (w *waitGraph) explainCycle(h *hang) (cause, cure string) {
	first, alone := w.actors[h.causes[0]], len(h.causes) == 1
	involves := func(kinds ...model.Kind) bool { return w.some(h.causes, waitsFor(kinds...)) }
	only := func(kinds ...model.Kind) bool { return w.count(h.causes, waitsFor(kinds...)) == len(h.causes) }
	// Where two locks are crossed, a wait for a child only passes the blame on, as in a script.
	locksCrossed := w.count(h.causes, actor.waitsForLock) > 1
	noun := "thread"
	if !w.some(h.causes, func(a actor) bool { return a.Task == "" }) {
		noun = "task"
	}
	hasFault := func(fault model.Fault) bool {
		return w.some(h.causes, func(a actor) bool { return a.resource.Fault == fault })
	}
	switch {
	case hasFault(model.CarriersPinned):
		return "Every carrier thread is pinned by a virtual thread that waits, so the virtual thread that they wait for cannot run.", "Do not block inside synchronized or native code on a virtual thread: use a ReentrantLock, or JDK 24 or later."
	case hasFault(model.PoolExhausted):
		return "A task is queued in a pool whose workers all wait, in the end for that task.", "Do not wait in a pool for a task of the same pool: chain the tasks, or give the inner ones a pool of their own."
	case hasFault(model.ClassInitialisation):
		return "A class's static initialiser waits for a thread that needs the class to be initialised.", "Keep static initialisers from using classes that use theirs, and from waiting for locks or threads; or load the classes from one thread first."
	case hasFault(model.HeldAcrossAwait):
		return "A task holds a thread's lock across an await, and the loop's thread cannot resume it because it is blocked.", "Use asyncio.Lock in coroutines, or release the lock before awaiting."
	case hasFault(model.BlocksOwnLoop):
		return "The event loop's thread is blocked on work that only that loop can do.", "Await the coroutine there; wait for run_coroutine_threadsafe only in other threads, and under no lock that the loop needs."
	case hasFault(model.UnderImportLock):
		return "A module's top-level code waits for a thread that needs to import that module.", "Do not wait for threads or take locks while a module is imported: do it in a function that is called later."
	case hasFault(model.PermitsExhausted):
		return "All of a semaphore's permits are held by those who wait, in the end, for another.", "Release the permit before starting work that needs one too."
	case involves(model.Future):
		return "A task's result is awaited by someone whom that task waits for.", "Release locks before waiting for a result, and do not let tasks wait for one another."
	case alone && first.InHandler:
		return "A signal handler wants a lock that the code it interrupted holds.", handlerCure
	case only(model.Socket) && w.some(h.causes, w.awaitsQueuedRequest):
		return "Each server waits for an answer from the next, and has no thread left to take the request that it is sent itself.", "Serve requests while a call is under way, or give the call a timeout."
	case alone && involves(model.Once):
		return "A one-time initialisation calls something that needs the same initialisation.", "Keep the initialiser from calling back into what it sets up."
	case alone && involves(model.FileLock):
		return "The process waits for a file lock that it holds through another descriptor.", "Lock each file through one descriptor."
	case alone && involves(model.Channel):
		return "The only receiver of a channel sends to it too, and it is full.", "Send from another goroutine, or keep the extra work in a list."
	case alone && involves(model.WaitGroup):
		return "A goroutine waits for a WaitGroup that counts the goroutine itself.", "Call Done before Wait, or wait from outside the group."
	case only(model.Channel) && !w.some(h.causes, func(a actor) bool { return a.Wait.Mode == model.Writing }):
		return "Each waits to receive what another would send only afterwards.", "Let one of them send first, or put the first value in a buffer."
	case only(model.Channel):
		return "Each sends to a channel that the other would receive from only afterwards.", "Send in a select that receives too, or from a goroutine of its own."
	case only(model.Channel, model.WaitGroup) && !w.some(h.causes, actor.isBlockedSend):
		return "A goroutine waits for a WaitGroup before it closes the channel that the workers range over.", "Close the channel first, then Wait."
	case only(model.Channel, model.WaitGroup):
		return "A goroutine waits for a WaitGroup before it receives, and the workers cannot finish until it does.", "Receive while they work: wait, and close the channel, in a goroutine of its own."
	case involves(model.Channel):
		return "A goroutine holds a lock while it waits on a channel, and the other side needs that lock first.", "Release the lock before the send or the receive."
	case involves(model.WaitGroup):
		return "A goroutine holds a lock while it waits for a WaitGroup, and one of the group needs that lock in order to finish.", "Release the lock before Wait."
	case involves(model.Condvar) && w.some(h.causes, actor.waitsForLock):
		return "The waiter on a condition variable holds another lock, which those who would signal it need first.", "Release the outer lock before waiting."
	case only(model.Condvar):
		return "Each waits on a queue or a condition that only those in the cycle would serve, and only afterwards.", "Do not block on a bounded queue that you also have to drain: leave it unbounded, or add to it without waiting."
	case alone:
		return "The " + noun + " wants a lock that it already holds.", "Release it first, or call a version of the function that expects it to be held."
	case only(model.Pipe, model.Socket) && w.count(h.causes, actor.isBlockedWrite) == len(h.causes):
		return "Each side writes into a full buffer, and neither reads.", "Read while writing: use poll, or a thread for each direction."
	case only(model.Pipe, model.Socket) && w.some(h.causes, actor.isBlockedWrite):
		return "One side writes into a full buffer while the other waits to read from somewhere else.", "Read all that the other side writes to, such as both stdout and stderr, in one poll or with a thread for each."
	case only(model.Pipe, model.Socket):
		return "Each side waits for the other to write first.", "Flush what was written, and check whose turn it is in the protocol."
	case involves(model.Child) && involves(model.Pipe, model.Socket):
		return "A parent waits for its child to exit, and the child waits for the parent to read, write or close a pipe.", "Close the child's input and read its output to the end before waiting for it."
	case involves(model.Child) && !locksCrossed:
		return "A parent waits for its child while it holds a lock that the child needs.", "Release the lock before waiting for the child."
	case only(model.Join):
		return "The " + noun + "s join one another.", "Let one owner join them all."
	case involves(model.Join):
		return "A " + noun + " joins another while it holds a lock that the other needs in order to finish.", "Release the lock before joining."
	case involves(model.GIL):
		return "A thread keeps the GIL while it waits for a lock whose holder needs the GIL.", "Release the GIL (Py_BEGIN_ALLOW_THREADS) before taking the lock."
	case involves(model.Once):
		return "A one-time initialisation waits for a " + noun + " that is waiting for it to finish.", "Initialise before starting threads, or keep the initialiser free of such dependencies."
	case w.some(h.causes, actor.isHeldBack):
		return "A waiting writer holds new readers back, and one of those keeps the present readers from finishing.", "Do not wait for anything, or read-lock again, under a read lock that prefers writers."
	}
	cure = "Take them in one order everywhere, or release one before taking the next."
	if hasFault(model.UnderLoadersLock) {
		cure = "The loader keeps its lock while constructors and dl_iterate_phdr callbacks run: take no lock there whose holder might call the loader (dlopen, dlsym, first use of a thread_local)."
	}
	return "Each " + noun + " holds a lock that another needs: they take them in different orders.", cure
}

func (w *waitGraph) explainStuck(h *hang) (cause, cure string) {
	first := w.actors[h.causes[0]]
	if cause, cure = explainFault(first.resource.Fault); cause != "" {
		return cause, cure
	}
	switch kind := first.resource.Kind; {
	case first.resource.hasHolder(isGone):
		return "The thread that held the lock ended without releasing it.", "Release it on every path out, with a scope guard or a cleanup handler, or make the mutex robust."
	case kind.IsLock() && first.InHandler:
		return "A signal handler wants a lock that no thread is left to release; most likely the code it interrupted holds it.", handlerCure
	case kind.IsLock() && first.process.Forked && first.process.actors == 1 && first.resource.Key.PID != 0:
		return "The lock was probably held by another thread when this process was forked, and that thread was not copied.", "After fork in a threaded program, call only async-signal-safe functions until exec."
	case w.some(h.causes, actor.isHeldBack):
		return "A waiting writer holds new readers back, and a reader that waits has most likely read-locked it already.", "Never read-lock a lock that prefers writers twice in one thread."
	case kind == model.RWLock:
		return "The lock does not record who holds it, and no thread is left that could release it; a waiter may be one of its readers.", "Release a read lock before asking for the same lock again."
	case kind.IsLock():
		return "The lock does not record who holds it, and no thread is left that could release it; one of the waiters may hold it.", "Look in these stacks for a lock taken twice, or for two taken in different orders."
	case w.some(h.blocked, actor.waitsForLock):
		return "A thread waits for a wake-up while it holds a lock that the threads who could wake it need.", "Release the outer lock before waiting."
	case kind == model.Channel:
		return "Every goroutine waits, and none is left that could send, receive or close.", "Close the channel or answer on it on every path out, and do not leave a sender without its receiver."
	case kind == model.WaitGroup:
		return "The WaitGroup counts more goroutines than are left to call Done.", "Defer Done at the start of each, and pass the WaitGroup by pointer."
	case kind == model.Barrier:
		return "The barrier waits for more threads than are left to arrive.", "Make its count the number of threads that reach it, on every path."
	case kind == model.Semaphore:
		return "No thread is left that could post the semaphore: a post was missed, or semaphores are used as locks in different orders.", "Post on every path out, and take them in one order."
	case kind == model.Condvar:
		return "No thread is left that could signal the condition variable: the wake-up came too early, or never.", "Wait in a loop on a condition that the mutex guards, and signal whenever it changes."
	default:
		return "Every thread waits, and none is left that could wake the others.", "Find the thread that should have given the wake-up, and why it ended or waits."
	}
}

func explainFault(fault model.Fault) (cause, cure string) {
	switch fault {
	case model.HeldAcrossFork:
		return "The lock was held when this process was forked, and the thread that held it exists only in the parent.", "Take the lock around fork with pthread_atfork, or call exec before using it."
	case model.HolderDied:
		return "A process ended while it held a lock in shared memory.", "Make the mutex robust (pthread_mutexattr_setrobust) and handle EOWNERDEAD."
	case model.Overwritten:
		return "The mutex names no holder, so it was freed, overwritten or initialised again while a thread waited for it.", "Keep a mutex alive and untouched for as long as any thread can reach it."
	case model.DestroyedInUse:
		return "A condition variable is being destroyed while threads still wait on it, which often happens in exit or after fork.", "Wake and join the waiters before their condition variable is destroyed."
	case model.BrokenPromise:
		return "A future is awaited, and no thread is left that could fulfil its promise.", "Set a value or an exception on every path, or destroy the promise."
	case model.WorkerDied:
		return "A pool's worker ended in the middle of a job, as when it crashes or is killed for memory, and the pool never gives that job up.", "Use ProcessPoolExecutor, which reports a lost worker, or wait with a timeout."
	case model.RefusedByKernel:
		return "The kernel refused a priority-inherit mutex because its holder is gone or waits for this thread, and libc parked the thread.", ""
	case model.OwnEndOpen:
		return "The process itself has the other end open, and no thread is left that could use or close it.", "Close the unused end after fork, and open descriptors with O_CLOEXEC."
	default:
		return "", ""
	}
}

// explainStall says what the actor at the end of a chain is doing with the lock.
func explainStall(x *model.Index, root *model.Actor) (cause, cure string) {
	const releaseFirst = "Release the lock before the wait, or give the wait a timeout."
	var kind model.Kind
	if root.Wait != nil {
		kind = x.Resource(root.Wait.Resource).Kind
	}
	switch {
	case kind.IsLock():
		return "The lock has not changed hands, and no holder that could release it is in sight.", "Look for a path that returns without unlocking it."
	case root.State == model.Running:
		return "The holder keeps the lock while it computes: a long job, or a loop that never ends.", "Check the loop's exit, and do long work outside the lock."
	case root.State == model.Uninterruptible:
		return "The holder is stuck in the kernel, most likely on a disk or a network file system.", "Check that storage, and do no I/O under the lock."
	case kind.IsStream():
		return "The holder keeps the lock while it waits for another process, which has not answered.", releaseFirst
	case kind == model.Child:
		return "The holder keeps the lock while it waits for a child to exit.", releaseFirst
	case kind != "":
		return "The holder keeps the lock while it waits for a wake-up, or it forgot to unlock and has gone idle.", "Release the lock on every path, and before the wait."
	case root.Sleeps():
		return "The holder keeps the lock while it sleeps or retries, or it forgot to unlock.", "Release the lock between tries and on every path, and bound the tries."
	case root.IsIdle():
		return "The holder has gone back to waiting for events, so it most likely forgot to unlock, or waits for a reply.", "Release the lock on every path, with a scope guard."
	default:
		return "The holder keeps the lock during a system call that does not return.", releaseFirst
	}
}

package diagnose

import (
	"cmp"
	"slices"

	"lockspy/mutexstate"
	"lockspy/report"
	"lockspy/unwind"
)

// finding states a hang, with what went wrong and the usual cure.
func (h *hang) finding() report.Finding {
	f := report.Finding{Kind: h.kind, Certainty: report.Proven, Threads: tids(h.causes), Blocked: tids(h.blocked), Doubt: cmp.Or(h.gap(), h.doubt)}
	if f.Doubt != "" {
		f.Certainty = report.Likely
	}
	if h.kind == report.Deadlock {
		f.Cause, f.Cure = h.explainCycle()
	} else {
		f.Cause, f.Cure = h.explainStuck()
	}
	return f
}

func tids(members []member) []int {
	tids := make([]int, len(members))
	for i, m := range members {
		tids[i] = m.thread.TID
	}
	return tids
}

func (h *hang) gap() (doubt string) {
	for _, m := range h.support {
		switch {
		case m.wait.Guessed:
			return "One thread's lock is not recorded anywhere, and was inferred from a pointer that the thread still has."
		case m.waitIsInferred() && m.wait.Ownerless:
			return "The holders marked as inferred are not recorded in their locks, and were told from registers, stacks and code."
		case m.waitIsInferred():
			return "A lock names a thread from before a fork, which is taken to be the thread that forked."
		}
		doubt = cmp.Or(doubt, m.wait.Doubt)
	}
	return doubt
}

func (h *hang) involves(kinds ...report.Kind) bool {
	return slices.ContainsFunc(h.causes, func(m member) bool { return slices.Contains(kinds, m.wait.Kind) })
}

func (m member) inHandler() bool {
	return slices.ContainsFunc(m.Stack(m.thread).Frames, func(f unwind.Frame) bool { return f.Signal })
}

const handlerCure = "Call only async-signal-safe functions in a handler: set a flag or write to a pipe, and do the work outside."

func (h *hang) explainCycle() (cause, cure string) {
	alone := len(h.causes) == 1
	onlyStreams := !slices.ContainsFunc(h.causes, func(m member) bool { return m.wait.Kind != report.Pipe && m.wait.Kind != report.Socket })
	onlyJoins := !slices.ContainsFunc(h.causes, func(m member) bool { return m.wait.Kind != report.Join })
	switch {
	case alone && h.causes[0].inHandler():
		return "A signal handler wants a lock that the code it interrupted holds.", handlerCure
	case alone && h.involves(report.Once):
		return "A one-time initialisation calls something that needs the same initialisation.", "Keep the initialiser from calling back into what it sets up."
	case alone && h.involves(report.FileLock):
		return "The process waits for a file lock that it holds through another descriptor.", "Lock each file through one descriptor."
	case alone:
		return "The thread wants a lock that it already holds.", "Release it first, or call a version of the function that expects it to be held."
	case onlyStreams && h.causes[0].wait.Mode == "write":
		return "Each side writes into a full buffer, and neither reads.", "Read while writing: use poll, or a thread for each direction."
	case onlyStreams:
		return "Each side waits for the other to write first.", "Flush what was written, and check whose turn it is in the protocol."
	case h.involves(report.Child) && h.involves(report.Pipe, report.Socket):
		return "A parent waits for its child to exit, and the child waits for the parent to read, write or close a pipe.", "Close the child's input and read its output to the end before waiting for it."
	case h.involves(report.Child):
		return "A parent waits for its child while it holds a lock that the child needs.", "Release the lock before waiting for the child."
	case onlyJoins:
		return "The threads join one another.", "Let one owner join them all."
	case h.involves(report.Join):
		return "A thread joins another while it holds a lock that the other needs in order to finish.", "Release the lock before joining."
	case h.involves(report.GIL):
		return "A thread keeps the GIL while it waits for a lock whose holder needs the GIL.", "Release the GIL (Py_BEGIN_ALLOW_THREADS) before taking the lock."
	case h.involves(report.Once):
		return "A one-time initialisation waits for a thread that is waiting for it to finish.", "Initialise before starting threads, or keep the initialiser free of such dependencies."
	case slices.ContainsFunc(h.causes, func(m member) bool { return m.wait.HeldBack }):
		return "A waiting writer holds new readers back, and one of those keeps the present readers from finishing.", "Do not wait for anything, or read-lock again, under a read lock that prefers writers."
	}
	cure = "Take them in one order everywhere, or release one before taking the next."
	for _, m := range h.causes {
		if m.wait.Cause == "" {
			cure = cmp.Or(m.wait.Cure, cure)
		}
	}
	return "Each thread holds a lock that another needs: they take them in different orders.", cure
}

func (h *hang) explainStuck() (cause, cure string) {
	first := h.causes[0]
	holderGone := slices.ContainsFunc(first.wait.Needs, func(n mutexstate.Need) bool { return slices.ContainsFunc(n.Holders, isGone) })
	switch kind := first.wait.Kind; {
	case first.wait.Cause != "":
		return first.wait.Cause, first.wait.Cure
	case holderGone:
		return "The thread that held the lock ended without releasing it.", "Release it on every path out, with a scope guard or a cleanup handler, or make the mutex robust."
	case kind.IsLock() && first.inHandler():
		return "A signal handler wants a lock that no thread is left to release; most likely the code it interrupted holds it.", handlerCure
	case kind.IsLock() && first.Forked && len(first.Threads) == 1:
		return "The lock was probably held by another thread when this process was forked, and that thread was not copied.", "After fork in a threaded program, call only async-signal-safe functions until exec."
	case slices.ContainsFunc(h.causes, func(m member) bool { return m.wait.HeldBack }):
		return "A waiting writer holds new readers back, and a reader that waits has most likely read-locked it already.", "Never read-lock a lock that prefers writers twice in one thread."
	case kind == report.RWLock:
		return "The lock does not record who holds it, and no thread is left that could release it; a waiter may be one of its readers.", "Release a read lock before asking for the same lock again."
	case kind.IsLock():
		return "The lock does not record who holds it, and no thread is left that could release it; one of the waiters may hold it.", "Look in these stacks for a lock taken twice, or for two taken in different orders."
	case slices.ContainsFunc(h.blocked, func(m member) bool { return m.wait.Kind.IsLock() }):
		return "A thread waits for a wake-up while it holds a lock that the threads who could wake it need.", "Release the outer lock before waiting."
	case kind == report.Barrier:
		return "The barrier waits for more threads than are left to arrive.", "Make its count the number of threads that reach it, on every path."
	case kind == report.Semaphore:
		return "No thread is left that could post the semaphore: a post was missed, or semaphores are used as locks in different orders.", "Post on every path out, and take them in one order."
	case kind == report.Condvar:
		return "No thread is left that could signal the condition variable: the wake-up came too early, or never.", "Wait in a loop on a condition that the mutex guards, and signal whenever it changes."
	default:
		return "Every thread waits, and none is left that could wake the others.", "Find the thread that should have given the wake-up, and why it ended or waits."
	}
}

package static

import (
	"lockspy/model"
)

// wording is how a report speaks of one kind of fault. owes is said of a party that holds nothing.
type wording struct{ cause, cure, owes string }

func wordingOf(flaw model.Flaw) wording {
	switch flaw {
	case model.DoubleLock:
		return wording{cause: "A path in the code asks for a lock that it holds already, and the lock is not recursive. If the program can take that path, it hangs there.", cure: "Release the lock first, or call a variant that expects it to be held."}
	case model.LeakedLock:
		return wording{cause: "A path returns with a lock that the function's other paths release. If the program can take that path, the next thread to ask for the lock waits for ever.", cure: "Release the lock on every path, best with one exit or a guard."}
	case model.JoinUnderLock:
		return wording{"A thread is joined under a lock that it may still need.", "Release the lock before the join.", "before it can end"}
	case model.WaitUnderLock:
		return wording{"A thread waits without a time limit under a lock that every signaller found needs first.", "Release the lock before the wait.", "before it signals"}
	case model.NeverSignalled:
		return wording{"No call was found that signals what this path waits on, and the wait has no time limit.", "Signal it where the awaited state comes about, or wait on the one that is signalled.", "and nothing signals it"}
	default:
		return wording{cause: "These paths take the same locks in different orders. If threads can be on them at once, with the same objects, they deadlock.", cure: "Take the locks in one order everywhere, or take the later one with trylock and back off."}
	}
}

package analysis

import (
	"lockspy/model"
	"lockspy/run/predict"
	"lockspy/run/trace"
)

// wording is how a report speaks of one kind of request.
type wording struct {
	kind        model.Kind
	action      string
	owes        string
	cause, cure string
}

var wordings = [...]wording{
	trace.Request: {
		action: "waits for", owes: "and so holds back new readers",
		cause: "A reader that holds a lock waits behind a writer, because the rwlock prefers writers, and the writer waits for a reader.",
		cure:  "Do not take a read lock twice, and take the locks in one order even for reading.",
	},
	trace.Joined: {
		model.Join, "joins", "before it can end",
		"A thread is joined under a lock that it may still need.", "Release the lock before the join.",
	},
	trace.Consumed: {
		model.Semaphore, "waits on", "before it posts the semaphore",
		"A thread waits on a semaphore under a lock that the poster may still need.", "Release the lock before the wait.",
	},
	trace.Passed: {
		model.Barrier, "waits at", "before it reaches the barrier",
		"A thread waits at a barrier under a lock that another may need on its way there.", "Release the lock before the barrier.",
	},
}

func wordingOf(party *predict.Party) wording {
	if party.Wait != nil {
		return wordings[party.Wait.Kind]
	}
	return wordings[trace.Request]
}

// owed is said of the thread that a party waits for, if not for a lock.
func owed(party *predict.Party) string {
	if party.Wait != nil && party.Wait.For != party.Wait.By {
		return "before it starts the thread that ends the wait"
	}
	return wordingOf(party).owes
}

func explain(d *predict.Deadlock) (cause, cure string) {
	for i, party := range d.Parties {
		if party.Wait != nil && party.Held != nil || d.Behind(i) {
			return wordingOf(party).cause, wordingOf(party).cure
		}
	}
	return "The threads take the same locks in different orders. This run was lucky: they did not do so at the same time.",
		"Take the locks in one order everywhere, or take the later one with trylock and back off."
}

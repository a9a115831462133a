package library

import (
	"slices"
	"strings"
	"unicode"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/mutexstate/infer"
	"lockspy/objfile"
	"lockspy/snapshot"
)

// UnknownLocks returns a note for each function whose name says that it takes a lock, and
// under which a thread is blocked although no decoder has seen a lock in its wait.
func UnknownLocks(t *mutexstate.Target, waits map[int]*mutexstate.Wait) (notes []model.Note) {
	const mostNotes = 3
	type site [deepestWait]uint64
	seen := map[site]bool{}
	for _, thread := range t.Threads {
		wait := waits[thread.TID]
		if wait != nil && !mayHideLock(wait.Kind) || wait == nil && !pauses(t, thread) {
			continue
		}
		var at site
		for i, frame := range innermost(t, thread) {
			at[i] = frame.PC
		}
		if seen[at] {
			continue
		}
		seen[at] = true
		note := model.Note{Kind: model.UnseenLock, Subject: lockingFunction(t, thread)}
		if note.Subject != "" && len(notes) < mostNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func mayHideLock(kind model.Kind) bool {
	return kind == model.Futex || kind == model.Condvar || kind == model.Semaphore
}

// lockingFunction returns the outermost such function among a thread's innermost, or "".
func lockingFunction(t *mutexstate.Target, thread *snapshot.Thread) (found string) {
	for i, frame := range innermost(t, thread) {
		raw := t.Space.Function(frame.Address())
		if !mutexstate.Contains(raw, "lock", "Lock", "cquire") {
			continue
		}
		if disasm.LookupUse(raw).Library != nil {
			if r := infer.RequestOf(t, thread, i); r.Library != nil && !r.Waits && !r.Beneath {
				return "" // it waits for a condition
			}
		}
		if name := objfile.ShortName(raw); takesLock(name) {
			found = name
		}
	}
	return found
}

// takesLock reports whether a function's name says that it takes a lock: lockInternal, mcs_lock, Latch::acquire.
func takesLock(name string) bool {
	scope, function := "", name
	if i := strings.LastIndex(name, "::"); i >= 0 {
		scope, function = name[:i], name[i+2:]
	}
	own := words(function)
	has := func(words []string, any ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(any, word) })
	}
	switch {
	case has(own, "with", "under", "when", "cond", "condition", "await", "free", "thread", "task", "worker", "loop", "main", "run"):
		return false
	case has(own, "acquire"):
		return has(append(words(scope), own...), "lock", "rwlock", "spinlock", "lwlock", "mutex", "latch")
	}
	// What follows the verb says how, while a lock_manager or a lock_timeout_check is about locks.
	for len(own) > 0 && has(own[len(own)-1:], "slow", "slowpath", "path", "internal", "impl", "contended", "shared", "exclusive", "read", "write", "for", "wait") {
		own = own[:len(own)-1]
	}
	return len(own) > 0 && has(own[len(own)-1:], "lock", "rdlock", "wrlock", "spinlock")
}

// words splits a name at its punctuation and where its case rises, and lowers the case.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	return strings.Fields(spaced.String())
}

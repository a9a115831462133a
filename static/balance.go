package static

import (
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/snapshot"
	"lockspy/static/image"
)

// leaks returns the paths that return with a lock that their function's other paths release, unless someone else does.
func (c *checker) leaks() (faults []fault) {
	handedOver := c.releasedForOthers()
	for _, t := range c.traces {
		if t.HandsOver.Load() || t.Partial || t.IsBalanced() || c.image.Name(t.Entry) == "main" || c.forks(c.image.FunctionAt(t.Entry), 2) {
			continue
		}
		told := map[*object]bool{}
		for _, exit := range t.Exits {
			for i := range exit.Holds {
				h := &exit.Holds[i]
				if !h.Kept || h.Inner != nil && h.Inner.Kept {
					continue
				}
				if lock := c.names.ofHold(t, h); lock != nil && !told[lock] && !slices.ContainsFunc(handedOver, lock.mayBe) {
					told[lock] = true
					faults = append(faults, fault{model.LeakedLock, []party{{lock, lock, pathOf(h), []uint64{h.LastBranch}, t.Entry}}})
				}
			}
		}
	}
	return faults
}

// forks reports whether a function calls fork within some calls. A child may keep a lock, for it has no other thread.
func (c *checker) forks(f *image.Function, calls int) bool {
	return calls > 0 && slices.ContainsFunc(f.Callees, func(callee *image.Function) bool {
		return strings.TrimLeft(c.image.Name(callee.Entry), "_") == "fork" || c.forks(callee, calls-1)
	})
}

// releasedForOthers returns the locks that some function releases though none of its known callers has taken them.
func (c *checker) releasedForOthers() (locks []*object) {
	// A program keeps unused copies of a pair of wrappers that have been inlined.
	wrapped := map[*object]bool{}
	for _, t := range c.traces {
		if len(t.Exits) == 1 && len(t.Exits[0].Holds) == 1 && len(c.image.FunctionAt(t.Entry).Callers) == 0 && !c.image.Main().IsShared() {
			if h := &t.Exits[0].Holds[0]; !h.IsDropped() && !h.Kept {
				wrapped[c.names.ofHold(t, h)] = true
			}
		}
	}
	for _, t := range c.traces {
		f := c.image.FunctionAt(t.Entry)
		isOutermost := len(f.Callers) == 0 || c.isEntryPoint(f)
		for i := range t.Dropped {
			h := &t.Dropped[i]
			if lock := c.names.ofHold(t, h); lock != nil && !slices.Contains(locks, lock) && (isOutermost && !wrapped[lock] || t.IsPrivate(h.Lock) || h.Doubtful) {
				locks = append(locks, lock)
			}
		}
	}
	return locks
}

// doubleLocks returns the paths that ask for a plain lock that they hold. One that follows from a leak is left to that.
func (c *checker) doubleLocks(leaks []fault) (faults []fault) {
	type holder struct {
		*image.Function
		lock *object
	}
	told := map[holder]bool{}
	for _, leak := range leaks {
		told[holder{c.image.FunctionAt(leak.parties[0].decidedAt), leak.parties[0].holds}] = true
	}
	for _, o := range c.relocks {
		// In a loop, the same call may be given another object under the same name.
		_, isGlobal := o.value.Constant()
		isUnsure := (o.isOptional || len(o.doubts) > 0) && !o.inTaker || o.chances > 1 && o.hinges > 0 || o.holds.IsConditional() && o.holds.Callee.Entry == o.taker().site.Callee || !isGlobal && o.holds.PC == o.site.PC
		key := holder{c.image.FunctionAt(o.holds.by.trace().Entry), o.holds.object}
		if told[key] || isUnsure || o.call.Reads && o.holds.Reads || !c.isPlain(o.object) {
			continue
		}
		if contexts := c.contexts(o.use); len(contexts) > 0 {
			told[key], faults = true, append(faults, fault{model.DoubleLock, []party{o.party(contexts[0])}})
		}
	}
	return faults
}

func last[T any](list []T) T { return list[len(list)-1] }

// isPlain reports whether a lock is surely not recursive, and does not check for errors.
func (c *checker) isPlain(lock *object) bool {
	if lock.sort != disasm.Mutex || lock.kind == "mutex" || lock.kind == "timed_mutex" || lock.kind == "GMutex" {
		return true
	}
	var isOrdinary, othersAreSpecial bool
	for _, u := range c.initialisations {
		switch isSpecial := u.other != (disasm.Value{}); {
		case u.call.Sort != disasm.Mutex:
		case u.object == nil || !u.object.mayBe(lock):
			othersAreSpecial = othersAreSpecial || isSpecial && (u.object == nil || u.object.behindPointer)
		case isSpecial:
			return false
		default:
			isOrdinary = true
		}
	}
	if isOrdinary || strings.HasPrefix(lock.kind, "recursive") || lock.address == 0 || othersAreSpecial {
		return isOrdinary
	}
	// It is as the file has it, unless it lies in an object whose constructor may make it a std::recursive_mutex.
	const kindAt, largestMutex = 16, 48 // in glibc's pthread_mutex_t; musl has its own at the start
	module := c.image.ModuleAt(lock.address)
	first, _ := snapshot.Uint32(c.image, lock.address)
	kind, _ := snapshot.Uint32(c.image, lock.address+kindAt)
	symbol := module.SymbolAt(lock.address - module.Bias)
	isBare := lock.kind != "" || symbol.Name != "" && symbol.Size <= largestMutex && !strings.HasPrefix(symbol.Name, "_ZZ") || !module.Imports("_ZSt20__throw_system_errori")
	return first == 0 && kind == 0 && isBare && (module == c.image.Main() || !module.Imports("pthread_mutexattr_settype"))
}

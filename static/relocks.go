package static

import (
	"strings"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/snapshot"
	"lockspy/static/image"
)

// doubleLocks returns the paths that ask for a plain lock that they hold. One that follows from a leak is left to that.
func (c *checker) doubleLocks(leaks []fault) (faults []fault) {
	type holder struct {
		*image.Function
		lock *object
	}
	reported := map[holder]bool{}
	for _, leak := range leaks {
		reported[holder{c.image.FunctionAt(leak.parties[0].decidedAt), leak.parties[0].holds}] = true
	}
	for _, o := range c.relocks {
		key := holder{c.image.FunctionAt(o.holds.by.trace().Entry), o.holds.object}
		if reported[key] || o.mayBeAvoided() || o.call.Reads && o.holds.Reads || !c.isPlain(o.object) {
			continue
		}
		if contexts := c.contexts(o.use); len(contexts) > 0 {
			reported[key], faults = true, append(faults, fault{model.DoubleLock, []party{o.party(contexts[0])}})
		}
	}
	return faults
}

// mayBeAvoided reports whether code that is not understood may keep a path from asking for the lock that it holds.
func (o *order) mayBeAvoided() bool {
	_, isGlobal := o.value.Constant()
	asksIfHeld := (o.isOptional || len(o.doubts) > 0) && !o.inTaker
	hingesOnState := o.optionalCalls > 1 && o.stateDependent > 0
	countsItself := o.holds.IsConditional() && o.holds.Callee.Entry == o.taker().site.Callee // one wrapper takes it only the first time
	isNextObject := !isGlobal && o.holds.PC == o.site.PC                                     // in a loop, one call may be given another object under the same name
	return asksIfHeld || hingesOnState || countsItself || isNextObject
}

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

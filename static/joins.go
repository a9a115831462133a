package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/static/image"
)

// entryOf returns the function that does the work of the thread with an ID, or 0.
func (c *checker) entryOf(id disasm.Value) uint64 {
	entry, given, _ := id.Runs()
	if c.isTrampoline(entry) {
		return given
	}
	return entry
}

// isTrampoline reports whether a thread's function is there only to call another.
func (c *checker) isTrampoline(entry uint64) bool {
	const largest = 256 // bytes
	f := c.image.FunctionAt(entry)
	return f != nil && !f.UsesThreads && f.End-f.Entry <= largest && c.callsIndirectly(f)
}

func (c *checker) callsIndirectly(f *image.Function) bool {
	return f != nil && disasm.New(c.image.Arch, c.image).CallsIndirectly(f.Entry, f.End)
}

// joined returns the functions of the threads that a join may be for.
func (c *checker) joined(join *use) []uint64 {
	if _, _, isKnown := join.other.Runs(); isKnown {
		return list.Filter([]uint64{c.entryOf(join.other)}, c.image.IsEntry)
	}
	starts := list.Filter(c.starts, func(start *use) bool {
		return join.object != nil && start.object != nil && start.object.mayBe(join.object)
	})
	if len(starts) == 0 && !c.image.Main().IsShared() {
		starts = c.starts
	}
	// Where several kinds of thread are kept alike, it is not known which this is.
	if entries := list.Distinct(list.Map(starts, func(start *use) uint64 { return c.entryOf(start.other) })); len(entries) == 1 {
		return list.Filter(entries, c.image.IsEntry)
	}
	return nil
}

// joinsUnderLocks returns the joins under a lock that the joined thread asks for.
func (c *checker) joinsUnderLocks() (faults []fault) {
	for _, join := range c.joins {
		for _, entry := range c.joined(join) {
			for _, h := range join.held {
				i := slices.IndexFunc(c.acquisitions[entry], func(u *use) bool { return h.excludes(u.object, u.call.Reads) })
				if i < 0 || c.lendsLock(h) || h.isRecorded && h.by != join && !h.by.trace().IsPassedIn(h.Lock) {
					continue
				}
				if contexts := c.contexts(join); len(contexts) > 0 {
					thread, joiner := &object{address: entry, sort: disasm.Thread}, (&order{use: join, holds: h}).party(contexts[0])
					joiner.wants = thread
					faults = append(faults, fault{model.JoinUnderLock, []party{joiner, {holds: thread, wants: h.object, wantsAt: c.acquisitions[entry][i].path()}}})
				}
			}
		}
	}
	return faults
}

// lendsLock reports whether the function that took a lock waits with it. It may well have waited until the thread is past it.
func (c *checker) lendsLock(h held) bool {
	return slices.ContainsFunc(c.waits, func(wait *use) bool { return wait.trace() == h.by.trace() && wait.other == h.Lock })
}

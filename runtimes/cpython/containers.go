package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

// Code also comes by an object in ways that no path shows: it looks it up, loops over it, or calls
// what has it inside. So any use of something that contains the object is a guess at a way out.

// usesContainer reports whether a path does something unknown with such a container.
func (s *wakerSearch) usesContainer(p heap.Path, value func(heap.Path) heap.Object) bool {
	used := value(p)
	if code := used.Code(); code != nil && !isLibraryInternal(code) {
		return false // its code is searched
	}
	// From 3.12 the methods of built-in types cannot be found.
	if owner, method := p.Split(); method != "" && (used.Addr == 0 || used.Code() != nil || used.Is("method_descriptor", "wrapper_descriptor")) {
		p, used = owner, value(owner)
	}
	// Every method stores in its own object.
	return used.Addr != s.object.Addr && p.String() != "self" && s.contains(used)
}

// holdsContainer reports whether a frame has one in use: in a with statement, a loop, or a comprehension that has yet to start.
func (s *wakerSearch) holdsContainer(f heap.Frame) bool {
	held := append(f.Entered(), list.Filter(f.Operands(), heap.Object.IsIterator)...)
	mayWake := func(c *heap.Code) bool {
		return !s.started.roots[c] && slices.ContainsFunc(s.wakingMethods, c.Mentions)
	}
	if slices.ContainsFunc(f.Code.Nested(), mayWake) {
		held = append(held, f.Captured()...)
	}
	return slices.ContainsFunc(held, s.contains)
}

// contains reports whether the object is a few references from another. What is known to make calls has a search of its own.
func (s *wakerSearch) contains(container heap.Object) bool {
	const steps, mostObjects = 4, 2048 // a large cache must not use up the look's reads
	return s.remembering(call{function: s.object.Addr, self: container.Addr}, func() bool {
		seen, level := map[uint64]bool{0: true}, []heap.Object{container}
		for step := 0; step < steps && !slices.Contains(level, s.object); step++ {
			var next []heap.Object
			for _, o := range level {
				if !seen[o.Addr] && len(seen)+len(next) < mostObjects && !makesCalls(o) {
					seen[o.Addr], next = true, append(append(next, o.Referents()...), wrappedIn(o)...)
				}
			}
			level = next
		}
		return slices.Contains(level, s.object)
	})
}

func makesCalls(o heap.Object) bool {
	return o.IsTask() || o.Is("module", "type", "threading.Thread", "logging.Logger", baseLoop, socketServer, "concurrent.futures._base.Executor")
}

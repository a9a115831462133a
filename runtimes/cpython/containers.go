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
	return used.Addr != s.object.Addr && p.String() != "self" && s.isWithin(used, containerDepth)
}

// holdsContainer reports whether a frame has one in use: in a with statement, a loop, or a comprehension that has yet to start.
func (s *wakerSearch) holdsContainer(f heap.Frame) bool {
	held := append(f.Entered(), list.Filter(f.Operands(), heap.Object.IsIterator)...)
	if slices.ContainsFunc(f.Code.Nested(), func(c *heap.Code) bool {
		return !s.started.roots[c] && slices.ContainsFunc(s.wakingMethods, c.Mentions)
	}) {
		held = append(held, f.Captured()...)
	}
	return slices.ContainsFunc(held, func(o heap.Object) bool { return s.isWithin(o, containerDepth) })
}

const containerDepth = 4

// isWithin reports whether the object is at most some references from another. What is known to make calls has a search of its own.
func (s *wakerSearch) isWithin(o heap.Object, depth int) bool {
	const mostSeen = 1 << 13 // a large cache must not use up the look's reads
	if o.Addr == s.object.Addr || o.Addr == 0 || depth == 0 || len(s.seen) > mostSeen {
		return o.Addr == s.object.Addr
	}
	return s.remembering(call{function: s.object.Addr, self: o.Addr, depth: depth}, func() bool {
		isKnown := o.IsTask() || o.Is("module", "type", "threading.Thread", "logging.Logger", baseLoop, socketServer, "concurrent.futures._base.Executor")
		return !isKnown && slices.ContainsFunc(append(o.Referents(), wrappedIn(o)...), func(inner heap.Object) bool { return s.isWithin(inner, depth-1) })
	})
}

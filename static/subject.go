package static

import (
	"slices"
	"sync"

	"lockspy/disasm"
)

// subject is an object as one function knows it, on its way from a call of the thread library towards the callers.
type subject struct {
	value disasm.Value
	// depth counts the calls, but not those of wrappers, and hops counts all.
	depth, hops int
	// inTaker is set while all the callees are wrappers.
	inTaker bool
}

// outward returns a subject of a callee as a call of that sees it.
func (c *checker) outward(s subject, callee *disasm.Trace, site *disasm.Site) subject {
	if s.inTaker = s.inTaker && callee.MayReturnWith(s.value); !s.inTaker && !c.isThin(callee) {
		s.depth++
	}
	s.value, s.hops = site.Lift(s.value), s.hops+1
	return s
}

// isThin reports whether a function does little but pass a call on, as the layers of a C++ library do.
func (c *checker) isThin(t *disasm.Trace) bool {
	const thin = 64 // bytes
	f := c.image.FunctionAt(t.Entry)
	return f.End-f.Entry <= thin && len(f.Callers) <= 2 && !slices.Contains(f.Callers, f)
}

// isGiven reports whether a caller could tell which object an address is. Without debug
// info it must pass the object's address, or be a wrapper's caller that keeps it in a guard.
func (c *checker) isGiven(t *disasm.Trace, address disasm.Value, s subject) bool {
	_, isLoaded := address.Source()
	return t.IsPassedIn(address) && (!isLoaded || s.depth == 0 && s.inTaker || c.image.ModuleAt(t.Entry).HasDebugInfo())
}

// nameSearch finds out whether any caller names a subject. Most have no name anywhere,
// and to follow the address alone costs a fraction of what it does to lift a whole use.
type nameSearch struct {
	mu      sync.Mutex
	answers map[nameQuestion]bool
}

type nameQuestion struct {
	trace *disasm.Trace
	subject
	sort disasm.Sort
}

// isNamedAbove reports whether a caller of a function, or one of its callers, tells which object a subject is.
func (c *checker) isNamedAbove(t *disasm.Trace, s subject, sort disasm.Sort) bool {
	const mostHops = 16
	if s.depth >= deepestArgument || s.hops >= mostHops || !c.isGiven(t, s.value, s) {
		return false
	}
	question := nameQuestion{t, s, sort}
	c.search.mu.Lock()
	isNamed, known := c.search.answers[question]
	c.search.mu.Unlock()
	if known {
		return isNamed
	}
	for site := range c.callsOf(t, c.image.FunctionAt(t.Entry).Callers) {
		outer := c.outward(s, t, site)
		if isNamed = c.names.at(site, outer.value, sort) != nil || c.isNamedAbove(site.Trace, outer, sort); isNamed {
			break
		}
	}
	c.search.mu.Lock()
	defer c.search.mu.Unlock()
	c.search.answers[question] = isNamed
	return isNamed
}

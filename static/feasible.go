package static

import (
	"slices"

	"lockspy/disasm"
)

// call is a function with what is known of its arguments.
type call struct {
	entry uint64
	given disasm.Arguments
}

// isFeasible reports whether each function on a use's path still makes its call, given the numbers that its caller passes.
// A use's guards tell that only where one condition holds on all the ways, and not of a case with several labels
// or of a flag that a loop changes. To trace the functions anew is slow, so this is asked only of what may be reported.
func (c *checker) isFeasible(u *use) bool { return c.leadsOn(u.site, u.inner) }

func (c *checker) leadsOn(site *disasm.Site, inner *use) bool {
	if inner == nil {
		return true
	}
	key := call{inner.trace().Entry, site.Arguments()}
	if key.given == (disasm.Arguments{}) {
		return c.isFeasible(inner)
	}
	t := c.retraced[key]
	if t == nil {
		t = c.tracer.TraceWith(key.entry, key.given)
		c.retraced[key] = t
	}
	if t.Failed || t.Partial {
		return c.isFeasible(inner)
	}
	return slices.ContainsFunc(t.Sites, func(s *disasm.Site) bool { return s.PC == inner.site.PC && c.leadsOn(s, inner.inner) })
}

// isFirstUse reports whether a use's path is taken only until one of its functions has initialised something.
func (u *use) isFirstUse() bool {
	var zero, set []uint64
	for ; u != nil; u = u.inner {
		set = append(set, u.trace().SetsOnce...)
		for _, fact := range u.site.Facts() {
			zero = append(zero, fact.ZeroGlobals()...)
		}
	}
	return slices.ContainsFunc(zero, func(flag uint64) bool { return slices.Contains(set, flag) })
}

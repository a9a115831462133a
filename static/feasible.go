package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
)

// call is a function with what is known of its arguments.
type call struct {
	entry uint64
	given disasm.Arguments
}

// isFeasible reports whether each function on a use's path still makes its call, given the numbers that its caller passes.
// A use's guards tell that only where one condition holds on all the ways, and not of a case with several labels
// or of a flag that a loop changes. To trace the functions anew is slow, so this is asked only of what may be reported.
func (c *checker) isFeasible(u *use) bool {
	calls := []disasm.Arguments{u.site.Arguments()}
	for u = u.inner; u != nil && len(calls) > 0; u = u.inner {
		var sites []*disasm.Site
		for _, given := range calls {
			sites = append(sites, c.sitesWith(u.site, given)...)
		}
		calls = list.Distinct(list.Map(sites, (*disasm.Site).Arguments))
		if len(calls) > mostVariants {
			calls = []disasm.Arguments{{}}
		}
	}
	return len(calls) > 0
}

// sitesWith returns the sites of a call that are left if its function is given some arguments.
func (c *checker) sitesWith(site *disasm.Site, given disasm.Arguments) []*disasm.Site {
	key := call{site.Trace.Entry, given}
	t := c.retraced[key]
	if t == nil && given != (disasm.Arguments{}) {
		t = c.tracer.TraceWith(key.entry, given)
		c.retraced[key] = t
	}
	if t == nil || t.Failed || t.Partial {
		return []*disasm.Site{site}
	}
	return list.Filter(t.Sites, func(s *disasm.Site) bool { return s.PC == site.PC })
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

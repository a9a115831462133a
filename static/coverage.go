package static

import (
	"path"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/model"
)

// addCoverage says how much was analysed, and what was not.
func (b *builder) addCoverage() {
	main := b.image.Main()
	note := func(n model.Note, needed bool) {
		if n.PID, n.Subject = b.pid, path.Base(main.Path); needed {
			b.Notes = append(b.Notes, n)
		}
	}
	var functions, unread int
	asked := map[uint64]bool{}
	for _, t := range b.traces {
		if b.isOwn(t.Entry) {
			if functions++; t.Failed || t.Partial {
				unread++
			}
			for _, site := range t.Sites {
				if b.asksForItself(site) {
					asked[site.PC] = true
				}
			}
		}
	}
	unknown := len(asked)
	for pc := range b.named {
		if asked[pc] {
			unknown--
		}
	}
	calls := len(asked)
	b.Lint.Calls += calls - unknown
	note(model.Note{Kind: model.NoLockCalls}, functions == 0)
	note(model.Note{Kind: model.GlobalsOnly}, functions > 0 && !main.HasDebugInfo())
	note(model.Note{Kind: model.UnknownLocks, Number: unknown, Total: calls}, unknown > 0)
	note(model.Note{Kind: model.UnreadFunctions, Number: unread, Total: functions}, unread > 0)
	note(model.Note{Kind: model.MissingLibraries, Cause: strings.Join(b.image.Missing, ", ")}, len(b.image.Missing) > 0)
	for _, gap := range main.Gaps() {
		b.Notes = append(b.Notes, gap.Note())
	}
}

// asksForItself reports whether a call asks for a lock, itself or through a wrapper, and is not a wrapper's own.
func (c *checker) asksForItself(site *disasm.Site) bool {
	asks := site.Operation == disasm.Acquires
	if callee := c.image.FunctionAt(site.Callee); callee != nil && c.changesLocks(callee) {
		asks = slices.ContainsFunc(c.tracer.Trace(site.Callee).Exits, func(e *disasm.Exit) bool {
			return slices.ContainsFunc(e.Holds, func(h disasm.Hold) bool { return h.Operation == disasm.Acquires })
		})
	}
	return asks && (c.named[site.PC] || len(c.image.FunctionAt(site.Trace.Entry).Callers) == 0 || !slices.ContainsFunc(site.Trace.Exits, func(e *disasm.Exit) bool {
		return slices.ContainsFunc(e.Holds, func(h disasm.Hold) bool { return h.PC == site.PC })
	}))
}

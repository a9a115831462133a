package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
)

// maxInlined bounds the calls at one address.
const maxInlined = 256

// Call is a place in a function. Function may be mangled.
type Call struct {
	Function, File string
	Line           int
}

// Calls returns the calls at addr, the innermost inlined one first, or nil. The last one
// is named symbol, unless that is "".
func (d *Data) Calls(addr uint64, symbol string) []Call {
	u, first := d.unitFor(addr)
	if u == nil {
		return nil
	}
	lines := u.readLines()
	calls := []Call{{Function: symbol}}
	if function, ok := u.functionAt(addr); ok {
		if symbol == "" {
			calls[0].Function = function.functionName()
		}
		for _, inlined := range function.inlinedAt(addr) {
			caller := &calls[len(calls)-1]
			caller.File = lines.file(inlined.get(dwarf.AttrCallFile).number)
			caller.Line = int(inlined.get(dwarf.AttrCallLine).number)
			calls = append(calls, Call{Function: inlined.functionName()})
		}
	}
	slices.Reverse(calls)
	calls[0].File, calls[0].Line = lines.at(addr, first)
	return calls
}

// inlinedAt returns the calls that were inlined into a function at addr, the outermost first.
func (e entry) inlinedAt(addr uint64) (chain []entry) {
	enter := func(e entry) bool {
		return e.tag == dwarf.TagLexDwarfBlock || len(chain) > 0 && chain[len(chain)-1].offset == e.offset
	}
	deepest := 0
	for inner, depth := range e.below(enter) {
		if depth <= deepest || len(chain) == maxInlined {
			break
		}
		if inner.tag == dwarf.TagInlinedSubroutine && inner.covers(addr) {
			chain, deepest = append(chain, inner), depth
		}
	}
	return chain
}

// functionName returns a function's mangled name, or else its qualified one.
func (e entry) functionName() string {
	if named, ok := e.declaration(dwarf.AttrLinkageName, attrMIPSLinkageName); ok {
		// In C it is an assembler's name, such as glibc's __GI_raise.
		name := cmp.Or(named.unit.text(named.get(dwarf.AttrLinkageName)), named.unit.text(named.get(attrMIPSLinkageName)))
		if strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") {
			return name
		}
	}
	return e.qualifiedName(maxHops)
}

func (e entry) qualifiedName(hops int) string {
	if named, ok := e.declaration(dwarf.AttrName); ok {
		e = named
	}
	name := e.name()
	switch {
	case name != "":
	case e.tag == dwarf.TagNamespace:
		name = "(anonymous namespace)"
	case e.tag == dwarf.TagClassType || e.tag == dwarf.TagStructType:
		name = "{lambda}" // no other unnamed type has functions, in practice
	default:
		return ""
	}
	if scope, ok := e.scope(); ok && hops > 0 {
		if outer := scope.qualifiedName(hops - 1); outer != "" {
			return outer + "::" + name
		}
	}
	return name
}

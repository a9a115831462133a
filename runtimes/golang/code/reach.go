package code

import (
	"reflect"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// To analyse a function takes far longer than to list what it calls, so this file rules most functions out first.

// These bound how deep calls are followed: for wake-ups, and for locks that a function leaves taken or released.
const (
	WakeDepth = 3
	lockDepth = 2
)

// outline is what a function calls.
type outline struct {
	direct  Action
	callees []*image.Func
}

func (r *Reader) outline(f *image.Func) *outline {
	const largest = 256 << 10
	o := r.outlines[f]
	if o != nil {
		return o
	}
	o = new(outline)
	r.outlines[f] = o
	if primitiveNamed(f.Name).Action != 0 || f.IsRuntime() {
		return o
	}
	code, seen := make([]byte, min(f.End-f.Entry, largest)), map[uint64]bool{}
	disasm.Transfers(r.image.Arch, code[:r.image.Read(code, f.Entry)], f.Entry, func(t disasm.Transfer) {
		if t.IsShort || t.Target == f.Entry || seen[t.Target] {
			return
		}
		if callee := r.image.FuncAt(t.Target); callee != nil && callee.Entry == t.Target {
			seen[t.Target], o.direct, o.callees = true, o.direct|primitiveNamed(callee.Name).Action, append(o.callees, callee)
		}
	})
	return o
}

type depthIn struct {
	*image.Func
	family Action
	depth  int
}

// reach returns the actions of one family that may show in a function, through calls to some depth.
func (r *Reader) reach(f *image.Func, family Action, depth int) Action {
	actions, known := r.reaches[depthIn{f, family, depth}]
	if known {
		return actions
	}
	o := r.outline(f)
	actions = o.direct & family
	for _, callee := range o.callees {
		actions |= r.inherited(callee, family, depth)
	}
	r.reaches[depthIn{f, family, depth}] = actions
	return actions
}

// inherited returns the actions of a callee that count as its caller's. For locks those are what it leaves undone.
func (r *Reader) inherited(callee *image.Func, family Action, depth int) Action {
	const largestWrapper = 512
	if depth == 0 || family == locking && depth < lockDepth && callee.End-callee.Entry > largestWrapper {
		return 0
	}
	actions := r.reach(callee, family, depth-1)
	for _, take := range []Action{Lock, RLock} {
		if both := take | take<<1; actions&take != 0 && (actions&both == both || callee.Defers) {
			actions &^= both
		}
	}
	return actions
}

// MayDo reports whether a function may do one of some actions that end a wait, to whatever object.
func (r *Reader) MayDo(f *image.Func, actions Action) bool {
	depth := WakeDepth
	if f.IsWrapper() {
		depth++
	}
	return r.reach(f, actions, depth) != 0
}

// Maker names the function whose result a value is, if it is one. A call through an interface or a func value
// has no name, unless the method lies where a context's Done does.
func (r *Reader) Maker(v disasm.Value) (name string, isResult bool) {
	const doneInTable = 32
	at := v.ComputedAt()
	f := r.image.FuncAt(at)
	if f == nil {
		return "", false
	}
	point := r.Point(f, at)
	if point == nil || point.Call == nil {
		return "", false
	}
	target := point.Call.Target
	if entry, isDirect := target.Constant(); isDirect {
		if callee := r.image.FuncAt(entry); callee != nil {
			return callee.Name, true
		}
	}
	slot, _ := target.LoadedFrom()
	if _, offset := slot.Split(); offset == doneInTable {
		return "context.Context.Done", true
	}
	return "", true
}

// IsLookedUp reports whether a value is the result of a call, or a function has loaded it from an element of a slice or a map, or through one.
func (r *Reader) IsLookedUp(f *image.Func, v disasm.Value) bool {
	if _, isResult := r.Maker(v); isResult {
		return true
	}
	for isLoaded := true; isLoaded; {
		base, _ := v.Split()
		if _, _, isIndexed := base.Array(); isIndexed {
			return true
		}
		if maker, isResult := r.Maker(base); isResult {
			return strings.HasPrefix(maker, "runtime.mapaccess")
		} else if base.ComputedAt() != 0 { // a variable that a callee has filled in
			return slices.ContainsFunc(r.Callees(f), func(callee *image.Func) bool {
				return strings.HasPrefix(strings.ToLower(callee.Name), "runtime.mapiter")
			})
		}
		v, isLoaded = base.LoadedFrom()
	}
	return false
}

// Callees returns the functions that one calls directly.
func (r *Reader) Callees(f *image.Func) []*image.Func { return r.outline(f).callees }

// Makes returns what a function's code names in order to make it: closures, which may become goroutines, and structs.
func (r *Reader) Makes(f *image.Func) (closures []*image.Func, structs []*image.Type) {
	for _, addr := range r.referencesOf(f) {
		entry := addr
		if r.image.IsConstant(addr) { // a closure that has captured nothing
			entry = r.image.Constants.U64(addr)
		}
		if closure := r.image.FuncAt(entry); closure != nil && closure.Entry == entry {
			closures = append(closures, closure)
		} else if t := r.image.TypeAt(addr); t.Kind == reflect.Struct {
			structs = append(structs, t)
		}
	}
	return closures, structs
}

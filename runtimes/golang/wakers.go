package golang

import (
	"slices"

	"lockspy/disasm"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// wakerSearch looks for code that could end the waits for an object whose partners are all held up.
type wakerSearch struct {
	*reading
	objectKey
	// others are the goroutines that are not held up.
	others []*goroutine
	stored []storedCall
	// isHeldUp has the functions that the partners are in or have deferred. A new call of one would get no further.
	isHeldUp map[*image.Func]bool
	// packages are those of the waiter's frames and the partners'.
	packages map[string]bool
	// owner is the struct in which the waiter's code found the object, or 0, and field the offset in that.
	owner uint64
	field int64
}

func (r *reading) newWakerSearch(o *object, partners []claim, others []*goroutine, stored []storedCall) *wakerSearch {
	s := &wakerSearch{reading: r, objectKey: o.objectKey, others: others, stored: stored, isHeldUp: map[*image.Func]bool{}, packages: map[string]bool{}}
	for _, c := range partners {
		for i, f := range c.frames {
			s.isHeldUp[f.Func] = true
			for closure := range r.activation(r.heap, c.goroutine, i).pendingDefers() {
				s.isHeldUp[r.image.FuncAt(r.heap.U64(closure))] = true
			}
		}
	}
	for _, f := range slices.Concat(o.waiter.frames, partners[0].frames) {
		for _, call := range f.Calls(f.pc) {
			pkg, _ := splitName(call.Name)
			s.packages[pkg] = true
		}
	}
	a, v, found := r.expressionOf(r.heap, o)
	if base, offset := placeOf(v); found && base != (disasm.Value{}) && !base.IsClosure(r.Arch) {
		if owner, _ := a.evaluate(base); owner != o.at { // or else it may be in no struct at all
			s.owner, s.field = owner, offset
		}
	}
	return s
}

// find returns the name of such a function, or "".
func (s *wakerSearch) find() string {
	endsWait := func(e code.Effect) bool { return e.Object == s.at && !s.isHeldUp[e.In] }
	for _, c := range s.stored {
		if !s.isHeldUp[c.Func] && s.code.MayDo(c.Func, s.ending()) && slices.ContainsFunc(s.code.Wakings(s.pending(c), s.ending()), endsWait) {
			return c.Name
		}
	}
	for _, g := range s.others {
		if name := s.fetchesTheLike(g); name != "" {
			return name
		}
	}
	distant := s.distantFunctions()
	if i := slices.IndexFunc(distant, s.actsOnTheLike); i >= 0 {
		return distant[i].Name
	}
	return ""
}

// pending returns a stored call, as if each of its arguments were the owner.
func (s *wakerSearch) pending(c storedCall) code.Call {
	return code.Call{Memory: s.heap, Entry: c.Entry, Passed: func(register int) (uint64, bool) {
		switch {
		case register == disasm.ClosureRegister(s.Arch):
			return c.closure, c.closure != 0
		case register == code.Receiver && c.receiver != 0:
			return c.receiver, true
		default:
			return s.owner, s.owner != 0 && register != s.Arch.SP
		}
	}}
}

// fetchesTheLike returns the function in which a goroutine has yet to fetch an object that could be this one, and to end a wait for it.
func (s *wakerSearch) fetchesTheLike(g *goroutine) string {
	const innermost = 16
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		if !g.isWhole || !s.code.MayDo(f.Func, s.ending()) || !s.isOwn(f.Func) {
			continue
		}
		for _, v := range s.code.Prospects(f.Func, f.pc, s.ending()).Ahead {
			if _, known := s.activation(s.heap, g, i).evaluate(v); !known && isFieldOrElement(v, s.field) {
				return writtenAs(f)
			}
		}
	}
	return ""
}

// distantFunctions returns the program's functions that some goroutines or stored calls may get to with objects that cannot be told:
// those that come from a map, say, or are passed through more calls than are followed, or to a new goroutine.
// No way leads through a function that is held up.
func (s *wakerSearch) distantFunctions() (distant []*image.Func) {
	const most = 1 << 15
	type step struct {
		*image.Func
		depth int
		// startsGoroutines is not set for a running function, which may have started them already.
		startsGoroutines bool
	}
	var queue []step
	isQueued := map[step]bool{}
	add := func(next step) {
		if next.depth = min(next.depth, code.WakeDepth+1); !isQueued[next] && !s.isHeldUp[next.Func] && len(queue) < most && s.isOwn(next.Func) {
			isQueued[next], queue = true, append(queue, next)
		}
	}
	isRunning := map[*image.Func]bool{}
	for _, g := range s.others {
		for _, f := range g.frames {
			isRunning[f.Func] = true
			add(step{Func: f.Func})
		}
	}
	for _, c := range s.stored {
		if !s.isHeldUp[c.Func] && !isRunning[c.Func] {
			add(step{c.Func, 0, true})
			distant = append(distant, s.code.WakesUnknown(s.pending(c), s.ending())...)
		}
	}
	for i := 0; i < len(queue) && i < most; i++ {
		at := queue[i]
		if at.depth > code.WakeDepth {
			distant = append(distant, at.Func)
		}
		for _, callee := range s.code.Callees(at.Func) {
			add(step{callee, at.depth + 1, at.startsGoroutines})
		}
		if at.startsGoroutines {
			for _, closure := range s.code.Closures(at.Func) {
				add(step{closure, code.WakeDepth + 1, true})
			}
		}
	}
	return distant
}

// actsOnTheLike reports whether a function's own code may end the wait: on the very global, or in a package that uses the object on the same field.
func (s *wakerSearch) actsOnTheLike(f *image.Func) bool {
	pkg, _ := splitName(f.Name)
	return !s.isHeldUp[f] && slices.ContainsFunc(s.code.OwnObjects(f, s.ending()), func(v disasm.Value) bool {
		base, offset := placeOf(v)
		if base == (disasm.Value{}) {
			return uint64(offset) == s.at || s.heap.U64(uint64(offset)) == s.at
		}
		return s.packages[pkg] && s.owner != 0 && offset == s.field && !base.IsClosure(s.Arch) && (offset != 0 || base.ReadsMemory() || base == s.code.Point(f, f.Entry).Passed(0))
	})
}

// isOwn reports whether a function is outside the standard library.
func (r *runtime) isOwn(f *image.Func) bool {
	file, _ := f.Line(f.Entry)
	return !r.image.IsStandard(file)
}

// placeOf returns the pointer and the offset at which code finds an object, or a pointer to it.
func placeOf(object disasm.Value) (base disasm.Value, offset int64) {
	if slot, isLoaded := object.LoadedFrom(); isLoaded {
		return slot.Split()
	}
	return object.Split()
}

func isFieldOrElement(object disasm.Value, field int64) bool {
	base, offset := placeOf(object)
	if offset != 0 {
		return offset == field
	}
	// At the start of what a call returns is mostly a timer's channel.
	_, _, isElement := base.Array()
	return isElement || base.ReadsMemory()
}

// writtenAs returns the name of a frame's function, or of the one that it has inlined if it is a wrapper.
func writtenAs(f frame) string {
	for _, call := range slices.Backward(f.Calls(f.pc)) {
		if !call.Wrapper {
			return call.Name
		}
	}
	return f.Name
}

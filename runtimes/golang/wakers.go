package golang

import (
	"reflect"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// rest is the program without the goroutines that are held up.
type rest struct {
	others []*goroutine
	holdings
	// isHeldUp has the functions that those goroutines are in or have deferred. A new call of one would get no further.
	isHeldUp map[*image.Func]bool
}

// readRest takes the IDs of the goroutines that are held up.
func (r *reading) readRest(held map[string]bool) *rest {
	found := &rest{isHeldUp: map[*image.Func]bool{}}
	for _, g := range r.goroutines {
		if !held[g.ID] {
			found.others = append(found.others, g)
			continue
		}
		for i, f := range g.frames {
			found.isHeldUp[f.Func] = true
			for closure := range r.activation(r.heap, g, i).pendingDefers() {
				found.isHeldUp[r.image.FuncAt(r.heap.U64(closure))] = true
			}
		}
	}
	found.holdings = r.searchHeap(found.others, r.goroutines[0].at)
	return found
}

// wakerSearch looks for code that could end the waits for an object whose partners are all held up.
type wakerSearch struct {
	*reading
	objectKey
	*rest
	// packages and receivers are those of the functions that the waiter and a partner are in.
	packages, receivers map[string]bool
	// owner is the struct in which the waiter's code found the object, or 0, and field its place in that.
	owner uint64
	field slot
	// mayIdle is set if the waiter ranges, as the workers of a healthy service do. A send then counts in any package, and on an argument too.
	mayIdle bool
	// tellsNewcomers is set once it is worth following values, to leave out the goroutines of new structs.
	tellsNewcomers bool
}

func (r *reading) newWakerSearch(o *object, partner *goroutine, in *rest) *wakerSearch {
	s := &wakerSearch{reading: r, objectKey: o.objectKey, rest: in, packages: map[string]bool{}, receivers: map[string]bool{}}
	s.mayIdle = o.waiter.park == ranging
	for _, f := range slices.Concat(o.waiter.frames, partner.frames) {
		for _, call := range f.Calls(f.pc) {
			pkg, receiver := splitName(call.Name)
			s.packages[pkg], s.receivers[receiver] = true, true
		}
	}
	a, v, found := r.expressionOf(r.heap, o)
	if field := slotOf(v); found && !field.isGlobal() && !field.base.IsClosure(r.Arch) {
		if owner, _ := a.evaluate(field.base); owner != o.at { // or else it may be in no struct at all
			s.owner, s.field = owner, field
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
	unread := s.unreadCalls()
	if s.distantWaker(unread) == "" {
		return ""
	}
	s.tellsNewcomers = true
	return s.distantWaker(unread)
}

func (s *wakerSearch) distantWaker(unread []*image.Func) string {
	reached := s.reachFrom(unread)
	if methods := s.reflectedMethods(reached); len(methods) > 0 {
		reached = s.reachFrom(append(unread, methods...))
	}
	if i := slices.IndexFunc(reached.distant, s.actsOnTheLike); i >= 0 {
		return reached.distant[i].Name
	}
	return s.reflector(reached)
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

// reach is the program's functions that the other goroutines and the stored calls may get to.
type reach struct {
	// anew are those that a new call leads to. The others may have run already.
	all, anew []*image.Func
	// distant are those that get objects which cannot be told: from a map, say, or through more calls than are followed, or as a new goroutine.
	distant []*image.Func
}

// reachFrom takes further functions, which may be called with any object. No way leads through a function that is held up.
func (s *wakerSearch) reachFrom(further []*image.Func) (reached reach) {
	const most = 1 << 15
	type step struct {
		*image.Func
		depth int
		// startsGoroutines is not set for a running function, which may have started them already.
		startsGoroutines bool
		newcomers        arguments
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
			add(step{Func: c.Func, startsGoroutines: true})
			reached.distant = append(reached.distant, s.code.WakesUnknown(s.pending(c), s.ending())...)
		}
	}
	for _, f := range further {
		if !isRunning[f] {
			add(step{Func: f, depth: code.WakeDepth + 1, startsGoroutines: true})
		}
	}
	for i := 0; i < len(queue) && i < most; i++ {
		at := queue[i]
		if reached.all = append(reached.all, at.Func); at.depth > code.WakeDepth {
			reached.distant = append(reached.distant, at.Func)
		}
		var fresh newcomers
		if at.startsGoroutines {
			reached.anew, fresh = append(reached.anew, at.Func), s.newcomersIn(at.Func, at.newcomers)
			for _, closure := range fresh.otherClosures() {
				add(step{Func: closure, depth: code.WakeDepth + 1, startsGoroutines: true})
			}
		}
		for _, callee := range s.code.Callees(at.Func) {
			add(step{callee, at.depth + 1, at.startsGoroutines, fresh.passedTo(callee)})
		}
	}
	reached.all = list.Distinct(reached.all)
	return reached
}

// actsOnTheLike reports whether a function's own code may end the wait: on the very global, or in a package that uses the object on the same field or on a channel that it looks up.
func (s *wakerSearch) actsOnTheLike(f *image.Func) bool {
	return !s.isHeldUp[f] && slices.ContainsFunc(s.code.OwnUses(f, s.ending()), func(use code.Use) bool {
		p := slotOf(use.Object)
		if p.isGlobal() {
			return s.isAtGlobal(p)
		}
		if s.mayIdle && use.Action == code.Send && !p.base.IsClosure(s.Arch) && s.mayBeFetched(use.Object, f) && (!p.isPointer || !s.isOtherChannel(p, f)) {
			return true
		}
		if !s.isLikeField(p) {
			return s.kind == model.Channel && s.isInPackages(f.Name) && s.code.IsLookedUp(f, use.Object) && s.mayBeFetched(use.Object, f)
		}
		return s.isInPackages(f.Name) && (p.offset != 0 || p.base.ReadsMemory() || s.isReceiver(f, p)) && !s.isOtherTypes(f, use.PC, p)
	})
}

func (s *wakerSearch) isAtGlobal(p slot) bool {
	return uint64(p.offset) == s.at || s.heap.U64(uint64(p.offset)) == s.at
}

func (s *wakerSearch) isLikeField(p slot) bool {
	return s.owner != 0 && p.offset == s.field.offset && p.isPointer == s.field.isPointer && !p.base.IsClosure(s.Arch)
}

func (s *wakerSearch) isReceiver(f *image.Func, p slot) bool {
	return p.base == s.code.Point(f, f.Entry).Passed(0)
}

// isOtherTypes reports whether the code at pc is of a method of an unrelated type, and a field there is that type's own.
func (s *wakerSearch) isOtherTypes(f *image.Func, pc uint64, p slot) bool {
	calls := f.Calls(pc)
	i := slices.IndexFunc(calls, func(call image.Call) bool { pkg, _ := splitName(call.Name); return pkg != "sync" })
	pkg, receiver := splitName(calls[max(i, 0)].Name)
	if receiver == "" || s.receivers[receiver] {
		return false
	}
	isAwaitable := func(t *image.Type) bool { return t.Kind == reflect.Chan || strings.Contains(t.Name, "sync.") }
	return i == len(calls)-1 && s.isReceiver(f, p) || slices.ContainsFunc(s.image.StructsNamed(pkg+"."+receiver), func(t *image.Type) bool {
		path, _ := t.PathTo(uint64(p.offset), isAwaitable)
		return path != "" && withoutShapes(t.Name) == pkg+"."+receiver
	})
}

// isOwn reports whether a function is outside the standard library.
func (r *runtime) isOwn(f *image.Func) bool {
	isOwn, known := r.ownFunctions[f]
	if !known {
		file, _ := f.Line(f.Entry)
		isOwn = !r.image.IsStandard(file)
		if r.ownFunctions == nil {
			r.ownFunctions = map[*image.Func]bool{}
		}
		r.ownFunctions[f] = isOwn
	}
	return isOwn
}

// slot is where code finds an object: at an offset from a pointer, itself or a pointer to it.
type slot struct {
	base      disasm.Value
	offset    int64
	isPointer bool
}

func slotOf(object disasm.Value) (p slot) {
	if address, isLoaded := object.LoadedFrom(); isLoaded {
		object, p.isPointer = address, true
	}
	p.base, p.offset = object.Split()
	return p
}

func (p slot) isGlobal() bool { return p.base == disasm.Value{} }

// writtenAs returns the name of a frame's function, or of the one that it has inlined if it is a wrapper.
func writtenAs(f frame) string {
	for _, call := range slices.Backward(f.Calls(f.pc)) {
		if !call.Wrapper {
			return call.Name
		}
	}
	return f.Name
}

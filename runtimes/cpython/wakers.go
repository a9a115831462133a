package cpython

import (
	"slices"

	"lockspy/model"
	"lockspy/runtimes/cpython/heap"
)

// possiblePartners returns the actors that could end the wait too, but are not to blame for it.
func (r *reading) possiblePartners(alike []signal) (holders []model.Holder) {
	s := alike[0]
	search := wakerSearch{object: s.object, wakingMethods: s.wakingMethods(), seen: map[call]bool{}, sources: map[uint64]bool{}}
	for _, a := range r.actors() {
		if (a.wait == nil || a.wait.Resource != s.wait.Resource) && (slices.ContainsFunc(a.frames, search.mayWake) || slices.ContainsFunc(a.frames, search.mayWakeLater)) {
			holder := a.because(model.Inferred, "its code may lead to "+search.wakingMethods[0])
			holder.Vague = true
			holders = append(holders, holder)
		}
	}
	return holders
}

// wakeDepth bounds the calls that are followed.
const wakeDepth = 3

// wakerSearch looks through code for the calls that end a wait on an object.
type wakerSearch struct {
	object        heap.Object
	wakingMethods []string
	// seen has the answers of functionWakes, and sources those of mayWakeLater, which all the workers of a pool share.
	seen    map[call]bool
	sources map[uint64]bool
}

// call is a function with the object that it is a method of, if any.
type call struct {
	code  *heap.Code
	self  uint64
	depth int
}

// mayWake reports whether a frame has a waking method at hand, has yet to pass the object on, or names a function that leads to such a call.
func (s wakerSearch) mayWake(f heap.Frame) bool {
	return !isLibraryInternal(f.Code) && slices.ContainsFunc(f.Code.Paths(), func(p heap.Path) bool {
		value := f.Value(p)
		return value.Self().Addr == s.object.Addr || value.Addr == s.object.Addr && p.Line >= f.Line() || s.leadsToWaking(p, f.Value, wakeDepth)
	})
}

// mayWakeLater reports whether a frame has a call scheduled or queued that may end the wait.
func (s wakerSearch) mayWakeLater(f heap.Frame) bool {
	source, ok := workSource(f)
	if _, known := s.sources[source.Addr]; ok && !known {
		s.sources[source.Addr] = slices.ContainsFunc(pendingCalls(source), s.callMayWake)
	}
	return s.sources[source.Addr]
}

// callMayWake reports whether a pending call is given the object or a method of it, or leads to a waking method.
func (s wakerSearch) callMayWake(c pendingCall) bool {
	return slices.ContainsFunc(c, func(part heap.Object) bool {
		return part.Addr == s.object.Addr || part.Self().Addr == s.object.Addr || s.functionWakes(part, part.Self(), wakeDepth)
	})
}

func (s wakerSearch) leadsToWaking(p heap.Path, value func(heap.Path) heap.Object, depth int) bool {
	function := value(p)
	self := function.Self()
	if owner, method := p.Split(); self.Addr == 0 && method != "" && function.Code() != nil {
		self = value(owner)
	}
	return s.functionWakes(function, self, depth)
}

func (s wakerSearch) functionWakes(function, self heap.Object, depth int) bool {
	code := function.Code()
	if code == nil || isLibraryInternal(code) || depth == 0 {
		return false
	}
	key := call{code, self.Addr, depth}
	leads, known := s.seen[key]
	if !known {
		inner := func(p heap.Path) heap.Object { return p.InCall(function, self) }
		leads = slices.ContainsFunc(code.Paths(), func(p heap.Path) bool {
			owner, method := p.Split()
			// A variable of a call that has yet to be made may be anything.
			wakes := slices.Contains(s.wakingMethods, method) && (inner(owner).Addr == 0 || inner(owner).Addr == s.object.Addr)
			return wakes || inner(p).Addr == s.object.Addr || s.leadsToWaking(p, inner, depth-1)
		})
		s.seen[key] = leads
	}
	return leads
}

// isLibraryInternal reports whether code is of the standard library, and acts only on objects of its own.
func isLibraryInternal(code *heap.Code) bool {
	return code.InLibrary && code.Module != "logging.handlers"
}

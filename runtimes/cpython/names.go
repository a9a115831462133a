package cpython

import (
	"cmp"
	"fmt"
	"slices"

	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// nameOf returns an object's name as the waiting code spells it, such as self.token_lock, or "".
func (r *reading) nameOf(o heap.Object, frames []heap.Frame) string {
	const mostFrames = 8
	frames = frames[:min(len(frames), mostFrames)]
	for _, inLibrary := range []bool{false, true} {
		for _, f := range frames {
			if f.Code.InLibrary == inLibrary {
				if p, ok := r.pathTo(o, f); ok {
					return r.spell(p, f)
				}
			}
		}
	}
	return ""
}

// pathTo returns the nearest expression up to a frame's line that is an object, or on that line one that wraps it.
func (r *reading) pathTo(o heap.Object, f heap.Frame) (heap.Path, bool) {
	const mostPaths = 32
	paths := f.Code.Paths()
	end, _ := slices.BinarySearchFunc(paths, f.Line()+1, func(p heap.Path, line int) int { return p.Line - line })
	for _, p := range slices.Backward(paths[max(end-mostPaths, 0):end]) {
		for ; len(p.Names) > 1 || len(p.Names) == 1 && p.Names[0] != "self"; p.Names = p.Names[:len(p.Names)-1] {
			value := f.Value(p)
			if value.Addr == o.Addr || p.Line == f.Line() && isLock(o) && slices.Contains(r.releasedOnExit(value, mostWrappers), o.Addr) {
				return p, true
			}
		}
	}
	return heap.Path{}, false
}

// spell replaces a path's variable where it would tell little: an argument that is a global too, or a name in the standard library.
func (r *reading) spell(p heap.Path, f heap.Frame) string {
	root := p
	root.Names, p.Names = p.Names[:1], slices.Clone(p.Names)
	switch variable := &p.Names[0]; {
	case f.Code.InLibrary && !p.IsLocal:
		*variable = f.Code.Module + "." + *variable
	case f.Code.InLibrary && len(p.Names) > 1:
		*variable = f.Value(root).TypeName()
	case p.IsLocal && *variable != "self":
		*variable = cmp.Or(r.globalName(f, f.Value(root)), *variable)
	}
	return p.String()
}

func (r *reading) globalName(f heap.Frame, o heap.Object) string {
	globals := f.Globals()
	names := r.globals[globals.Addr]
	if names == nil {
		names = map[uint64]string{}
		for name, value := range globals.Entries() {
			if names[value.Addr] == "" {
				names[value.Addr] = name.Str()
			}
		}
		r.globals[globals.Addr] = names
	}
	return names[o.Addr]
}

// lockName is nameOf with a fallback.
func (r *reading) lockName(lock heap.Object, frames []heap.Frame) string {
	return cmp.Or(r.nameOf(lock, frames), fmt.Sprintf("%s %#x", lock.TypeName(), lock.Addr))
}

// title is a name after the object's type, such as "Queue self.jobs".
func (r *reading) title(o heap.Object, frames []heap.Frame) string {
	return o.TypeName() + " " + cmp.Or(r.nameOf(o, frames), fmt.Sprintf("%#x", o.Addr))
}

// tellNamesApart adds their addresses to locks that the code calls by one name, as it does those of two instances.
func (r *reading) tellNamesApart() {
	counts := map[string]int{}
	for _, resource := range r.resources {
		if resource.Kind.IsLock() {
			counts[resource.Name]++
		}
	}
	for _, resource := range r.resources {
		if resource.Kind.IsLock() && counts[resource.Name] > 1 {
			resource.Detail = mutexstate.JoinDetails(resource.Detail, "at "+resource.Address.String())
		}
	}
}

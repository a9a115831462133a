package hotspot

import (
	"fmt"
	"strings"

	"lockspy/internal/list"
	"lockspy/runtimes/hotspot/vm"
)

// search finds the fields that lead to an object, outwards from the static fields and the stacks of the threads that use it.
// All that it finds is kept for the next object.
type search struct {
	links map[vm.Object]link
	// classes have had their static fields searched, and those that are true the classes that they use too.
	classes map[*vm.Class]bool
	// spent counts the objects that have been opened.
	spent, round  int
	sawEveryClass bool
}

// link is the best way to an object so far: a field or an element of its parent, or without a parent a static field.
type link struct {
	parent vm.Object
	step   string
	index  int // if step is empty
	merit  int
	// round is the latest to reach it. An earlier one may have stopped short of what lies beyond.
	round int
}

// The merit of a path is that of its start, less one for each step. It is 0 for an object that has not been reached.
const (
	unnamed     = 1
	fromObject  = 10 // of the program's own
	fromStatic  = 20
	longestPath = 3
)

// An effort bounds the objects that are opened for one name, and stops the search once the pass has opened so many in all.
type effort struct {
	each, inAll int
	// everyClass is set for what may be part of a deadlock, which is worth a look at all static fields if the nearer ones fail.
	everyClass bool
}

// lockName names an object as the program does.
func (r *reading) lockName(o vm.Object, waiter *actor) string {
	return r.ownedName(o, waiter, vm.Object{})
}

// ownedName is lockName for what a java.lang.Thread holds.
func (r *reading) ownedName(o vm.Object, waiter *actor, owner vm.Object) string {
	holder := r.actorOf(owner)
	return r.name(o, effort{4000, 40_000, holder.waitsForLock() || hasEnded(owner)}, waiter, holder)
}

func (a *actor) waitsForLock() bool {
	if a == nil {
		return false
	}
	if t := a.onThread(); t != nil && t.thread.Entering.Addr != 0 {
		return true
	}
	return !a.object.Ref("parkBlocker", "exclusiveOwnerThread").IsNull() || a.thread == nil && isInState(a.object, "BLOCKED")
}

// idleName is lockName for what threads wait on all day, of which there may be thousands.
func (r *reading) idleName(o vm.Object, waiter *actor) string {
	if o.Is(signaller) {
		return fmt.Sprintf("CompletableFuture@%x", o.Addr)
	}
	return r.name(o, effort{400, 2000, false}, waiter)
}

func (r *reading) name(o vm.Object, e effort, users ...*actor) string {
	if o.IsNull() {
		return "an object that could not be read"
	}
	if class := o.Mirrored(); class != nil {
		return simpleName(class) + ".class"
	}
	name, known := r.names[o]
	if !known {
		if s := &r.search; s.links[o].merit < fromStatic-longestPath && s.spent < e.inAll {
			s.find(o, e.each, r.rootsOf(users))
		}
		if s := &r.search; e.everyClass && !s.sawEveryClass && s.links[o].merit <= unnamed {
			s.sawEveryClass = true
			s.openStatics(list.Filter(r.vm.Classes(), isProgram), e.inAll)
		}
		name = r.search.pathTo(o)
		r.names[o] = name
	}
	return name
}

// roots are where a search starts: classes for their static fields, and objects.
type roots struct {
	classes []*vm.Class
	objects []vm.Object
}

func (r *reading) rootsOf(users []*actor) (found roots) {
	const mostFrames = 16
	for _, a := range users {
		if a == nil {
			continue
		}
		stack, own := r.framesOf(a), 0
		for _, f := range stack.Frames {
			if own < mostFrames && isProgram(f.Class) {
				found.classes, own = append(found.classes, f.Class), own+1
			}
		}
		if found.objects = append(found.objects, stack.Objects()...); !a.object.IsNull() {
			found.objects = append(found.objects, a.object)
		}
	}
	return found
}

func (s *search) find(goal vm.Object, budget int, from roots) {
	s.openStatics(s.withUsed(from.classes), budget/8)
	s.round++
	level := from.objects
	for steps := 0; steps < 2*longestPath && s.links[goal].merit <= unnamed && !isProgram(goal.Class); steps++ {
		level = s.open(level, budget/8)
	}
}

// openStatics follows every path from the static fields of some classes, with at most so many objects at each step.
func (s *search) openStatics(classes []*vm.Class, most int) {
	var level []vm.Object
	for _, class := range classes {
		fields := class.Fields()
		for i := range fields {
			if f := &fields[i]; f.Static && f.IsReference {
				level = s.reach(level, class.Mirror().Get(f), link{step: simpleName(class) + "." + f.Name, merit: fromStatic})
			}
		}
	}
	for range longestPath {
		level = s.open(level, most)
	}
}

// open follows the references of at most so many objects, and returns those that are new or now have a better way.
func (s *search) open(objects []vm.Object, most int) (reached []vm.Object) {
	const mostElements = 64
	for _, o := range objects[:min(len(objects), most)] {
		s.spent++
		merit := s.meritBeyond(o)
		for f, value := range o.References() {
			switch {
			case isQueueLink(o, f):
			case strings.Contains(f.Name, "$"): // the compiler made it
				reached = s.reach(reached, value, link{parent: o, step: f.Name, merit: unnamed})
			default:
				reached = s.reach(reached, value, link{parent: o, step: f.Name, merit: merit})
			}
		}
		for i := range min(o.Len(), mostElements) {
			reached = s.reach(reached, o.At(i), link{parent: o, index: i, merit: merit})
		}
	}
	return reached
}

// meritBeyond returns the merit of the paths that go one step further than an object.
func (s *search) meritBeyond(o vm.Object) int {
	merit, name := s.links[o].merit, o.Class.Name
	switch {
	case !isProgram(o.Class) && (strings.HasSuffix(name, "Node") || strings.HasSuffix(name, "Entry")): // the insides of a collection tell nothing
		return unnamed
	case merit > fromStatic-longestPath:
		return merit - 1
	case isProgram(o.Class):
		return fromObject
	case merit > fromObject-longestPath && merit <= fromObject:
		return merit - 1
	default:
		return unnamed
	}
}

func (s *search) reach(reached []vm.Object, o vm.Object, by link) []vm.Object {
	known := s.links[o]
	if o.IsNull() || by.merit <= known.merit && known.round == s.round {
		return reached
	}
	if by.merit <= known.merit {
		by = known
	}
	by.round = s.round
	if s.links[o] = by; o.Class.Name == "java.lang.String" || o.Class.Name == "java.lang.Class" || o.Is("java.lang.ClassLoader") {
		return reached
	}
	return append(reached, o)
}

// withUsed returns those of the classes, and of the program's classes that they use or extend, that have not been searched yet.
func (s *search) withUsed(classes []*vm.Class) (fresh []*vm.Class) {
	add := func(c *vm.Class) {
		for ; c != nil && isProgram(c); c = c.Super {
			if _, listed := s.classes[c]; !listed {
				s.classes[c], fresh = false, append(fresh, c)
			}
		}
	}
	for _, c := range classes {
		add(c)
	}
	for _, c := range classes {
		if !s.classes[c] {
			s.classes[c] = true
			for _, used := range c.Uses() {
				add(used)
			}
		}
	}
	return fresh
}

// isQueueLink reports whether a field only records who waits or holds, and so is no name for anything.
func isQueueLink(o vm.Object, f *vm.Field) bool {
	switch f.Name {
	case "parkBlocker", "group", "threadLocals", "cont", "container":
		return o.Is("java.lang.Thread")
	case "head", "tail", "firstWaiter", "lastWaiter", "exclusiveOwnerThread", "firstReader", "this$0", "waiters", "waiter", "prev", "runner":
		return !isProgram(o.Class)
	default:
		return false
	}
}

// pathTo returns a path from a static field, as in Bank.accounts[2].lock, or else from an object, as in Account@f3a0.lock.
func (s *search) pathTo(o vm.Object) (path string) {
	// Programs name a lock, and threads park on its synchronizer.
	if by := s.links[o]; by.step == "sync" && !isProgram(by.parent.Class) {
		o = by.parent
	}
	for range longestPath + 1 {
		by := s.links[o]
		if by.merit <= unnamed || by.merit <= fromObject && isProgram(o.Class) {
			break
		}
		switch {
		case by.parent.IsNull():
			return by.step + path
		case by.step == "":
			path = fmt.Sprintf("[%d]%s", by.index, path)
		default:
			path = "." + by.step + path
		}
		o = by.parent
	}
	return fmt.Sprintf("%s@%x%s", simpleName(o.Class), o.Addr, path)
}

// simpleName leaves out the package.
func simpleName(c *vm.Class) string { return c.Name[strings.LastIndexByte(c.Name, '.')+1:] }

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mostNamed is how many holders or TIDs a sentence lists before it only counts them.
const mostNamed = 3

// Who names a thread in full: "flusher (4123)", with its process if the report has several.
func (x *Index) Who(t *Thread) Phrase {
	id := strconv.Itoa(t.TID)
	switch {
	case !x.spansProcesses || !x.Has(t.TID):
	case t.TID == t.PID:
		id = "pid " + id
	default:
		id += fmt.Sprintf(" in %s, pid %d", x.Process(t.PID).Name, t.PID)
	}
	return Joined(" ", Say(ThreadName, t.Name), Say(Aside, "("+id+")"))
}

// Several names a group: "36 x worker-*", with its process if the report has several.
func (x *Index) Several(g Group) Phrase {
	return Joined(" ", Say(Aside, strconv.Itoa(len(g))+" x"), x.groupName(g))
}

func (x *Index) groupName(g Group) Phrase {
	names := g.Names()
	if process := x.Process(g[0].PID).Name; x.spansProcesses && process != names {
		return Joined(" ", Say(ThreadName, names), Say(Aside, "in "+process))
	}
	return Say(ThreadName, names)
}

// Subject names one thread as Who does, and more as Several does.
func (x *Index) Subject(g Group) Phrase {
	if len(g) == 1 {
		return x.Who(g[0])
	}
	return x.Several(g)
}

// Sentence says what a group's threads do: "flusher (4123) waits for journal_lock, held by rotator".
func (x *Index) Sentence(g Group) Phrase { return Joined(" ", x.Subject(g), x.Predicate(g)) }

// Predicate is the Sentence without its subject.
func (x *Index) Predicate(g Group) Phrase {
	t := g[0]
	if !g.SharesResource() {
		return x.Action(g)
	}
	r := x.Resource(t.Wait.Resource)
	return Joined(", ", x.action(g, Remark(Aside, r.Detail)), x.obstacle(g, r))
}

// Action says briefly what a group's threads do: "wait for journal_lock", "sleeps".
func (x *Index) Action(g Group) Phrase { return x.action(g, nil) }

func (x *Index) action(g Group, detail Phrase) Phrase {
	t := g[0]
	if t.Wait == nil {
		return Joined(" ", prose(agree(len(g), doing(t))), kernelState(t))
	}
	action := Joined(" ", prose(agree(len(g), x.Verb(t))), x.object(g), detail)
	if t.Wait.Inferred {
		action = Joined(" ", action, Say(Doubtful, "(inferred)"))
	}
	if t.Wait.Timed {
		action = Joined(" ", action, Say(Aside, "with a timeout"))
	}
	return Joined(" ", action, kernelState(t))
}

func doing(t *Thread) string {
	switch {
	case t.Doing != "":
		return t.Doing
	case t.State == "":
		return "is not waiting"
	default:
		return "is " + string(t.State)
	}
}

func kernelState(t *Thread) Phrase {
	if t.State != Uninterruptible || strings.Contains(t.Doing, "D state") {
		return nil
	}
	return Say(Doubtful, "("+strings.TrimSuffix("D state: "+t.Wchan, ": ")+")")
}

// Verb is what stands between a waiting thread and its resource, such as "waits to read".
func (x *Index) Verb(t *Thread) string { return x.Resource(t.Wait.Resource).Kind.verb(t.Wait.Mode) }

func (k Kind) isStream() bool { return k == Pipe || k == Socket }

// asking is the verb for a request that may or may not have to wait.
func (k Kind) asking() string {
	if k.IsLock() {
		return "asks for"
	}
	return k.verb("")
}

func (k Kind) verb(mode string) string {
	hasMode := mode == "read" || mode == "write"
	switch {
	case k == Join:
		return "joins"
	case k == Barrier:
		return "waits at"
	case k == Spinlock:
		return "spins on"
	case k == Condvar || k == Semaphore || k == Futex:
		return "waits on"
	case k == FileLock && mode == "read":
		return "waits to read-lock"
	case k == FileLock:
		return "waits to lock"
	case k == RWLock && hasMode:
		return "waits to " + mode + "-lock"
	case mode == "read":
		return "waits to read from"
	case mode == "write":
		return "waits to write to"
	default:
		return "waits for"
	}
}

// object names the resources that a group waits for.
func (x *Index) object(g Group) Phrase {
	r := x.Resource(g[0].Wait.Resource)
	if !g.SharesResource() {
		return withNoun(r.Kind, pattern(mapped(g, func(t *Thread) string { return x.Resource(t.Wait.Resource).Name })))
	}
	return x.Title(r)
}

// Title names a resource. A joined thread and a child go by their own names.
func (x *Index) Title(r *Resource) Phrase {
	switch {
	case r.Kind == Join && len(r.Holders) > 0:
		return x.holders(r, nil)
	case r.Kind == Child && len(r.Holders) > 0:
		return Joined(" ", prose("child"), x.holders(r, nil))
	default:
		return withNoun(r.Kind, r.Name)
	}
}

// withNoun says what kind of thing a variable is, where the verb does not. A name with a space describes itself.
func withNoun(kind Kind, name string) Phrase {
	noun := ""
	if !strings.Contains(name, " ") && !strings.Contains(name, string(kind)) {
		switch kind {
		case Condvar, Semaphore, Barrier, Futex:
			noun = string(kind)
		default:
		}
	}
	return Joined(" ", prose(noun), Say(ResourceName, name))
}

// obstacle says who keeps a group from its resource.
func (x *Index) obstacle(g Group, r *Resource) Phrase {
	var waiter *Thread
	if len(g) == 1 {
		waiter = g[0]
	}
	switch {
	case r.Kind == Join || r.Kind == Child:
		return nil
	case g[0].Wait.Behind != 0 || len(r.Holders) > 0:
		return Joined(" ", prose(x.Relation(g[0])), x.Blocker(g[0], waiter))
	case r.Kind.IsLock():
		return Say(Doubtful, "holder unknown")
	default:
		return nil
	}
}

// Relation is what stands between a thread's resource and its Blockers, such as "held by".
func (x *Index) Relation(t *Thread) string {
	switch kind := x.Resource(t.Wait.Resource).Kind; {
	case t.Wait.Behind != 0:
		return "queued behind"
	case kind.isStream() && t.Wait.Mode == "write":
		return "to be read by"
	case kind.isStream():
		return "to be written by"
	default:
		return kind.Relation()
	}
}

// Relation is what stands between a resource of this kind and its holders.
func (k Kind) Relation() string {
	switch {
	case k == Once:
		return "being initialised by"
	case k.isStream():
		return "other end at"
	case k == Join || k == Child:
		return "until the end of"
	case k.IsLock():
		return "held by"
	default:
		return "depends on"
	}
}

// Blocker names a thread's Blockers. If self is among them it is called "itself".
func (x *Index) Blocker(t, self *Thread) Phrase {
	if t.Wait.Behind != 0 {
		return Joined(" ", prose("the writer"), x.HolderName(Holder{TID: t.Wait.Behind}))
	}
	return x.holders(x.Resource(t.Wait.Resource), self)
}

// Holders names a resource's holders, or says that a lock's are unknown.
func (x *Index) Holders(r *Resource) Phrase {
	if len(r.Holders) == 0 && r.Kind.IsLock() {
		return Say(Doubtful, "unknown")
	}
	return x.holders(r, nil)
}

func (x *Index) holders(r *Resource, self *Thread) Phrase {
	named := r.Holders
	if len(named) > mostNamed {
		named = named[:mostNamed-1]
	}
	names := mapped(named, func(h Holder) Phrase {
		if self != nil && h.TID == self.TID && !h.Gone {
			return Say(ThreadName, "itself")
		}
		return x.HolderName(h)
	})
	if more := len(r.Holders) - len(named); more > 0 {
		names = append(names, prose(Count(more, "other")))
	}
	conjunction := " and "
	if r.Any {
		conjunction = " or "
	}
	list := enumerate(names, conjunction)
	if slices.ContainsFunc(named, func(h Holder) bool { return h.Evidence == Inferred }) {
		list = Joined(" ", list, Say(Doubtful, "(inferred)"))
	}
	return list
}

func enumerate(items []Phrase, conjunction string) Phrase {
	if len(items) == 0 {
		return nil
	}
	last := len(items) - 1
	return Joined(conjunction, Joined(", ", items[:last]...), items[last])
}

// HolderName names a holder as briefly as leaves no doubt.
func (x *Index) HolderName(h Holder) Phrase {
	if h.Gone || !x.Has(h.TID) {
		name := Say(ThreadName, cmp.Or(h.Name, "thread "+strconv.Itoa(h.TID)))
		if h.Gone {
			return Joined(" ", name, Say(Doubtful, "(gone)"))
		}
		return name
	}
	t := x.Thread(h.TID)
	if x.namesakes[t.Name] > 1 {
		return Joined(" ", Say(ThreadName, t.Name), Say(Aside, "("+strconv.Itoa(t.TID)+")"))
	}
	return Say(ThreadName, t.Name)
}

// Holding names the locks that a thread holds, as far as the report knows them.
func (x *Index) Holding(t *Thread) Phrase {
	locks := filtered(x.Holdings(t), func(r *Resource) bool { return r.Kind.IsLock() })
	if len(locks) == 0 {
		return nil
	}
	verb := "holds"
	if slices.ContainsFunc(locks, func(r *Resource) bool { return r.Any && len(r.Holders) > 1 }) {
		verb = "may hold"
	}
	return Joined(" ", prose(verb), Say(ResourceName, pattern(mapped(locks, func(r *Resource) string { return r.Name }))))
}

// Step words one step of a schedule.
func (x *Index) Step(s Step) Phrase {
	return Joined(" ", x.HolderName(Holder{TID: s.TID}), prose(s.Action), x.Title(x.Resource(s.Resource)))
}

// Order is the Predicate for one edge of a potential deadlock.
func (x *Index) Order(o Order) Phrase {
	if o.Owes != "" {
		return Joined(" ", x.request(o), prose(o.Owes))
	}
	return Joined(" ", x.request(o), prose("while it holds"), x.Title(x.Resource(o.Held)))
}

func (x *Index) request(o Order) Phrase {
	wanted := x.Resource(o.Wants)
	return Joined(" ", prose(wanted.Kind.asking()), x.Title(wanted))
}

// Site is a place in Stacks, with the words that introduce it.
type Site struct {
	Caption Phrase
	Stack   int
}

// Taking returns where a holder took a lock. The holder must have a TakenAt.
func (x *Index) Taking(r *Resource, h Holder) Site {
	return Site{Joined(" ", x.HolderName(h), prose("took"), x.Title(r), prose("at")), *h.TakenAt}
}

// Sites returns the stacks of an edge of a potential deadlock, in the order of time.
func (x *Index) Sites(o Order) []Site {
	asks := Site{Joined(" ", x.request(o), prose("at")), o.WantsAt}
	if o.Owes != "" {
		return []Site{asks}
	}
	asks.Caption = Joined(" ", prose("then"), asks.Caption)
	return []Site{{Joined(" ", prose("takes"), x.Title(x.Resource(o.Held)), prose("at")), o.HeldAt}, asks}
}

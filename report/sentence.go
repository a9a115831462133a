package report

import (
	"slices"
	"strings"
)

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

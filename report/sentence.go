package report

import (
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// Sentence says what a group's threads do: "flusher (4123) waits for journal_lock, held by rotator".
func (x *View) Sentence(g Group) Phrase { return Joined(" ", x.Subject(g), x.Predicate(g)) }

// Predicate is the Sentence without its subject.
func (x *View) Predicate(g Group) Phrase {
	t := g[0]
	if !g.SharesResource() {
		return x.Action(g)
	}
	r := x.Resource(t.Wait.Resource)
	return Joined(", ", x.action(g, Remark(Aside, r.Detail)), x.obstacle(g, r))
}

// Action says briefly what a group's threads do: "wait for journal_lock", "sleeps".
func (x *View) Action(g Group) Phrase { return x.action(g, nil) }

func (x *View) action(g Group, detail Phrase) Phrase {
	t := g[0]
	if t.Wait == nil {
		return Joined(" ", lasting(g, Agree(len(g), doing(t)), nil), x.Loop(t), kernelState(t))
	}
	action := Joined(" ", lasting(g, Agree(len(g), x.Verb(t)), x.object(g)), detail)
	if len(t.Wait.Or) > 0 {
		action = Joined(" ", action, Say(Aside, "or "+model.Count(len(t.Wait.Or), "other")))
	}
	if t.Wait.Inferred {
		action = Joined(" ", action, Say(Doubtful, "(inferred)"))
	}
	if limit := limitOf(t.Wait); limit != "" {
		action = Joined(" ", action, Say(Aside, limit))
	}
	return Joined(" ", action, kernelState(t))
}

// limitOf says how a wait may end by itself, or is "".
func limitOf(w *model.Wait) string {
	switch {
	case w.Alarm:
		return "perhaps with an alarm"
	case w.Timed:
		return "with a timeout"
	default:
		return ""
	}
}

// lasting joins a verb and its object, with how long the group's oldest has been at it: "waits 14 min for cache_lock".
func lasting(g Group, verb string, object Phrase) Phrase {
	age, youngest := g.Ages()
	if !age.IsTelling() {
		return Joined(" ", Words(verb), object)
	}
	span := age.String()
	if youngest.String() != span {
		span = "up to " + span
	}
	if first, rest, _ := strings.Cut(verb, " "); first == "waits" || first == "wait" {
		return Joined(" ", Words(first), Say(Aside, span), Words(rest), object)
	}
	return Joined(" ", Words(verb), object, Say(Aside, "for "+span))
}

// Waited is how long the oldest of a group has waited, as a remark.
func Waited(g Group) Phrase {
	if age, _ := g.Ages(); age.IsTelling() {
		return Remark(Aside, age.String())
	}
	return nil
}

func doing(t *model.Actor) string {
	switch {
	case t.Doing != "":
		return t.Doing
	case t.State == "":
		return "is not waiting"
	default:
		return "is " + string(t.State)
	}
}

func kernelState(t *model.Actor) Phrase {
	if t.State != model.Uninterruptible {
		return nil
	}
	return Say(Doubtful, "("+strings.TrimSuffix("D state: "+t.Wchan, ": ")+")")
}

// Verb is what stands between a waiting thread and its resource, such as "waits to read".
func (x *View) Verb(t *model.Actor) string {
	return verb(x.Resource(t.Wait.Resource).Kind, t.Wait.Mode)
}

// Asking is the verb for a request that may or may not have to wait.
func Asking(k model.Kind) string {
	if k.IsLock() {
		return "asks for"
	}
	return verb(k, "")
}

func verb(k model.Kind, mode model.Mode) string {
	hasMode := mode == model.Reading || mode == model.Writing
	switch {
	case k == model.Join:
		return "joins"
	case k == model.Barrier:
		return "waits at"
	case k == model.Spinlock:
		return "spins on"
	case k == model.Condvar || k == model.Semaphore || k == model.Futex:
		return "waits on"
	case k == model.Channel && mode == model.Reading:
		return "waits to receive from"
	case k == model.Channel && mode == model.Writing:
		return "waits to send to"
	case k == model.FileLock && mode == model.Reading:
		return "waits to read-lock"
	case k == model.FileLock:
		return "waits to lock"
	case k == model.RWLock && hasMode:
		return "waits to " + string(mode) + "-lock"
	case mode == model.Reading:
		return "waits to read from"
	case mode == model.Writing:
		return "waits to write to"
	default:
		return "waits for"
	}
}

// object names the resources that a group waits for.
func (x *View) object(g Group) Phrase {
	r := x.Resource(g[0].Wait.Resource)
	if !g.SharesResource() {
		return withNoun(r.Kind, pattern(list.Map(g, func(t *model.Actor) string { return x.Resource(t.Wait.Resource).Name })))
	}
	return x.Title(r)
}

// Title names a resource. A joined thread and a child go by their own names.
func (x *View) Title(r *model.Resource) Phrase {
	switch {
	case r.Kind == model.Join && len(r.Holders) > 0:
		return x.holders(r, nil)
	case r.Kind == model.Child && len(r.Holders) > 0:
		return Joined(" ", Words("child"), x.holders(x.byProcess(r), nil))
	default:
		return withNoun(r.Kind, r.Name)
	}
}

// byProcess returns a resource whose holders are their processes' leaders, which bear their names.
func (x *View) byProcess(r *model.Resource) *model.Resource {
	leaders := list.Map(r.Holders, func(h model.Holder) model.Holder {
		if x.IsPresent(&h) {
			p := x.Process(x.Actor(h.ID()).Process())
			return model.Holder{Host: p.Host, TID: p.PID, Name: p.String()}
		}
		return h
	})
	return &model.Resource{Holders: list.Distinct(leaders), Any: r.Any}
}

// withNoun says what kind of thing a variable is, where the verb does not. A name with a space describes itself.
func withNoun(kind model.Kind, name string) Phrase {
	noun := ""
	if !strings.Contains(name, " ") && !strings.Contains(name, string(kind)) {
		switch kind {
		case model.Condvar, model.Semaphore, model.Barrier, model.Futex, model.Channel, model.WaitGroup:
			noun = string(kind)
		default:
		}
	}
	return Joined(" ", Words(noun), Say(ResourceName, name))
}

// obstacle says who keeps a group from its resource.
func (x *View) obstacle(g Group, r *model.Resource) Phrase {
	var waiter *model.Actor
	if len(g) == 1 {
		waiter = g[0]
	}
	switch {
	case r.Kind == model.Join || r.Kind == model.Child:
		return nil
	case g[0].IsQueued() || len(r.Holders) > 0:
		return Joined(" ", Words(x.Relation(g[0])), x.Blocker(g[0], waiter))
	case r.Kind.IsLock():
		return Say(Doubtful, "holder unknown")
	default:
		return nil
	}
}

// Relation is what stands between a thread's resource and its Blockers, such as "held by".
func (x *View) Relation(t *model.Actor) string {
	switch kind := x.Resource(t.Wait.Resource).Kind; {
	case t.IsQueued():
		return "queued behind"
	case kind.IsStream() && t.Wait.Mode == model.Writing:
		return "to be read by"
	case kind.IsStream():
		return "to be written by"
	default:
		return KindRelation(kind)
	}
}

// KindRelation is what stands between a resource of some kind and its holders.
func KindRelation(k model.Kind) string {
	switch {
	case k == model.Once:
		return "being initialised by"
	case k.IsStream():
		return "other end at"
	case k == model.Join || k == model.Child:
		return "until the end of"
	case k.IsLock():
		return "held by"
	default:
		return "depends on"
	}
}

// Blocker names a thread's Blockers. If self is among them it is called "itself".
func (x *View) Blocker(t, self *model.Actor) Phrase {
	if t.IsQueued() {
		return Joined(" ", Words("the writer"), x.HolderName(model.HolderOf(t.Ahead())))
	}
	return x.holders(x.Resource(t.Wait.Resource), self)
}

// Holding names the locks that a thread holds, as far as the report knows them.
func (x *View) Holding(t *model.Actor) Phrase {
	locks := list.Filter(x.Holdings(t), func(r *model.Resource) bool { return r.Kind.IsLock() })
	if len(locks) == 0 {
		return nil
	}
	verb := "holds"
	if slices.ContainsFunc(locks, func(r *model.Resource) bool { return r.Any && len(r.Holders) > 1 }) {
		verb = "may hold"
	}
	return Joined(" ", Words(verb), Say(ResourceName, pattern(list.Map(locks, func(r *model.Resource) string { return r.Name }))))
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// mostNamed is how many holders or TIDs a sentence lists before it only counts them.
const mostNamed = 3

// Who names a thread in full: "flusher (4123)", with its process if the report has several.
func (x *View) Who(t *model.Actor) Phrase {
	id := t.ID().String()
	switch {
	case x.Lint != nil, t.Task != "" && !x.spansProcesses && t.Host == "" && x.Has(t.ID()) && x.nameCounts[t.Name] <= 1:
		return Say(ThreadName, t.Name)
	case !x.spansProcesses || !x.Has(t.ID()):
	case t.TID == t.PID:
		id = "pid " + id
	case t.Task != "" && t.Host == "" && (x.nameCounts[t.Name] <= 1 || isNamedByNumber(t)):
		id = fmt.Sprintf("in %s, pid %d", x.Process(t.Process()).Name, t.PID)
	default:
		id += fmt.Sprintf(" in %s, pid %d", x.Process(t.Process()).Name, t.PID)
	}
	return Joined(" ", Say(ThreadName, t.Name), Say(Aside, "("+id+")"))
}

// isNamedByNumber reports whether a task's name ends with the number in its ID, and so is unique in its process.
func isNamedByNumber(t *model.Actor) bool {
	number := func(s string) string { return s[len(strings.TrimRight(s, "0123456789")):] }
	return number(t.Task) != "" && number(t.Task) == number(t.Name)
}

// Several names a group: "36 x worker-*", with its process if the report has several.
func (x *View) Several(g Group) Phrase {
	return Joined(" ", Say(Aside, strconv.Itoa(len(g))+" x"), x.GroupName(g))
}

// GroupName is Several without the count.
func (x *View) GroupName(g Group) Phrase {
	names := g.Names()
	phrase := Say(ThreadName, names)
	hosts := g.hosts()
	if x.nameCounts[names] > len(g) && hosts == nil { // the name does not tell them from others
		phrase = Joined(" ", phrase, g.someTIDs(1))
	}
	if process := x.Process(g[0].Process()).Name; x.spansProcesses && process != names {
		phrase = Joined(" ", phrase, Say(Aside, "in "+process))
	}
	return Joined(" ", phrase, hosts)
}

// hosts says where a group is, in a report of several.
func (g Group) hosts() Phrase {
	switch {
	case g[0].Host == "":
		return nil
	case slices.ContainsFunc(g, func(a *model.Actor) bool { return a.Host != g[0].Host }):
		return Say(Aside, "on "+model.Count(len(list.Distinct(list.Map(g, func(a *model.Actor) string { return a.Host }))), "host"))
	default:
		return Say(Aside, "on "+g[0].Host)
	}
}

// Subject names one thread as Who does, and more as Several does.
func (x *View) Subject(g Group) Phrase {
	if len(g) == 1 {
		return x.Who(g[0])
	}
	return x.Several(g)
}

// Holders names a resource's holders, or says that a lock's are unknown.
func (x *View) Holders(r *model.Resource) Phrase {
	if len(r.Holders) == 0 && r.Kind.IsLock() {
		return Say(Doubtful, "unknown")
	}
	return x.holders(r, nil)
}

func (x *View) holders(r *model.Resource, self *model.Actor) Phrase {
	named := r.Holders
	if len(named) > mostNamed {
		named = named[:mostNamed-1]
	}
	names := list.Map(named, func(h model.Holder) Phrase {
		if self != nil && h.ID() == self.ID() && !h.Gone {
			return Say(ThreadName, "itself")
		}
		return x.HolderName(h)
	})
	if more := len(r.Holders) - len(named); more > 0 {
		names = append(names, Words(model.Count(more, "other")))
	}
	conjunction := " and "
	if r.Any {
		conjunction = " or "
	}
	list := enumerate(names, conjunction)
	if slices.ContainsFunc(named, func(h model.Holder) bool { return h.Evidence == model.Inferred }) {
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
func (x *View) HolderName(h model.Holder) Phrase {
	if h.Gone || !x.Has(h.ID()) {
		name := Say(ThreadName, cmp.Or(h.Name, "thread "+h.ID().String()))
		if h.Gone {
			return Joined(" ", name, Say(Doubtful, "(gone)"))
		}
		return name
	}
	t := x.Actor(h.ID())
	if x.nameCounts[t.Name] > 1 && t.Host == "" && isNamedByNumber(t) {
		return Joined(" ", Say(ThreadName, t.Name), Say(Aside, fmt.Sprintf("(pid %d)", t.PID)))
	}
	if x.nameCounts[t.Name] > 1 || t.Host != "" {
		return Joined(" ", Say(ThreadName, t.Name), Say(Aside, "("+t.ID().String()+")"))
	}
	return Say(ThreadName, t.Name)
}

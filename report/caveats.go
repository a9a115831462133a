package report

import (
	"fmt"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

var cycleBreakers = map[model.NoteKind]string{model.CatchesAlarm: "an alarm", model.AwaitsCancellation: "a cancellation"}

// Caveats are the blind spots of a look. The headline lists them, so that its verdict does not mislead.
func (x *View) Caveats() []string {
	var caveats []string
	state := func(word string, is func(model.Process) bool) {
		switch them := list.Filter(x.Processes, is); {
		case len(them) == 0:
		case len(x.Processes) == 1:
			caveats = append(caveats, "the process is "+word)
		case len(them) == 1:
			caveats = append(caveats, them[0].String()+" is "+word)
		default:
			caveats = append(caveats, model.Count(len(them), "process")+" are "+word)
		}
	}
	if hosts := x.Unanswered(); len(hosts) > 0 {
		caveats = append(caveats, fmt.Sprintf("%s gave no observation (%s)", model.Count(len(hosts), "host"), strings.Join(hosts, ", ")))
	}
	state("stopped", func(p model.Process) bool { return p.Stopped })
	state("frozen", func(p model.Process) bool { return p.Frozen })
	if held := x.Uninterruptible(); len(held) > 0 {
		caveat := model.Count(len(held), "thread") + " in D state"
		wchans := slices.DeleteFunc(list.Map(held, func(t *model.Actor) string { return t.Wchan }), func(w string) bool { return w == "" })
		if len(wchans) > 0 {
			caveat += " (" + pattern(wchans) + ")"
		}
		caveats = append(caveats, caveat)
	}
	for _, s := range x.Suspects {
		if breaker := cycleBreakers[s.Why.Kind]; breaker != "" {
			caveats = append(caveats, "there is a cycle of "+model.Count(len(s.Actors), nounFor(s.Actors))+" that only "+breaker+" could break")
			break
		}
		if s.Kind == model.UnconfirmedCycle {
			why := strings.TrimSuffix(s.Why.String(), ".")
			caveats = append(caveats, "a cycle of "+model.Count(len(s.Actors), nounFor(s.Actors))+" was seen but not confirmed ("+why+")")
			break
		}
	}
	if slices.ContainsFunc(x.Suspects, func(s model.Suspect) bool { return s.Kind == model.BystanderCycle }) {
		caveats = append(caveats, "there is a cycle that only an idle bystander could break")
	}
	if blind := len(list.Filter(x.AllActors(), func(a *model.Actor) bool { return a.State == model.Running && x.IsUnread(a) })); blind > 0 && len(x.Findings) == 0 && x.Survey == nil {
		caveats = append(caveats, model.Count(blind, "running thread")+" could not be read")
	}
	if len(x.Findings) == 0 {
		caveats = append(caveats, list.Distinct(slices.DeleteFunc(list.Map(x.Notes, model.Note.Caveat), func(s string) bool { return s == "" }))...)
	}
	if slices.ContainsFunc(x.Processes, func(p model.Process) bool { return p.Truncated }) {
		caveats = append(caveats, "the core file is truncated")
	} else if !x.TimedOut && x.Exploration == nil {
		state("read only in part", func(p model.Process) bool { return p.Incomplete })
	}
	if x.TimedOut {
		caveats = append(caveats, "the look timed out, so the report is partial")
	}
	return caveats
}

// Uninterruptible returns the threads in D state.
func (x *View) Uninterruptible() []*model.Actor {
	return list.Filter(x.AllActors(), func(t *model.Actor) bool { return t.State == model.Uninterruptible })
}

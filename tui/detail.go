package tui

import (
	"slices"
	"strconv"

	"lockspy/model"
	"lockspy/report"
)

// detail is what the detail pane tells of the selection.
type detail struct {
	names                          names
	title, holding, sentence, seen line
	evidence                       []line
	stack                          []entry
	frames                         int // how many entries are frames
	at                             int // the selected entry, or -1
}

// entry is a line of the stack: a frame, or else a remark.
type entry struct {
	run     model.Run
	process model.ProcessID
	remark  line
	isSite  bool // it is the innermost frame of the program's own code
}

func (s *scene) detail(of subject, withRuntime bool) detail {
	d := detail{names: s.names, at: -1}
	add := func(caption line, t *model.Actor, stack int) {
		frames := s.Stack(stack)
		switch site := frames.OwnSite(); {
		case withRuntime:
			d.addStack(caption, t.Process(), frames, site)
		case stack == t.Stack && t.Wait == nil: // only the library call says what it waits for
			d.addStack(caption, t.Process(), frames.FromCall(), site)
		default:
			d.addStack(caption, t.Process(), frames.Folded(), site)
		}
	}
	threads, resource := of.threads, of.resource
	if len(threads) > 0 {
		a := s.summarise(threads)
		d.title, d.sentence, d.seen = a.subject, a.predicate, a.progress.sentence()
	}
	switch link := of.link; {
	case link != nil && link.Order != nil:
		d.sentence = s.Order(*link.Order)
		for _, site := range s.Sites(*link.Order) {
			add(site.Caption, threads[0], site.Stack)
		}
	case link != nil && link.Verb != "" && link.Relation == "": // a step of a schedule
		if d.sentence = say(report.Prose, link.Verb); link.Resource != nil {
			d.sentence = words(d.sentence, s.Title(link.Resource))
		}
		add(nil, threads[0], link.Stack)
	case len(threads) > 0:
		t := threads[0]
		add(nil, t, t.Stack)
		if t.Gap != "" {
			d.stack = append(d.stack, entry{remark: report.Remark(report.Doubtful, t.Gap)})
		}
		if len(threads) == 1 {
			d.holding = s.Holding(t)
		}
		if s.summarise(threads).sharesResource {
			resource = s.Resource(t.Wait.Resource)
		}
	case resource != nil:
		d.title, d.sentence = say(report.ResourceName, resource.Name), s.describe(resource)
		if h := s.LeadOf(resource.Holders, nil); s.IsPresent(h) {
			holder := s.Actor(h.ID())
			d.sentence = report.Joined("; ", d.sentence, words(s.HolderName(*h), s.Action(report.Group{holder})))
			add(words(s.Who(holder), say(report.Prose, "is at")), holder, holder.Stack)
		} else if waiters := s.Waiters(resource); len(waiters) > 0 {
			add(words(s.Who(waiters[0]), say(report.Prose, "waits at")), waiters[0], waiters[0].Stack)
		}
	}
	if resource != nil {
		d.evidence = s.evidence(resource, s.lead(of))
		if h := s.LeadOf(resource.Holders, nil); h != nil && h.TakenAt != nil {
			site := s.Taking(resource, *h)
			add(site.Caption, s.Actor(h.ID()), site.Stack)
		}
	}
	return d
}

func (d *detail) addStack(caption line, process model.ProcessID, stack model.Stack, site model.Frame) {
	if caption != nil {
		d.stack = append(d.stack, entry{remark: caption})
	}
	d.stack = slices.Grow(d.stack, len(stack))
	for _, run := range stack.Runs() {
		d.stack, d.frames = append(d.stack, entry{run: run, process: process, isSite: run.Frame == site}), d.frames+1
	}
}

// withFrame selects a frame by its number or, if that is negative, the first of the program's own code.
func (d detail) withFrame(frame int) detail {
	if frame < 0 {
		if d.at = slices.IndexFunc(d.stack, func(e entry) bool { return e.isSite }); d.at >= 0 {
			return d
		}
	}
	for i := range d.stack {
		if d.stack[i].remark == nil {
			if d.at, frame = i, frame-1; frame < 0 {
				break
			}
		}
	}
	return d
}

// frame returns the number of the selected frame.
func (d detail) frame() int {
	n := 0
	for _, e := range d.stack[:max(d.at, 0)] {
		if e.remark == nil {
			n++
		}
	}
	return n
}

func (d detail) selected() entry {
	if d.at < 0 {
		return entry{}
	}
	return d.stack[d.at]
}

func (d detail) sourceName() sourceName {
	return sourceName{d.selected().process, d.selected().run.File}
}

func (s *scene) describe(r *model.Resource) line {
	var holders line
	if names := s.Holders(r); names != nil {
		holders = words(say(report.Prose, report.KindRelation(r.Kind)), names)
	}
	waiters := say(report.Prose, model.Count(len(s.Waiters(r)), "waiter"))
	return report.Joined(", ", say(report.Prose, string(r.Kind)), say(report.Prose, r.Detail), holders, waiters)
}

// evidence says how each holder is known, the lead first, and then where the resource lies.
func (s *scene) evidence(r *model.Resource, lead *model.Holder) []line {
	const most = 4
	var lines []line
	holders := slices.Clone(r.Holders[:min(len(r.Holders), most)])
	if i := slices.IndexFunc(holders, func(h model.Holder) bool { return lead != nil && h.ID() == lead.ID() }); i > 0 {
		holders[0], holders[i] = holders[i], holders[0]
	}
	for _, h := range holders {
		how := say(calm, h.Evidence.String())
		if h.Evidence == model.Inferred {
			how = say(report.Doubtful, h.Evidence.String())
		}
		if len(r.Holders) > 1 {
			how = words(how, say(report.Prose, "for"), s.HolderName(h))
		}
		lines = append(lines, report.Joined(": ", how, say(report.Prose, h.Source)))
	}
	if more := len(r.Holders) - most; more > 0 {
		lines = append(lines, say(report.Aside, "and "+strconv.Itoa(more)+" more"))
	}
	switch where := "the " + string(r.Kind) + " at " + r.Address.String(); {
	case r.Address == 0:
	case len(lines) == 0:
		lines = append(lines, say(report.Prose, where+" names no holder"))
	default:
		lines = append(lines, say(report.Aside, "for "+where))
	}
	return lines
}

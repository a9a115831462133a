// Package fleet follows a hang across hosts. Each runs its own lockspy, through a command such as
// ssh, and sends an observation. These are joined at the ends of their TCP connections and judged as one.
//
// The first round is a survey of every host, or a look at the processes that were named. Later ones
// are needed only if a hang seems to leave its host: they find the far ends that are missing, and
// then look again to see that nothing has moved.
package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"lockspy/internal/list"
	"lockspy/judge"
	"lockspy/model"
)

const (
	mostAtOnce = 64
	// mostRounds bounds how many hosts a wait is followed through, one after another.
	mostRounds = 32
	// mostFarEnds bounds the connections that one round asks about.
	mostFarEnds = 128
)

// Fleet is some hosts, and the way to reach them.
type Fleet struct {
	Hosts []string
	Via   Via
	// Here, if set, is the one of Hosts that is this machine, and Self the program to run for it.
	Here, Self string
	// Version is that of lockspy, which every host must have too.
	Version string
	LookOptions
	// Progress, if set, is told of each change in a round: how many hosts it asks, and which have yet to answer.
	Progress func(round, asked int, pending []string)
}

// host is what one look at the fleet knows of a host.
type host struct {
	name string
	// report is its last answer, if it has given one.
	report  *model.Report
	survey  model.Survey
	machine model.Machine
	failure error
	// named are the processes that the user asked about, and wanted those that further rounds are to read.
	named, wanted map[int]bool
}

// look is one look at the fleet.
type look struct {
	*Fleet
	isSurvey bool
	began    time.Time
	hosts    []*host
	byName   map[string]*host
	round    int
}

// Look reports on some processes and on what their waits lead to or, with none, on all that is hung.
// A host that fails is named in the report, and counts as able to proceed.
func (f *Fleet) Look(ctx context.Context, targets []model.ProcessID) (*model.Report, error) {
	l := &look{Fleet: f, isSurvey: len(targets) == 0, began: time.Now(), byName: map[string]*host{}}
	for _, name := range list.Distinct(slices.Concat(f.Hosts, list.Map(targets, func(p model.ProcessID) string { return p.Host }))) {
		l.byName[name] = &host{name: name, named: map[int]bool{}, wanted: map[int]bool{}}
		l.hosts = append(l.hosts, l.byName[name])
	}
	l.want(targets)
	l.askAll(ctx, list.Filter(l.hosts, func(h *host) bool { return l.isSurvey || len(h.wanted) > 0 }), nil)

	before, sought, settled := &model.Observation{}, map[model.Ends]bool{}, false
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		joined := l.join(l.hosts)
		seen := judge.Judge(joined)
		next := l.leadsOf(seen)
		missing := list.Filter(list.Map(next.open, func(e judge.OpenEnd) model.Ends { return e.Ends }), func(e model.Ends) bool { return !sought[e] })
		missing = missing[:min(len(missing), mostFarEnds)]
		if grew := l.want(next.processes); len(missing) == 0 && (!next.crosses || settled && !grew) || l.round == mostRounds {
			if next.crosses {
				seen = judge.Confirm(before, joined)
			}
			return l.finish(seen, list.Filter(next.open, func(e judge.OpenEnd) bool { return sought[e.Ends] })), nil
		}
		for _, ends := range missing {
			sought[ends] = true
		}
		asked := list.Filter(l.hosts, func(h *host) bool { return h.failure == nil && (len(missing) > 0 || next.hosts[h.name]) })
		earlier := list.Map(asked, func(h *host) *host { return new(*h) })
		l.askAll(ctx, asked, missing)
		before, settled = l.join(list.Filter(earlier, func(h *host) bool { return l.byName[h.name].failure == nil })), len(missing) == 0
	}
}

// want has further rounds read some processes, and reports whether any is new.
func (l *look) want(processes []model.ProcessID) (grew bool) {
	for _, p := range processes {
		if h := l.byName[p.Host]; !h.wanted[p.PID] {
			h.wanted[p.PID], grew = true, true
		}
	}
	return grew
}

// askAll is one round.
func (l *look) askAll(ctx context.Context, hosts []*host, connections []model.Ends) {
	l.round++
	var mu sync.Mutex
	pending := list.Map(hosts, func(h *host) string { return h.name })
	tell := func(answered string) {
		mu.Lock()
		defer mu.Unlock()
		if pending = slices.DeleteFunc(pending, func(name string) bool { return name == answered }); l.Progress != nil {
			l.Progress(l.round, len(hosts), pending)
		}
	}
	tell("")
	var all sync.WaitGroup
	turns := make(chan struct{}, mostAtOnce)
	for _, h := range hosts {
		turns <- struct{}{}
		all.Go(func() {
			l.askOne(ctx, h, connections)
			tell(h.name)
			<-turns
		})
	}
	all.Wait()
}

func (l *look) askOne(ctx context.Context, h *host, connections []model.Ends) {
	q := request{LookOptions: l.LookOptions, pids: slices.Sorted(maps.Keys(h.wanted)), again: l.round > 1, connections: connections}
	q.Tree, q.NoStop = q.Tree && !q.again, q.NoStop || l.isSurvey
	lockspy := l.Via.lockspyOn(h.name)
	if h.name == l.Here {
		lockspy = []string{l.Self}
	}
	r, err := ask(ctx, lockspy, l.Version, q)
	if h.failure = err; err == nil {
		l.receive(h, r)
	}
}

func (l *look) receive(h *host, answer *model.Report) {
	r := answer.On(h.name)
	if h.report != nil { // what the first round missed, no later one has looked for
		r.TimedOut = r.TimedOut || h.report.TimedOut
		r.Notes = append(r.Notes, list.Filter(h.report.Notes, func(n model.Note) bool { return n.Kind == model.NoSockets })...)
	}
	if h.report, h.machine = r, answer.Machine; r.Survey != nil {
		h.survey = *r.Survey
	}
	for i := range r.Processes {
		switch p := &r.Processes[i]; {
		case l.isSurvey:
		case l.round > 1:
			p.Followed = !h.named[p.PID]
		case !p.Followed:
			h.named[p.PID] = true
		}
	}
	if l.round == 1 { // a thread's ID may have been given for its process's
		h.wanted = maps.Clone(h.named)
	}
}

package diagnose

import (
	"strconv"

	"lockspy/internal/cgroup"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// observer builds the observation of some subjects, as far as judging needs it: without stacks or names.
type observer struct {
	model.Observation
	// readings are the decoders' own, in the order of Resources.
	readings []*mutexstate.Resource
	// readers are the subjects that have a waiter, by the resource's ID.
	readers map[string][]*subject

	byKey map[model.Key]int
	// resourceIDs are by the decoders' waits, which threads share.
	resourceIDs map[*mutexstate.Wait]string
	waits       []model.Wait
}

func observe(subjects []*subject) *observer {
	o := &observer{readers: map[string][]*subject{}, byKey: map[model.Key]int{}, resourceIDs: map[*mutexstate.Wait]string{}}
	count, waiting := 0, 0
	for _, s := range subjects {
		count, waiting = count+len(s.Threads), waiting+len(s.waits)
	}
	o.Threads, o.waits = make([]model.Actor, 0, count), make([]model.Wait, 0, waiting)
	for _, s := range subjects {
		process := describeProcess(s.Process, s.asked)
		process.Handlers = s.CatchesSignals()
		o.Processes = append(o.Processes, process)
		for _, t := range s.Threads {
			o.Threads = append(o.Threads, o.actor(s, t))
		}
	}
	return o
}

func (o *observer) actor(s *subject, t *snapshot.Thread) model.Actor {
	a, wait := describeThread(s.Process, t), s.waits[t.TID]
	if wait == nil {
		if t.Call != nil {
			a.Call = t.Call.Name
		}
		return a
	}
	if o.resourceIDs[wait] == "" {
		o.resourceIDs[wait] = o.resourceID(s, wait.Resource)
	}
	o.waits = append(o.waits, model.Wait{
		Resource: o.resourceIDs[wait], Age: a.Asleep, Timed: wait.Timed, Woken: wait.Woken, Mode: wait.Mode,
		Inferred: wait.Guessed, HeldBack: wait.HeldBack, Behind: wait.Behind,
	})
	a.Wait, a.Unsettled = &o.waits[len(o.waits)-1], s.unsettled[t.TID]
	if wait.IsEndless() && wait.Kind.IsLock() {
		a.InHandler, a.Migrates = s.InHandler(t), s.RunsTasks(t)
	}
	return a
}

// resourceID adds a resource, unless another process has given the same reading of it.
func (o *observer) resourceID(s *subject, r *mutexstate.Resource) string {
	i, known := o.byKey[r.Key]
	if !known || o.readings[i] != r && !o.Resources[i].Agrees(&r.Resource) {
		i = len(o.Resources)
		o.byKey[r.Key], o.readings, o.Resources = i, append(o.readings, r), append(o.Resources, r.Resource)
		o.Resources[i].ID, o.Resources[i].PID = "r"+strconv.Itoa(i+1), s.PID
	}
	id := o.Resources[i].ID
	o.readers[id] = append(o.readers[id], s)
	return id
}

func (l *look) emptyObservation() model.Observation {
	o := model.Observation{Taken: l.began, StalledAfter: model.AgeOf(l.options.StalledAfter)}
	if l.survey != nil {
		o.Survey = new(*l.survey)
	}
	return o
}

func describeProcess(p *snapshot.Process, asked bool) model.Process {
	process := model.Process{
		PID: p.PID, Name: p.Name, Executable: p.Executable, Followed: !asked, Core: p.Dumped, Truncated: p.Truncated,
		Incomplete: p.Incomplete, Stopped: p.Stopped, Frozen: p.Frozen, Forked: p.Forked,
	}
	process.Container, process.Unit = cgroup.Owner(p.Cgroup)
	return process
}

var states = [...]model.State{
	snapshot.Running: model.Running, snapshot.Sleeping: model.Sleeping,
	snapshot.Uninterruptible: model.Uninterruptible, snapshot.Stopped: model.Stopped,
}

func describeThread(p *snapshot.Process, t *snapshot.Thread) model.Actor {
	thread := model.Actor{PID: p.PID, TID: t.TID, Name: t.Name, State: states[t.State], Switches: t.Switches, OwnSwitches: t.OwnSwitches, Asleep: model.AgeOf(t.Asleep)}
	if t.State == snapshot.Uninterruptible {
		thread.Wchan = t.Wchan
	}
	return thread
}

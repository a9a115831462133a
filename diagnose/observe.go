package diagnose

import (
	"slices"
	"strconv"

	"lockspy/internal/cgroup"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/snapshot"
)

// observer builds the observation of some subjects, as far as judging needs it: without stacks or names.
type observer struct {
	model.Observation
	// readings are the decoders' own, in the order of Resources.
	readings []*mutexstate.Resource
	// readers are the subjects that have a waiter, by the resource's ID.
	readers map[string][]*subject

	// revision tells whether the subjects have changed since.
	revision int

	byKey map[model.Key]int
	// resourceIDs are by the decoders' waits, which threads share.
	resourceIDs map[*mutexstate.Wait][]string
	waits       []model.Wait
}

func observe(subjects []*subject) *observer {
	o := &observer{readers: map[string][]*subject{}, byKey: map[model.Key]int{}, resourceIDs: map[*mutexstate.Wait][]string{}}
	o.revision = revisionOf(subjects)
	count, waiting := 0, 0
	for _, s := range subjects {
		count, waiting = count+len(s.Threads), waiting+len(s.waits)+len(s.tasks)
	}
	o.Threads, o.waits = make([]model.Actor, 0, count), make([]model.Wait, 0, waiting)
	for _, s := range subjects {
		process := describeProcess(s.Process, s.asked)
		process.Handlers = s.CatchesSignals()
		o.Processes = append(o.Processes, process)
		for _, t := range s.Threads {
			o.Threads = append(o.Threads, o.thread(s, t))
		}
		o.Tasks = slices.Grow(o.Tasks, len(s.tasks))
		for _, task := range s.tasks {
			o.Tasks = append(o.Tasks, o.task(s, task))
		}
	}
	return o
}

func revisionOf(subjects []*subject) (sum int) {
	for _, s := range subjects {
		sum += s.revision + len(s.unsettled)
	}
	return sum
}

func (o *observer) thread(s *subject, t *snapshot.Thread) model.Actor {
	a, wait := describeThread(s.Process, t), s.waits[t.TID]
	switch o.setWait(s, &a, wait); {
	case wait == nil && t.Call != nil:
		a.Call = t.Call.Name
	case wait.IsEndless() && wait.Kind.IsLock():
		a.InHandler, a.Migrates = s.InHandler(t), s.RunsTasks(t)
	}
	if len(s.runtimes) > 0 {
		described := a // apart, so that only this escapes to the heap
		s.runtimes.Describe(t, &described)
		return described
	}
	return a
}

func (o *observer) task(s *subject, t *runtimes.Task) model.Actor {
	const exactInJSON = 1<<53 - 1
	a := model.Actor{
		PID: s.PID, Task: t.ID, Carrier: t.Carrier, Name: t.Name, State: t.State, Doing: t.Doing, Call: t.Call,
		Internal: t.Internal, Asleep: model.AgeOf(t.Asleep), Switches: t.Progress & exactInJSON,
	}
	o.setWait(s, &a, t.Wait)
	return a
}

func (o *observer) setWait(s *subject, a *model.Actor, wait *mutexstate.Wait) {
	if wait == nil {
		return
	}
	ids := o.resourceIDs[wait]
	if ids == nil {
		ids = list.Map(wait.Resources(), func(r *mutexstate.Resource) string { return o.resourceID(s, r) })
		o.resourceIDs[wait] = ids
	}
	o.waits = append(o.waits, model.Wait{
		Resource: ids[0], Age: a.Asleep, Timed: wait.Timed, Alarm: wait.Alarm, Woken: wait.Woken, Idle: wait.Idle, Mode: wait.Mode,
		Cancellable: wait.Cancellable, Inferred: wait.Guessed, HeldBack: wait.HeldBack, Behind: wait.Behind, BehindTask: wait.BehindTask,
	})
	if a.Wait, a.Unsettled = &o.waits[len(o.waits)-1], s.unsettled[a.ID()]; len(ids) > 1 {
		a.Wait.Or = ids[1:]
	}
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

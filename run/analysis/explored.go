package analysis

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
	"lockspy/run/predict"
	"lockspy/run/trace"
)

// explored builds the report of a steered run.
type explored struct {
	*builder
	run       *steer.Run
	processes map[int]*predict.Process
}

// Explored returns the report of a steered run that has hung or failed. Empty is a report that has only the command's
// process. A doubt makes the findings only likely.
func (f *Analysis) Explored(run *steer.Run, empty *model.Report, doubt model.Note) *model.Report {
	e := &explored{builder: newBuilder(cmp.Or(run.Hang, empty), f.symbols), run: run, processes: map[int]*predict.Process{}}
	for i := range run.Events {
		if event := &run.Events[i]; event.Kind == trace.Module {
			f.symbols.addModule(event)
			e.process(int(event.Thread)).Modules[event.Object] = event.Value
		} else {
			f.symbols.addStack(event)
		}
	}
	switch {
	case run.Hang == nil:
		e.Findings = []model.Finding{e.failure()}
	case len(e.Findings) == 0:
		e.Findings = []model.Finding{e.endless()}
	}
	e.Suspects = nil
	e.addTakings()
	e.SortFindings()
	first := &e.Findings[0]
	first.Turns = run.Turns()
	first.Schedule = e.schedule(first)
	for i := range e.Findings {
		if doubt.IsSet() && e.Findings[i].Kind == model.Failure {
			e.Findings[i].Certainty, e.Findings[i].Doubt = model.Likely, doubt
		} else if doubt.IsSet() && i == 0 { // the look has judged a hang, whatever led to it
			e.Notes = append(e.Notes, doubt)
		}
	}
	e.Notes = append(e.Notes, f.symbols.gaps()...)
	return e.Report
}

// RaceGaps returns the notes on code that a search for races has left unchecked.
func (f *Analysis) RaceGaps() []model.Note {
	return list.Filter(f.search.notes, func(n model.Note) bool { return !n.TellsOfRaceSearch() })
}

func (e *explored) process(pid int) *predict.Process {
	if e.processes[pid] == nil {
		e.processes[pid] = &predict.Process{PID: pid, Modules: map[uint64]uint64{}}
		if i := slices.IndexFunc(e.run.Tasks, func(t *steer.Task) bool { return t.PID == pid }); i >= 0 {
			e.processes[pid].Name = cmp.Or(e.run.Tasks[i].Name, e.Processes[0].Name)
		}
	}
	return e.processes[pid]
}

// actor returns a thread's TID, and adds the thread if no look has seen it.
func (e *explored) actor(thread *explore.Thread) int {
	task := e.run.Tasks[thread.ID]
	if !e.threads[task.TID] {
		e.thread(&predict.Thread{Process: e.process(task.PID), TID: task.TID, Name: task.Name}, noStack)
		e.Threads[len(e.Threads)-1].Doing = "has ended"
	}
	return task.TID
}

// failure blames the thread that has crashed, or else the one that went last.
func (e *explored) failure() model.Finding {
	run := e.run
	exit := &model.Exit{Status: run.Status.ExitStatus(), Output: run.Output}
	if run.Status.Signaled() {
		exit.Status, exit.Signal = 128+int(run.Status.Signal()), unix.SignalName(run.Status.Signal())
	}
	stack, doing, tid := model.Stack{}, "went last", run.PID
	switch {
	case run.Crash != nil:
		tid, stack, doing, exit.Signal = e.actor(run.Crash.Task.Thread), crashStack(run.Crash), "crashes", unix.SignalName(run.Crash.Signal)
	case len(run.Steps) > 0:
		last := run.Steps[len(run.Steps)-1]
		if tid, stack = e.actor(last.Thread), e.symbols.stack(last.Stack); last.Op == explore.Exit {
			doing = "exits"
		}
	default:
		e.Threads, doing = append(e.Threads, model.Actor{PID: tid, TID: tid, Name: e.Processes[0].Name}), "exits"
	}
	if !slices.ContainsFunc(stack, func(f model.Frame) bool { return !f.Runtime }) && doing == "exits" {
		stack = model.Stack{} // main has returned
	}
	blamed := &e.Threads[slices.IndexFunc(e.Threads, func(a model.Actor) bool { return a.TID == tid })]
	blamed.Stack, blamed.Doing = len(e.Stacks), doing
	e.Stacks = append(e.Stacks, stack)
	return model.Finding{Kind: model.Failure, Certainty: model.Proven, Actors: []model.ID{{TID: tid}}, Exit: exit}
}

// crashStack leaves out the handler in which the thread was parked.
func crashStack(crash *steer.Crash) model.Stack {
	if crash.Look == nil {
		return model.Stack{}
	}
	x, id := model.NewIndex(crash.Look), model.ID{TID: crash.Task.TID}
	if !x.Has(id) {
		return model.Stack{}
	}
	stack := x.Stack(x.Actor(id).Stack)
	return stack[slices.IndexFunc(stack, func(f model.Frame) bool { return f.Signal })+1:]
}

// endless is the finding for a run that does not end, though a live thread keeps the look from calling it hung.
func (e *explored) endless() model.Finding {
	x := model.NewIndex(e.Report)
	f := model.Finding{
		Kind: model.Stuck, Certainty: model.Likely, Doubt: model.Note{Kind: model.OutlastedOthers},
		Cause: "Under this schedule the command does not end, while under others it does.",
	}
	for _, task := range e.run.Tasks {
		switch id := (model.ID{TID: task.TID}); {
		case !task.Blocked || !x.Has(id) || !x.Actor(id).Wait.IsEndless():
		case task.Next().Op == explore.Join:
			f.Blocked = append(f.Blocked, id)
		default:
			f.Actors = append(f.Actors, id)
		}
	}
	if len(f.Actors) == 0 {
		steered := func(id model.ID) bool {
			return slices.ContainsFunc(e.run.Tasks, func(t *steer.Task) bool { return t.TID == id.TID })
		}
		all := list.Filter(list.Map(x.AllActors(), (*model.Actor).ID), func(id model.ID) bool { return !slices.Contains(f.Blocked, id) })
		if f.Actors = list.Filter(all, steered); len(f.Actors) == 0 {
			f.Actors, f.Blocked = list.Map(x.AllActors(), (*model.Actor).ID), nil
		}
	}
	return f
}

// addTakings tells where each held lock was taken.
func (e *explored) addTakings() {
	for i := range e.Resources {
		r := &e.Resources[i]
		for j, holder := range r.Holders {
			for _, task := range e.run.Tasks {
				at := slices.IndexFunc(task.Held, func(o *explore.Object) bool { return o.Address == uint64(r.Address) })
				if task.TID != holder.TID || at < 0 || !task.Blocked && task.State != explore.Ended {
					continue
				}
				for _, hold := range task.Held[at].Holds {
					if hold.Thread == task.Thread && hold.Stack != noStack {
						r.Holders[j].TakenAt = new(e.stack(hold.Stack))
					}
				}
			}
		}
	}
}

// schedule returns the steps that a person needs of the finding's turns, and then those at which its threads are blocked.
func (e *explored) schedule(f *model.Finding) (schedule []model.Step) {
	taken := 0
	for _, turn := range f.Turns {
		taken += turn.Steps
	}
	for _, s := range e.run.Steps[:taken] {
		if step, matters := e.step(s); matters {
			schedule = append(schedule, step)
		}
	}
	for _, s := range e.run.Pending() {
		task := e.run.Tasks[s.Thread.ID]
		if !task.Blocked || !slices.Contains(slices.Concat(f.Actors, f.Blocked), model.ID{TID: task.TID}) {
			continue
		}
		if step, matters := e.step(s); matters {
			step.Action, step.Blocked = cmp.Or(wordsOf(s.Op).blocked, "waits for"), true
			schedule = append(schedule, step)
		}
	}
	return schedule
}

func (e *explored) step(s explore.Step) (step model.Step, matters bool) {
	words := wordsOf(s.Op)
	if words.operation == "" {
		return step, false
	}
	step = model.Step{TID: e.actor(s.Thread), Operation: words.operation, Action: words.action, Count: s.Count, Stack: e.stack(s.Stack)}
	if s.Object != nil && s.Op != explore.End {
		step.Resource = e.object(s.Object, s.Thread)
	}
	switch {
	case s.GaveUp && s.Flags.Has(explore.Try):
		step.Operation, step.Action = model.OpGiveUp, "tries in vain for"
	case s.GaveUp && s.Flags.Has(explore.Interrupted):
		step.Operation, step.Action = model.OpGiveUp, "is interrupted"
	case s.GaveUp:
		step.Operation, step.Action = model.OpGiveUp, "times out on"
	case s.Op == explore.Once && s.IsShared():
		step.Operation, step.Action = model.OpPass, "passes"
	case s.Op == explore.Nap && s.Timeout == 0:
		step.Action = "yields"
	case s.Op == explore.Exit:
		step.Stack = e.stack(noStack)
	}
	return step, true
}

// object returns the ID of an object's resource, which the look may have already.
func (e *explored) object(o *explore.Object, user *explore.Thread) string {
	p := e.process(e.run.Tasks[user.ID].PID)
	if e.resources[o] != "" {
		return e.resources[o]
	}
	if o.Thread != nil {
		tid := e.actor(o.Thread)
		e.resources[o] = e.resource(&predict.Thread{Name: e.run.Tasks[o.Thread.ID].Name}, p, model.Join, 0)
		e.Resources[len(e.Resources)-1].Holders = []model.Holder{{PID: p.PID, TID: tid, Evidence: model.Recorded}}
		return e.resources[o]
	}
	if i := slices.IndexFunc(e.Resources, func(r model.Resource) bool { return r.PID == p.PID && uint64(r.Address) == o.Address }); i >= 0 {
		e.resources[o] = e.Resources[i].ID
	}
	kinds := [...]model.Kind{
		explore.Mutex: model.Mutex, explore.RWLock: model.RWLock, explore.Spinlock: model.Spinlock, explore.OnceControl: model.Once,
		explore.Semaphore: model.Semaphore, explore.Condition: model.Condvar, explore.Futex: model.Futex, explore.Barrier: model.Barrier,
		explore.Memory: model.Memory,
	}
	return e.resource(o, p, kinds[o.Sort], o.Address)
}

// stepWords is how a report speaks of a step that was taken, and of one that never could be.
type stepWords struct {
	operation       model.Operation
	action, blocked string
}

func wordsOf(op explore.Op) stepWords {
	return [...]stepWords{
		explore.Create:    {model.OpCreate, "starts", ""},
		explore.End:       {model.OpEnd, "ends", ""},
		explore.Join:      {model.OpJoin, "joins", "waits to join"},
		explore.Cancel:    {model.OpCancel, "cancels", ""},
		explore.Exit:      {model.OpExit, "ends the process", ""},
		explore.Lock:      {model.OpLock, "takes", ""},
		explore.ReadLock:  {model.OpReadLock, "read-locks", "waits to read-lock"},
		explore.Unlock:    {model.OpUnlock, "releases", ""},
		explore.Once:      {model.OpLock, "enters", ""},
		explore.Take:      {model.OpTake, "takes from", "waits on"},
		explore.Post:      {model.OpPost, "posts", ""},
		explore.Wait:      {model.OpWait, "waits on", ""},
		explore.Wake:      {model.OpWake, "is woken from", "is never woken from"},
		explore.Signal:    {model.OpSignal, "signals", ""},
		explore.Broadcast: {model.OpBroadcast, "broadcasts on", ""},
		explore.Arrive:    {model.OpArrive, "arrives at", ""},
		explore.Nap:       {model.OpSleep, "ends its sleep", ""},
		explore.Load:      {model.OpRead, "reads", ""},
		explore.Store:     {model.OpWrite, "writes", ""},
		explore.Pass:      {model.OpPass, "passes", "waits at"},
	}[op]
}

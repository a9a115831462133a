package diagnose

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"lockspy/internal/parallel"
	"lockspy/judge"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/mutexstate/infer"
	"lockspy/mutexstate/library"
	"lockspy/runtimes"
	"lockspy/snapshot"
)

// subject is a process that is being looked at.
type subject struct {
	*mutexstate.Target
	runtimes runtimes.Set
	holders  *infer.Holders
	fibers   *library.Fibers
	// asked is set unless only a wait led to it.
	asked bool
	// telling is set if it has a wait that is unlike idling, or such a wait leads to it.
	telling bool
	effort  mutexstate.Effort
	waits   map[int]*mutexstate.Wait // by TID
	tasks   []*runtimes.Task
	// task finds one of tasks by its ID.
	task func() map[string]*runtimes.Task
	// unsettled are the actors that would not keep still, and so count as able to proceed.
	unsettled map[model.ID]bool
	// unwound is set once unwindAll has run.
	unwound bool
	// revision counts the changes to its threads and waits.
	revision int
}

func (l *look) newTarget(p *snapshot.Process) *mutexstate.Target {
	return mutexstate.NewTarget(p, l.options.Files)
}

// readUnwinding reads a process with its stacks. Past the first few hundred threads it unwinds each as it
// comes, and lets the copy go: most are idle workers, and to keep the copies would cost more than to make them.
func (l *look) readUnwinding(id int) (t *mutexstate.Target, err error) {
	const keptBytes = 512 << 10
	const mostFailures = 100 // in a row, as in a JVM, whose stacks need its own tables
	p, err := l.host.Process(l.patient(), id, func(p *snapshot.Process) func(*snapshot.Thread) bool {
		target := l.newTarget(p)
		t = target
		var copied, failed atomic.Int64
		return func(thread *snapshot.Thread) bool {
			if copied.Add(int64(len(thread.Stack))) < keptBytes || failed.Load() > mostFailures {
				return true
			}
			isUnwound := target.UnwindPlain(thread)
			if isUnwound {
				failed.Store(0)
			} else {
				failed.Add(1)
			}
			return !isUnwound
		}
	})
	if err == nil && t == nil {
		t = l.newTarget(p)
	}
	return t, err
}

func (l *look) newSubject(t *mutexstate.Target, effort mutexstate.Effort) *subject {
	s := &subject{Target: t, effort: effort, unsettled: map[model.ID]bool{}}
	s.Recorded, s.Disowned = l.options.Holders, l.options.Disowned
	s.runtimes, s.holders, s.fibers = findRuntimes(s.Target), infer.New(s.Target), library.NewFibers(s.Target)
	if s.RuntimeOwns = s.runtimes.OwnsHandler; l.host != nil {
		s.DutiesIn = l.dutiesIn
	}
	return s
}

func (l *look) add(s *subject, asked bool) *subject {
	s.asked = asked
	l.subjects = append(l.subjects, s)
	l.byPID[s.PID] = s
	return s
}

// read decodes a subject's waits, and asks for more registers where they would tell more.
// Without everyStack, stacks matter only as far as a wait does.
func (l *look) read(s *subject, everyStack bool) {
	if everyStack {
		s.unwindAll()
	}
	s.decode(l.kernel)
	tried := map[int]bool{}
	// A first round can reveal a spinlock, whose holder then has to be inferred.
	for round := 0; round < 2 && l.host != nil; round++ {
		inferring := slices.ContainsFunc(s.Threads, func(t *snapshot.Thread) bool {
			wait := s.waits[t.TID]
			return wait.IsEndless() && wait.Ownerless && (wait.Restless || l.host.Recheck(s.Process, t)[0] == t)
		})
		var wanted []*snapshot.Thread
		for _, t := range s.Threads {
			if _, complete := t.Regs.Get(s.Arch.CalleeSaved[0]); !complete && !tried[t.TID] && (inferring && s.holders.WantsRegisters(t) || s.lacksRegisters(t, everyStack)) {
				tried[t.TID] = true
				wanted = append(wanted, t)
			}
		}
		if len(wanted) == 0 {
			return
		}
		learned := l.host.Complete(l.patient(), s.Process, wanted)
		if len(learned) == 0 {
			return
		}
		s.update(learned, nil)
		s.decode(l.kernel)
	}
}

func (s *subject) unwindAll() {
	s.unwound = true
	parallel.For(len(s.Threads), 32, func(i int) { s.Stack(s.Threads[i]) })
}

func (s *subject) lacksRegisters(t *snapshot.Thread, forStack bool) bool {
	if wait := s.waits[t.TID]; wait != nil && (wait.Guessed || wait.WantsRegisters) || t.State == snapshot.Stopped && t.Call == nil {
		return true
	}
	return forStack && (t.State == snapshot.Running || s.Stack(t).NeedsRegisters)
}

func (s *subject) decode(kernel snapshot.Kernel) {
	s.revision++
	pass := s.newPass(kernel, s.effort)
	waits := pass.Waits()
	tasks := s.runtimes.Tasks(pass, waits)
	s.tasks, s.task = tasks, sync.OnceValue(func() map[string]*runtimes.Task { return byID(tasks) })
	s.holders.Infer(waits)
	s.waits = make(map[int]*mutexstate.Wait, len(waits))
	for i, wait := range waits {
		if wait != nil {
			s.waits[s.Threads[i].TID] = wait
		}
	}
}

func byID(tasks []*runtimes.Task) map[string]*runtimes.Task {
	index := make(map[string]*runtimes.Task, len(tasks))
	for _, task := range tasks {
		index[task.ID] = task
	}
	return index
}

// waitOf returns the wait of a thread or a task, or nil.
func (s *subject) waitOf(id model.ID) *mutexstate.Wait {
	if id.Task == "" {
		return s.waits[id.TID]
	}
	if task := s.task()[id.Task]; task != nil {
		return cmp.Or(task.Wait, s.waits[task.Carrier])
	}
	return nil
}

// update puts in threads that were read anew, and takes out those that have exited.
// It leaves the old list as it is, for a partial report may be reading it.
func (s *subject) update(fresh []*snapshot.Thread, exited map[int]bool) {
	if len(fresh) == 0 && len(exited) == 0 {
		return
	}
	s.revision++
	threads := slices.Clone(s.Threads)
	for _, t := range fresh {
		if i, found := s.ThreadIndex(t.TID); found {
			threads[i] = t
		} else {
			threads = append(threads, t)
		}
	}
	slices.SortFunc(threads, func(a, b *snapshot.Thread) int { return a.TID - b.TID })
	s.Threads = slices.DeleteFunc(threads, func(t *snapshot.Thread) bool { return exited[t.TID] })
}

// screen reads one process of a survey. It returns nil if every thread can
// proceed, whatever the other processes are doing.
func (l *look) screen(pid int) (suspect *subject, err error) {
	defer fence(&err)
	p, err := l.host.Process(l.patient(), pid, nil)
	if err != nil {
		return nil, err
	}
	s := l.newSubject(l.newTarget(p), mutexstate.Thorough)
	l.read(s, false)
	// A stopped process waits for nothing, but others may stall on it.
	mayStall := l.options.StalledAfter > 0 && (p.Stopped || p.Frozen || len(l.tellingWaits(s)) > 0)
	if mayStall || len(s.waits)+len(s.tasks) > 0 && judge.MayBeHung(&observe([]*subject{s}).Observation) {
		return s, nil
	}
	l.host.Release(p)
	return nil, nil
}

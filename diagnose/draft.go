package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"lockspy/internal/list"
	"lockspy/internal/parallel"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/objfile"
	"lockspy/objfile/symbolize"
	"lockspy/runtimes"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// draft is an observation that lacks only the names that take symbols and debug info. Those
// can be slow to read, so it can be completed at any time with the ones that have arrived.
type draft struct {
	base      model.Observation
	shown     []*subject
	stacks    []*draftStack
	resources []*draftResource
	named     atomic.Bool
}

type draftStack struct {
	*subject
	frames   []unwind.Frame
	language *runtimes.Stack
	named    atomic.Pointer[model.Stack]
}

type draftResource struct {
	*subject
	reading *mutexstate.Resource
	named   atomic.Pointer[resourceName]
}

type resourceName struct {
	name  string
	place model.Place
}

func (l *look) draft(involved []model.ID) *draft {
	d := &draft{shown: l.shown(involved)}
	o := l.observed
	if o == nil || len(d.shown) != len(l.subjects) || o.revision != revisionOf(d.shown) {
		o = observe(d.shown)
	}
	d.base = o.Observation
	empty := l.emptyObservation()
	d.base.Taken, d.base.Survey, d.base.StalledAfter, d.base.Notes = empty.Taken, empty.Survey, empty.StalledAfter, slices.Clone(l.notes)
	holders := holderTIDs(d.shown...)
	threads, tasks := d.base.Threads, d.base.Tasks
	for _, s := range d.shown {
		if !s.unwound {
			s.unwindAll()
		}
		d.base.Notes = append(d.base.Notes, s.notes()...)
		d.base.TimedOut = d.base.TimedOut || s.TimedOut
		stackIDs := map[stackKey]int{}
		var loops map[int][]*snapshot.Thread
		if len(involved) == 0 && s.asked && l.survey == nil {
			loops = l.sampleLoops(s)
		}
		for i, t := range s.Threads {
			if threads[i].Stack, threads[i].Gap = d.stackID(s, t, s.runtimes.StackOf(t), stackIDs); threads[i].Wait == nil && threads[i].Doing == "" {
				threads[i].Doing = s.Doing(t) + l.polled(s, t, holders[t.TID])
			}
			for _, sample := range loops[t.TID] {
				stack, _ := d.stackID(s, sample, s.runtimes.StackOf(t), stackIDs)
				threads[i].Samples = append(threads[i].Samples, stack)
			}
		}
		for i, task := range s.tasks {
			tasks[i].Stack, _ = d.stackID(s, s.Thread(task.Carrier), task.Stack, stackIDs)
		}
		threads, tasks = threads[len(s.Threads):], tasks[len(s.tasks):]
	}
	d.base.Sockets = l.socketsOf(d.shown)
	nameAbsent := l.absentHolderNamer(d.shown)
	for i, reading := range o.readings {
		r := &d.base.Resources[i]
		s := l.byPID[r.PID]
		r.Name, r.Needs = s.PlaceOf(reading), list.Edit(r.Needs, nameAbsent)
		d.resources = append(d.resources, &draftResource{subject: s, reading: reading})
	}
	if l.host != nil {
		d.base.Machine = l.host.Machine()
	}
	return d
}

// shown returns the subjects that belong in the observation: those that were asked about, unless
// this is a survey; those of the involved threads; and those on the way to the root of a wait.
func (l *look) shown(involved []model.ID) []*subject {
	isInvolved := make(map[model.ID]bool, len(involved))
	for _, id := range involved {
		isInvolved[id] = true
	}
	return list.Filter(l.subjects, func(s *subject) bool {
		return s.asked && l.survey == nil || s.telling ||
			slices.ContainsFunc(s.Threads, func(t *snapshot.Thread) bool { return isInvolved[model.ID{TID: t.TID}] }) ||
			slices.ContainsFunc(s.tasks, func(t *runtimes.Task) bool { return isInvolved[model.ID{Task: t.ID}] })
	})
}

// absentHolderNamer returns a function that names those holders of a need whose processes are not shown.
func (l *look) absentHolderNamer(shown []*subject) func(*model.Need) {
	const mostHolders = 256 // thousands of processes can share a pipe
	isShown := make(map[int]bool, len(shown))
	for _, s := range shown {
		isShown[s.PID] = true
	}
	return func(need *model.Need) {
		absent := 0
		need.Holders = list.Filter(need.Holders, func(h model.Holder) bool {
			if !h.Gone && !isShown[h.PID] {
				absent++
			}
			return absent <= mostHolders || isShown[h.PID]
		})
		for i := 0; i < len(need.Holders) && absent > 0 && l.kernel != nil; i++ {
			if h := &need.Holders[i]; !h.Gone && !h.Vague && !isShown[h.PID] {
				if task, ok := l.kernel.Task(cmp.Or(h.TID, h.PID)); ok {
					h.Name = fmt.Sprintf("%s (pid %d)", task.Name, task.PID)
				}
			}
		}
	}
}

type stackKey struct {
	path     int
	language string
}

// stackID returns the index of a stack, which actors with equal ones share, and why it is incomplete.
// It is made of a thread's frames and a language's, either of which may be missing.
func (d *draft) stackID(s *subject, t *snapshot.Thread, language *runtimes.Stack, ids map[stackKey]int) (id int, gap string) {
	var frames []unwind.Frame
	var key stackKey
	if t != nil && (language == nil || !language.Whole) {
		stack := s.Stack(t)
		frames, key.path, gap = stack.Frames, stack.Path, cmp.Or(t.Gap, stack.Gap)
	}
	if language != nil {
		key.language = language.Key
	}
	id, known := ids[key]
	if !known {
		id = len(d.stacks)
		ids[key] = id
		d.stacks = append(d.stacks, &draftStack{subject: s, frames: frames, language: language})
	}
	return id, gap
}

// name looks up the symbols and lines.
func (d *draft) name() {
	parallel.For(len(d.stacks)+len(d.resources), 4, func(i int) {
		if i < len(d.resources) {
			r := d.resources[i]
			name, place := r.NameOf(r.reading)
			r.named.Store(&resourceName{name, place})
			return
		}
		s := d.stacks[i-len(d.resources)]
		stack := symbolize.Stack(s.Space, s.frames)
		if s.language != nil {
			stack = s.language.Frames(stack)
		}
		s.named.Store(&stack)
	})
	d.named.Store(true)
	for _, s := range d.shown {
		s.Space.Release()
	}
}

func (d *draft) observation() *model.Observation {
	o := d.base
	o.Resources, o.Notes = slices.Clone(o.Resources), slices.Clone(o.Notes)
	if d.named.Load() {
		for _, s := range d.shown {
			o.Notes = append(o.Notes, s.about(list.Map(s.Space.Gaps(), objfile.Gap.Note))...)
		}
	} else {
		o.Notes = append(o.Notes, model.Note{Kind: model.NoTimeForNames})
	}
	for i, resource := range d.resources {
		if named := resource.named.Load(); named != nil {
			o.Resources[i].Name, o.Resources[i].Place = named.name, named.place
		}
	}
	o.Stacks = make([]model.Stack, len(d.stacks))
	for i, s := range d.stacks {
		if named := s.named.Load(); named != nil {
			o.Stacks[i] = *named
			continue
		}
		for _, frame := range s.frames {
			o.Stacks[i] = append(o.Stacks[i], model.Frame{Offset: model.Address(frame.Address()), Signal: frame.Signal, Guessed: frame.Guessed})
		}
	}
	return &o
}

// notes says what could not be read of a subject, or cannot be seen in it.
func (s *subject) notes() []model.Note {
	notes := slices.Concat(s.Gaps, s.BlindSpots(slices.Collect(maps.Values(s.waits))))
	if s.TimedOut {
		notes = append(notes, model.Note{Kind: model.NoTimeForThreads})
	}
	if s.TracerPID != 0 {
		notes = append(notes, model.Note{Kind: model.Traced, Number: s.TracerPID})
	}
	return s.about(notes)
}

// about marks notes as being about the subject, so that they go wherever it does.
func (s *subject) about(notes []model.Note) []model.Note {
	return list.Edit(notes, func(n *model.Note) { n.PID = s.PID })
}

package diagnose

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"lockspy/internal/parallel"
	"lockspy/mutexstate"
	"lockspy/report"
	"lockspy/snapshot"
	"lockspy/symbolize"
	"lockspy/unwind"
)

// draft is a report that lacks only the names that take symbols and debug info. Those can be
// slow to read, so a report can be made at any time from the ones that have arrived.
type draft struct {
	base      report.Report
	shown     []*subject
	stacks    []*draftStack
	resources []*draftResource
	named     atomic.Bool
}

type draftStack struct {
	*subject
	frames []unwind.Frame
	named  atomic.Pointer[report.Stack]
}

type draftResource struct {
	*subject
	resource *mutexstate.Resource
	name     atomic.Pointer[string]
}

func (l *look) draft(hangs []*hang) *draft {
	d := &draft{base: l.emptyReport(), shown: l.shown(hangs)}
	d.base.Notes = slices.Clone(l.notes)
	holders := newHolderNames(l.kernel, d.shown, hangs)
	resourceIDs := map[mutexstate.Key]string{}
	resourceID := func(s *subject, wait *mutexstate.Wait) string {
		if resourceIDs[wait.Key] == "" {
			resourceIDs[wait.Key] = d.addResource(s, wait.Resource, holders)
		}
		return resourceIDs[wait.Key]
	}
	for _, h := range hangs {
		d.base.Findings = append(d.base.Findings, h.finding())
		for _, m := range h.causes { // first, so that of a shared resource the confirmed reading is shown
			resourceID(m.subject, m.wait)
		}
	}
	contended := false
	for _, s := range d.shown {
		s.unwindAll()
		d.base.Processes = append(d.base.Processes, describeProcess(s.Process, s.asked))
		d.base.Notes = append(d.base.Notes, s.notes(len(d.shown) > 1)...)
		stackIDs := map[string]int{}
		for _, t := range s.Threads {
			thread := describeThread(s.Process, t)
			thread.Stack, thread.Gap = d.stackID(s, t, stackIDs)
			if wait := s.waits[t.TID]; wait == nil {
				thread.Doing = s.Doing(t)
			} else {
				thread.Wait = &report.Wait{Resource: resourceID(s, wait), Timed: wait.Timed, Mode: wait.Mode, Inferred: wait.Guessed, Behind: wait.Behind}
				contended = contended || s.asked && wait.Kind.IsLock()
			}
			d.base.Threads = append(d.base.Threads, thread)
		}
		d.base.TimedOut = d.base.TimedOut || s.Incomplete && !s.Dumped
	}
	if len(hangs) > 0 {
		d.base.Verdict = hangs[0].kind
	} else if contended {
		d.base.Verdict = report.Contended
	}
	return d
}

// shown returns the subjects that belong in the report: those that were asked about, unless
// this is a survey; those in a hang; and those that hold a lock which the others wait for.
func (l *look) shown(hangs []*hang) []*subject {
	var shown []*subject
	if l.survey == nil {
		shown = slices.DeleteFunc(slices.Clone(l.subjects), func(s *subject) bool { return !s.asked })
	}
	for _, h := range hangs {
		for _, m := range slices.Concat(h.causes, h.blocked) {
			shown = append(shown, m.subject)
		}
	}
	shown = distinct(shown)
	for i := 0; i < len(shown) && l.survey == nil && len(shown) < len(l.subjects); i++ {
		for _, t := range shown[i].Threads {
			if wait := shown[i].waits[t.TID]; wait != nil && wait.Kind.IsLock() {
				for _, need := range wait.Needs {
					for _, holder := range need.Holders {
						if s := l.byPID[holder.PID]; s != nil && !slices.Contains(shown, s) {
							shown = append(shown, s)
						}
					}
				}
			}
		}
	}
	return shown
}

// stackID returns the index of a thread's stack, which threads with equal stacks share, and why it is incomplete.
func (d *draft) stackID(s *subject, t *snapshot.Thread, ids map[string]int) (id int, gap string) {
	stack := s.Stack(t)
	key := make([]byte, 0, 512)
	for _, frame := range stack.Frames {
		if key = binary.LittleEndian.AppendUint64(key, frame.Address()); frame.Guessed {
			key[len(key)-1] |= 0x80
		}
	}
	id, known := ids[string(key)]
	if !known {
		id = len(d.stacks)
		ids[string(key)] = id
		d.stacks = append(d.stacks, &draftStack{subject: s, frames: stack.Frames})
	}
	if t.Gap != "" {
		return id, t.Gap
	}
	return id, stack.Gap
}

func (d *draft) addResource(s *subject, r *mutexstate.Resource, holders *holderNames) (id string) {
	resource := report.Resource{
		ID: "r" + strconv.Itoa(len(d.resources)+1), Kind: r.Kind, Name: s.PlaceOf(r), Detail: r.Detail,
		PID: s.PID, Address: report.Address(r.Address),
	}
	resource.Holders, resource.Any = holders.of(r)
	d.base.Resources = append(d.base.Resources, resource)
	d.resources = append(d.resources, &draftResource{subject: s, resource: r})
	return resource.ID
}

// name looks up the symbols and lines.
func (d *draft) name() {
	parallel.For(len(d.stacks)+len(d.resources), 4, func(i int) {
		if i < len(d.resources) {
			r := d.resources[i]
			name := r.NameOf(r.resource)
			r.name.Store(&name)
			return
		}
		s := d.stacks[i-len(d.resources)]
		stack := symbolize.Stack(s.Space, s.frames)
		s.named.Store(&stack)
	})
	d.named.Store(true)
}

func (d *draft) report() *report.Report {
	r := d.base
	r.Resources, r.Notes = slices.Clone(r.Resources), slices.Clone(r.Notes)
	if d.named.Load() {
		for _, s := range d.shown {
			for _, gap := range s.Space.Gaps() {
				r.Notes = append(r.Notes, gap.String())
			}
		}
		r.Notes = distinct(r.Notes)
	} else {
		r.Notes = append(r.Notes, "Time ran out while symbols were being read, so some frames and locks have only addresses; raise --timeout.")
	}
	for i, resource := range d.resources {
		if name := resource.name.Load(); name != nil {
			r.Resources[i].Name = *name
		}
	}
	r.Stacks = make([]report.Stack, len(d.stacks))
	for i, s := range d.stacks {
		if named := s.named.Load(); named != nil {
			r.Stacks[i] = *named
			continue
		}
		for _, frame := range s.frames {
			r.Stacks[i] = append(r.Stacks[i], report.Frame{Offset: report.Address(frame.Address()), Signal: frame.Signal, Guessed: frame.Guessed})
		}
	}
	return &r
}

// notes returns sentences on what could not be read of a subject, or cannot be seen in it.
func (s *subject) notes(amongOthers bool) (notes []string) {
	waits := make([]*mutexstate.Wait, 0, len(s.waits))
	for _, wait := range s.waits {
		waits = append(waits, wait)
	}
	gaps := slices.Concat(s.Gaps, s.BlindSpots(waits))
	if s.Incomplete && !s.Dumped {
		gaps = append(gaps, "time ran out before every thread was read")
	}
	if s.TracerPID != 0 {
		gaps = append(gaps, fmt.Sprintf("the process is traced by process %d, so it was read without any stop", s.TracerPID))
	}
	for _, gap := range gaps {
		note := strings.ToUpper(gap[:1]) + strings.TrimSuffix(gap[1:], ".") + "."
		if amongOthers {
			note = fmt.Sprintf("Process %d: %s", s.PID, note)
		}
		notes = append(notes, note)
	}
	return notes
}

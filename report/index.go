package report

import (
	"cmp"
	"slices"
)

// Index is a report as every view sees it: with look-ups, and with all its text Plain.
// A look-up of something absent gives a stand-in, never nil.
type Index struct {
	*Report

	threads   map[int]*Thread
	resources map[string]*Resource
	processes map[int]*Process
	waiters   map[string][]*Thread
	holdings  map[int][]*Resource
	findings  map[int]*Finding // by the TID of a thread that causes it or is blocked by it
	causes    map[int]bool
	namesakes map[string]int    // how many threads bear each name
	queued    map[int][]*Thread // the readers behind a waiting writer
	habits    map[int]int       // by TID
	sites     []int             // by stack

	spansProcesses bool
}

// NewIndex indexes a report, which it does not change.
func NewIndex(r *Report) *Index {
	x := &Index{
		Report:    r.plain(),
		threads:   make(map[int]*Thread, len(r.Threads)),
		resources: make(map[string]*Resource, len(r.Resources)),
		processes: map[int]*Process{},
		waiters:   map[string][]*Thread{},
		holdings:  map[int][]*Resource{},
		findings:  map[int]*Finding{},
		causes:    map[int]bool{},
		namesakes: map[string]int{},
		queued:    map[int][]*Thread{},
	}
	for i := range x.Processes {
		p := &x.Processes[i]
		p.Name, x.processes[p.PID] = cmp.Or(p.Name, "process"), p
	}
	for _, t := range x.AllThreads() {
		t.Name = cmp.Or(t.Name, "thread")
		x.threads[t.TID] = t
		x.spansProcesses = x.spansProcesses || t.PID != x.Threads[0].PID
		x.namesakes[t.Name]++
		if t.Wait != nil {
			x.waiters[t.Wait.Resource] = append(x.waiters[t.Wait.Resource], t)
			if t.Wait.Behind != 0 {
				x.queued[t.Wait.Behind] = append(x.queued[t.Wait.Behind], t)
			}
		}
	}
	for i := range x.Resources {
		x.addResource(&x.Resources[i])
	}
	for i := range slices.Backward(x.Findings) {
		x.addFinding(&x.Findings[i])
	}
	x.classify()
	return x
}

func (x *Index) addResource(r *Resource) {
	r.Name = cmp.Or(r.Name, string(r.Kind)+" "+r.Address.String())
	x.resources[r.ID] = r
	for _, holder := range r.Holders {
		if !holder.Gone {
			x.holdings[holder.TID] = append(x.holdings[holder.TID], r)
		}
	}
}

func (x *Index) addFinding(f *Finding) {
	for _, tid := range f.Blocked {
		if !x.causes[tid] {
			x.findings[tid] = f
		}
	}
	for _, tid := range f.Threads {
		x.findings[tid], x.causes[tid] = f, true
	}
}

// SpansProcesses reports whether a view must say which process a thread is in.
func (x *Index) SpansProcesses() bool { return x.spansProcesses }

// Has reports whether the report has a thread.
func (x *Index) Has(tid int) bool { return x.threads[tid] != nil }

// Thread finds a thread by its TID.
func (x *Index) Thread(tid int) *Thread {
	if t := x.threads[tid]; t != nil {
		return t
	}
	return &Thread{TID: tid, Name: "thread", Stack: -1}
}

// ThreadsOf finds threads by their TIDs.
func (x *Index) ThreadsOf(tids []int) []*Thread {
	return mapped(tids, x.Thread)
}

// AllThreads returns every thread.
func (x *Index) AllThreads() []*Thread {
	threads := make([]*Thread, len(x.Threads))
	for i := range threads {
		threads[i] = &x.Threads[i]
	}
	return threads
}

// Resource finds a resource by its ID.
func (x *Index) Resource(id string) *Resource {
	if r := x.resources[id]; r != nil {
		return r
	}
	return &Resource{ID: id, Name: "an unknown resource"}
}

// Process finds a process by its PID.
func (x *Index) Process(pid int) *Process {
	if p := x.processes[pid]; p != nil {
		return p
	}
	return &Process{PID: pid, Name: "process"}
}

// Stack returns a stack by its place in Stacks.
func (x *Index) Stack(i int) Stack {
	if i < 0 || i >= len(x.Stacks) {
		return nil
	}
	return x.Stacks[i]
}

// Waiters returns the threads that wait for a resource.
func (x *Index) Waiters(r *Resource) []*Thread { return x.waiters[r.ID] }

// Holdings returns the resources of which a thread is a holder.
func (x *Index) Holdings(t *Thread) []*Resource { return x.holdings[t.TID] }

// FindingOf returns the finding that a thread causes or is blocked by, or nil.
func (x *Index) FindingOf(t *Thread) (f *Finding, isCause bool) {
	return x.findings[t.TID], x.causes[t.TID]
}

// Blockers returns those whom a thread waits for: the holders of its resource, or the writer queued before it.
func (x *Index) Blockers(t *Thread) []Holder {
	switch {
	case t.Wait == nil:
		return nil
	case t.Wait.Behind != 0:
		return []Holder{{TID: t.Wait.Behind, Evidence: Recorded}}
	default:
		return x.Resource(t.Wait.Resource).Holders
	}
}

// WaitsForLock reports whether a thread's wait is contention, not an idle wait.
func (x *Index) WaitsForLock(t *Thread) bool {
	return t.Wait != nil && x.Resource(t.Wait.Resource).Kind.IsLock()
}

func (x *Index) isUnread(t *Thread) bool { return t.Gap != "" && len(x.Stack(t.Stack)) == 0 }

// Awaited returns the resources: locks before the other kinds, and the most waited-for first.
func (x *Index) Awaited() []*Resource {
	var locks, others []*Resource
	for i := range x.Resources {
		if r := &x.Resources[i]; r.Kind.IsLock() {
			locks = append(locks, r)
		} else {
			others = append(others, r)
		}
	}
	mostWaiters := func(a, b *Resource) int { return len(x.Waiters(b)) - len(x.Waiters(a)) }
	slices.SortStableFunc(locks, mostWaiters)
	slices.SortStableFunc(others, mostWaiters)
	return append(locks, others...)
}

// Contended returns the locks for which a thread outside every finding waits, the most waited-for first.
func (x *Index) Contended() []*Resource {
	return slices.DeleteFunc(x.Awaited(), func(r *Resource) bool {
		return !r.Kind.IsLock() || !slices.ContainsFunc(x.Waiters(r), func(t *Thread) bool { return x.findings[t.TID] == nil })
	})
}

func mapped[A, B any](list []A, convert func(A) B) []B {
	result := make([]B, len(list))
	for i, element := range list {
		result[i] = convert(element)
	}
	return result
}

func filtered[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !keep(element) })
}

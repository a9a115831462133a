package golang

import (
	"cmp"
	"errors"
	goruntime "runtime"
	"slices"
	"strconv"
	"time"

	"lockspy/internal/parallel"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/golang/image"
	"lockspy/snapshot"
)

// reading is one look at all the goroutines. The program runs on meanwhile, so any of it may be out of date.
type reading struct {
	*runtime
	pass       *mutexstate.Pass
	heap       *image.Reader
	walker     walker
	goroutines []*goroutine
	// missed is set if some goroutine could not be read.
	missed bool
	// now is the latest time that the runtime has noted, on its own clock.
	now int64
	// wakes has the answers of deferredWakes.
	wakes map[*goroutine][]deferredWake
	timers
	waits
}

func newReading(r *runtime, p *mutexstate.Pass) *reading {
	return &reading{runtime: r, pass: p, heap: image.NewReader(r.Memory), walker: newWalker(r), wakes: map[*goroutine][]deferredWake{}}
}

// goroutine is what is kept of a runtime.g.
type goroutine struct {
	runtimes.Task
	*trace
	at, id, sp uint64
	// defers and waiting start its lists of defer records, and of the channels that it waits on.
	defers, waiting uint64
	waitSince       int64
	isParked        bool
	// holds is set if it holds a lock that some goroutine waits for.
	holds bool
}

// The statuses of a goroutine. The collector adds scanning to any.
const (
	idle, runnable, running, inSyscall, waiting = 0, 1, 2, 3, 4
	dead, leaked, deadExtra, scanning           = 6, 10, 11, 0x1000
)

func (r *reading) readGoroutines() error {
	const most = 1 << 24
	list, count := r.heap.U64(r.image.AllGoroutines), r.heap.U64(r.image.AllGoroutines+8)
	if count == 0 || count > most {
		return errors.New("its list of them is missing or damaged")
	}
	r.carriers = map[int]*goroutine{}
	before := r.listed
	if r.listed = nil; r.pass.Effort == mutexstate.Confirming {
		before = nil
	}
	const leastInPart, mostParts = 2048, 4
	parts := []*reading{r}
	for len(parts) < min(int(count)/leastInPart, mostParts, goruntime.GOMAXPROCS(0)) {
		parts = append(parts, newReading(r.runtime, r.pass))
	}
	listed, errs := make([][]*goroutine, len(parts)), make([]error, len(parts))
	parallel.For(len(parts), 1, func(n int) {
		from, to := count*uint64(n)/uint64(len(parts)), count*uint64(n+1)/uint64(len(parts))
		listed[n], errs[n] = parts[n].readPart(list, from, to, count, before)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	r.listed, r.missed = slices.Concat(listed...), slices.ContainsFunc(parts, func(part *reading) bool { return part.missed })
	r.goroutines = slices.DeleteFunc(slices.Clone(r.listed), func(g *goroutine) bool { return g == nil })
	for _, g := range r.goroutines {
		if r.now = max(r.now, g.waitSince); g.Carrier != 0 {
			r.carriers[g.Carrier] = g
		}
	}
	slices.SortFunc(r.goroutines, func(a, b *goroutine) int { return cmp.Compare(a.id, b.id) })
	r.goroutines = slices.CompactFunc(r.goroutines, func(a, b *goroutine) bool { return a.id == b.id })
	return nil
}

// readPart reads a range of the runtime's list, which has count entries and had those of before.
func (r *reading) readPart(list, from, to, count uint64, before []*goroutine) (listed []*goroutine, err error) {
	for i := from; i < to; i++ {
		at := r.heap.U64(list + 8*i)
		if at == 0 && i == count-1 { // it is being added
			r.missed = true
			break
		}
		if _, ok := r.heap.Load(at, 8); !ok && (r.Dumped || at == 0) {
			return nil, errors.New("the memory that holds them is missing or damaged")
		} else if !ok { // it has been mapped since the look began
			r.missed = true
		}
		var g *goroutine
		if i < uint64(len(before)) && r.hasSlept(before[i]) {
			g = before[i].reset()
		} else if g = r.readGoroutine(at); g != nil {
			number := strconv.FormatUint(g.id, 10)
			g.ID, g.Name = runtimes.TaskID(r.PID, "g"+number), "goroutine "+number
		}
		listed = append(listed, g)
	}
	return listed, nil
}

// hasSlept reports whether a goroutine has stayed parked, on the same stack, since an earlier reading.
func (r *reading) hasSlept(g *goroutine) bool {
	l := &r.image.G
	return g != nil && g.isParked && g.isWhole && r.heap.U32(g.at+l.Status) == waiting && r.heap.U64(g.at+l.ID) == g.id &&
		r.heap.U64(g.at+l.SP) == g.sp && r.progressOf(g.at, r.heap) == g.Progress
}

// reset returns a copy of a parked goroutine, without the wait and the holds that an earlier reading gave it.
func (g goroutine) reset() *goroutine {
	g.Task, g.holds = runtimes.Task{ID: g.ID, Name: g.Name, State: g.State, Progress: g.Progress}, false
	return &g
}

// progressOf changes when a goroutine runs: the runtime counts, in one byte, each time that it leaves the processor.
func (r *reading) progressOf(at uint64, memory *image.Reader) uint64 {
	return 1 + uint64(memory.U8(at+r.image.G.Runs)) + memory.U64(at+r.image.G.RunStamp)<<8
}

// readGoroutine returns nil for one that has ended, or that runs nothing but the runtime's own code.
func (r *reading) readGoroutine(at uint64) *goroutine {
	const tries = 3
	memory := r.heap
	for try := 1; ; try++ {
		g := r.readOnce(at, memory)
		if g == nil || g.isWhole || g.State == model.Running || try == tries || r.Dumped {
			if g == nil || g.isSystem {
				return nil
			}
			return g
		}
		memory, r.walker.span, r.walker.inSpan = image.NewReader(r.Memory), 0, 0 // it has run, or its stack has moved
	}
}

func (r *reading) readOnce(at uint64, memory *image.Reader) *goroutine {
	l := &r.image.G
	status := memory.U32(at+l.Status) &^ scanning
	if status == idle || status == dead || status == deadExtra {
		return nil
	}
	g := &goroutine{
		at: at, id: memory.U64(at + l.ID), defers: memory.U64(at + l.Defers), waiting: memory.U64(at + l.Waiting),
		waitSince: int64(memory.U64(at + l.WaitSince)), isParked: status == waiting || status == leaked,
	}
	from := start{
		pc: memory.U64(at + l.PC), sp: memory.U64(at + l.SP), link: memory.U64(at + l.LR),
		stack:    image.Range{Start: memory.U64(at + l.StackLow), End: memory.U64(at + l.StackHigh)},
		function: memory.U64(at + l.Start), creator: memory.U64(at + l.Creator),
	}
	g.Progress = r.progressOf(at, memory)
	var thread *snapshot.Thread
	if m := memory.U64(at + l.M); m != 0 {
		thread = r.pass.ByInnerTID[int(memory.U64(m+r.image.M.TID))]
	}
	g.State = model.Running
	switch sp := memory.U64(at + l.SyscallSP); {
	case g.isParked:
		g.State = model.Sleeping
	case status == inSyscall && sp != 0:
		from.pc, from.sp = memory.U64(at+l.SyscallPC), sp
		if thread != nil && thread.State != snapshot.Running {
			g.State = model.Sleeping
		}
	case status == running:
		g.Progress = 0
		if thread != nil && from.stack.Has(r.StackPointer(thread)) {
			from.thread = thread
		}
	}
	if g.sp, g.trace = r.walker.walk(from); thread != nil && !g.isParked && !g.isSystem {
		g.Carrier = thread.TID
	}
	if status == runnable {
		g.Doing = "is ready to run"
	}
	return g
}

// tasks returns the goroutines as tasks, with their stacks and ages.
func (r *reading) tasks(threadWaits []*mutexstate.Wait) []*runtimes.Task {
	tasks := make([]*runtimes.Task, len(r.goroutines))
	for i, g := range r.goroutines {
		// The collector notes the time at the first cycle that finds a goroutine waiting.
		if g.Stack = g.stack; g.waitSince > 0 && g.State == model.Sleeping {
			g.Asleep = time.Duration(r.now - g.waitSince)
		}
		if g.Wait == nil && g.Doing == "" && g.State == model.Sleeping {
			g.Doing, g.Call = g.doing, g.call
		}
		if g.isCalledBack && g.Wait != nil {
			r.joinThread(g, threadWaits)
		}
		tasks[i] = &g.Task
	}
	return tasks
}

// joinThread makes a goroutine that C has called one with its thread, which may hold C's locks and can do nothing else meanwhile.
func (r *reading) joinThread(g *goroutine, threadWaits []*mutexstate.Wait) {
	m := r.heap.U64(g.at + r.image.G.LockedM)
	if thread := r.pass.ByInnerTID[int(r.heap.U64(m+r.image.M.TID))]; m != 0 && thread != nil {
		i, _ := r.ThreadIndex(thread.TID)
		threadWaits[i], g.Wait, g.Carrier, r.carriers[thread.TID] = g.Wait, nil, thread.TID, g
	}
}

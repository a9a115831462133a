package image

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"lockspy/disasm"
	"lockspy/snapshot"
)

// Layout is where the runtime keeps its state: the addresses of its variables, and the offsets of its structs' fields.
// It needs no table of versions. The runtime's own code names the variables and the types, and the types name the fields.
type Layout struct {
	AllGoroutines, AllProcessors, Semaphores uint64

	G struct {
		Size, StackLow, StackHigh, Defers, M, SP, PC, LR, SyscallSP, SyscallPC  uint64
		Status, ID, WaitSince, Runs, RunStamp, Creator, Start, Waiting, LockedM uint64
	}
	// Waiter is a runtime.sudog.
	Waiter struct{ G, Next, Previous, Element, Link, Channel uint64 }
	Chan   struct{ Capacity, Element, Receivers, Senders uint64 }
	Defer  struct{ SP, Closure, Link uint64 }
	M      struct{ TID uint64 }
	// P has a heap of timers, whose entries are TimerStride bytes apart. Seen is when sysmon last saw it work.
	P struct{ Timers, TimerStride, Seen uint64 }
	// Timer has a State, or before Go 1.23 a status.
	Timer struct{ Function, Argument, State uint64 }

	// wrapperID marks the functions that the compiler makes, and root is where the standard library was.
	wrapperID uint8
	root      string
}

// finder fills a Layout in, and remembers the first thing that it lacked.
type finder struct {
	*Image
	code    *disasm.Analyzer
	memory  *Reader
	missing string
}

func (im *Image) findLayout() error {
	f := &finder{Image: im, code: disasm.NewGoAnalyzer(im.Arch, im), memory: NewReader(im.memory)}
	f.findFields()
	f.findVariables()
	if wrapper := im.runtimeFunc("deferreturn"); wrapper != nil {
		im.wrapperID, im.root = uint8(wrapper.field(idField)), rootOf(wrapper)
	} else {
		f.lack("deferreturn")
	}
	if f.missing != "" {
		return fmt.Errorf("its runtime's %s was not found", f.missing)
	}
	return nil
}

func (f *finder) lack(what string) { f.missing = cmp.Or(f.missing, what) }

func (f *finder) findFields() {
	type offsets map[string]*uint64
	fill := func(t *Type, wanted offsets) {
		for path, offset := range wanted {
			field, ok := t.field(path)
			if *offset = field.Offset; !ok {
				f.lack(t.Name + "." + path)
			}
		}
	}
	pointee := func(t *Type, name string) *Type {
		field, _ := t.field(name)
		return field.Element()
	}
	g, l := f.typeMadeIn("malg", "g"), &f.Layout
	const largestG = 4096
	l.G.Size = min(g.Size, largestG)
	fill(g, offsets{
		"stack.lo": &l.G.StackLow, "stack.hi": &l.G.StackHigh, "_defer": &l.G.Defers, "m": &l.G.M,
		"sched.sp": &l.G.SP, "sched.pc": &l.G.PC, "sched.lr": &l.G.LR, "syscallsp": &l.G.SyscallSP, "syscallpc": &l.G.SyscallPC,
		"atomicstatus": &l.G.Status, "goid": &l.G.ID, "waitsince": &l.G.WaitSince, "trackingSeq": &l.G.Runs, "trackingStamp": &l.G.RunStamp,
		"gopc": &l.G.Creator, "startpc": &l.G.Start, "waiting": &l.G.Waiting, "lockedm": &l.G.LockedM,
	})
	// Since Go 1.26 a waiter has two words for each pointer, of which the collector may hide the first.
	element, channel := "elem", "c"
	if f.Release >= 26 {
		element, channel = "elem.vu", "c.maybeTraceablePtr.vu"
	}
	fill(pointee(g, "waiting"), offsets{
		"g": &l.Waiter.G, "next": &l.Waiter.Next, "prev": &l.Waiter.Previous, "waitlink": &l.Waiter.Link,
		element: &l.Waiter.Element, channel: &l.Waiter.Channel,
	})
	fill(f.typeMadeIn("makechan", "hchan"), offsets{
		"dataqsiz": &l.Chan.Capacity, "elemtype": &l.Chan.Element, "recvq.first": &l.Chan.Receivers, "sendq.first": &l.Chan.Senders,
	})
	fill(pointee(g, "_defer"), offsets{"sp": &l.Defer.SP, "fn": &l.Defer.Closure, "link": &l.Defer.Link})
	fill(pointee(g, "m"), offsets{"procid": &l.M.TID})

	p, heap, state := f.typeMadeIn("procresize", "p"), "timers", "status"
	if f.Release >= 23 {
		heap, state = "timers.heap", "state"
	}
	fill(p, offsets{heap: &l.P.Timers, "sysmontick.schedwhen": &l.P.Seen})
	timers, _ := p.field(heap)
	l.P.TimerStride = timers.Element().Size
	fill(pointee(g, "timer"), offsets{"f": &l.Timer.Function, "arg": &l.Timer.Argument, state: &l.Timer.State})
}

func (f *finder) findVariables() {
	// isList reports whether a variable is a slice of pointers.
	isList := func(addr uint64) bool {
		length := f.memory.U64(addr + 8)
		return length > 0 && length <= f.memory.U64(addr+16) && length < 1<<32 && f.memory.U64(f.memory.U64(addr)) != 0
	}
	f.AllGoroutines = f.variableOf("allgadd", "allgs", func(addr uint64) bool {
		g := f.memory.U64(f.memory.U64(addr))
		return isList(addr) && f.memory.U64(g+f.G.StackLow) <= f.memory.U64(g+f.G.StackHigh) && f.memory.U64(g+f.G.ID) != 0
	})
	f.AllProcessors = f.variableOf("timeSleepUntil", "allp", isList)
	f.Semaphores = f.variableOf("semacquire1", "semtable", func(uint64) bool { return true })
}

// references returns the addresses that the code of one of the runtime's functions names.
func (f *finder) references(function string) []uint64 {
	if fn := f.runtimeFunc(function); fn != nil {
		return f.code.References(fn.Entry, fn.End)
	}
	return nil
}

func (f *finder) variableOf(function, name string, fits func(addr uint64) bool) uint64 {
	references := f.references(function)
	i := slices.IndexFunc(references, func(addr uint64) bool { return f.BSS.Has(addr) && fits(addr) })
	if i < 0 {
		f.lack(name)
		return 0
	}
	return references[i]
}

func (f *finder) typeMadeIn(function, name string) *Type {
	for _, addr := range f.references(function) {
		if t := f.TypeAt(addr); t.Kind == reflect.Struct && t.Name == "runtime."+name {
			return t
		}
	}
	f.lack("type " + name)
	return f.TypeAt(0)
}

// CacheLine is the size to which the runtime pads the roots of its table of semaphores.
func (im *Image) CacheLine() uint64 {
	if im.Arch == snapshot.ARM64 {
		return 128
	}
	return 64
}

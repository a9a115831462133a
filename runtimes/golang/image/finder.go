package image

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/snapshot"
)

// finder fills a Layout in, and remembers the first thing that it lacked.
type finder struct {
	*Image
	code    *disasm.Analyzer
	memory  *Reader
	missing string
	// inRuntime has the places in the index of the runtime's functions, among the first so many that have been searched.
	inRuntime map[string]int
	searched  int
}

func (im *Image) findLayout(memory snapshot.Memory) error {
	f := &finder{Image: im, code: disasm.NewGoAnalyzer(im.Arch, im), memory: NewReader(memory), inRuntime: map[string]int{}}
	f.findFields()
	f.findVariables()
	if wrapper := f.runtimeFunc("deferreturn"); wrapper != nil { // which counts as one, so that tracebacks leave it out
		im.wrapperID, im.standardRoot = uint8(wrapper.field(idField)), rootOf(wrapper)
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
	if f.SemaphoreStride = 64; f.Arch == snapshot.ARM64 { // each root is padded to a cache line
		f.SemaphoreStride = 128
	}
}

// runtimeFunc finds a function of package runtime, which the linker puts near the start. It returns nil if there is none.
func (f *finder) runtimeFunc(name string) *Func {
	const farthest = 20_000
	for ; f.searched < min(f.functionCount, farthest); f.searched++ {
		if _, isFound := f.inRuntime[name]; isFound {
			break
		}
		if found, ok := strings.CutPrefix(f.nameOf(f.searched), "runtime."); ok {
			f.inRuntime[found] = f.searched
		}
	}
	if i, isFound := f.inRuntime[name]; isFound {
		return f.function(i)
	}
	return nil
}

// references returns the addresses that the code of one of the runtime's functions names.
func (f *finder) references(function string) []uint64 {
	if fn := f.runtimeFunc(function); fn != nil {
		return f.code.References(fn.Entry, fn.End)
	}
	return nil
}

// variableOf returns the first variable that a function names and that fits. The name is only for an error.
func (f *finder) variableOf(function, name string, fits func(addr uint64) bool) uint64 {
	references := f.references(function)
	i := slices.IndexFunc(references, func(addr uint64) bool { return f.BSS.Has(addr) && fits(addr) })
	if i < 0 {
		f.lack(name)
		return 0
	}
	return references[i]
}

// typeMadeIn returns one of the runtime's structs, given a function that allocates it.
func (f *finder) typeMadeIn(function, name string) *Type {
	for _, addr := range f.references(function) {
		if t := f.TypeAt(addr); t.Kind == reflect.Struct && t.Name == "runtime."+name {
			return t
		}
	}
	f.lack("type " + name)
	return f.noType()
}

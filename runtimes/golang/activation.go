package golang

import (
	"iter"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// activation is one frame of one goroutine, as a disasm.Frame.
type activation struct {
	*runtime
	memory *image.Reader
	g      *goroutine
	index  int
	// steps is how many more callers may be asked for their arguments.
	steps *int
}

func (r *runtime) activation(memory *image.Reader, g *goroutine, index int) activation {
	return activation{r, memory, g, index, new(32)}
}

func (a activation) frame() frame { return a.g.frames[a.index] }

func (a activation) sp() uint64 { return a.g.sp + a.frame().offset }

// top returns where the frame's variables end, beneath the saved frame pointer.
func (a activation) top() uint64 { return a.sp() + a.frame().size - 8 }

// firstArgument returns what the function was given first, or 0 if that is kept nowhere.
func (a activation) firstArgument() uint64 {
	if p := a.point(); p != nil {
		if argument, ok := p.Evaluate(p.Passed(0), a); ok {
			return argument
		}
	}
	return 0
}

func (a activation) point() *disasm.Point { return a.code.Point(a.frame().Func, a.frame().pc) }

func (a activation) evaluate(v disasm.Value) (uint64, bool) {
	if p := a.point(); p != nil {
		return p.Evaluate(v, a)
	}
	return 0, false
}

// Register knows the stack pointer alone: in Go no other survives a call.
func (a activation) Register(number int) (uint64, bool) { return a.sp(), number == a.Arch.SP }

func (a activation) Load(addr uint64, size int) (uint64, bool) { return a.memory.Load(addr, size) }

func (a activation) Passed(register int) (uint64, bool) {
	entry := a.frame().Entry
	if *a.steps--; *a.steps < 0 || a.index+1 >= len(a.g.frames) {
		return 0, false
	}
	a.index++
	p := a.point()
	if p == nil || p.Call == nil {
		return 0, false
	}
	// A wrapper that has jumped here may have changed the arguments.
	if target, ok := p.Evaluate(p.Call.Target, a); !ok || target != entry {
		return 0, false
	}
	return p.Evaluate(p.Register(register), a)
}

// pendingDefers yields the closures that a frame has deferred and not yet called.
func (a activation) pendingDefers() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const most = 1 << 12
		if f := a.frame(); !f.Defers || f.size == 0 {
			return
		}
		for closure := range a.frame().OpenDefers(a.top(), a.memory) {
			if !yield(closure) {
				return
			}
		}
		l := &a.image.Defer
		for record, n := a.g.defers, 0; record != 0 && n < most; record, n = a.memory.U64(record+l.Link), n+1 {
			if sp := a.memory.U64(record + l.SP); sp > a.sp() || sp == a.sp() && !yield(a.memory.U64(record+l.Closure)) {
				return
			}
		}
	}
}

// inCaller returns a value as the frame's caller has it.
func (a activation) inCaller(v disasm.Value) (activation, disasm.Value, bool) {
	entry := a.frame().Entry
	if a.index++; a.index < len(a.g.frames) {
		if p := a.point(); p != nil && p.Call != nil {
			target, _ := a.evaluate(p.Call.Target)
			return a, p.FromCallee(v, a.frame().pc), target == entry
		}
	}
	return a, v, false
}

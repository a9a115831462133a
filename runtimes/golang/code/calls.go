package code

import (
	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/runtimes/golang/image"
)

// Effect is an action on the object at an address.
type Effect struct {
	Action
	Object uint64
	// In is the function whose own code does it.
	In *image.Func
}

// Call is a call that has yet to be made, such as a deferred one.
type Call struct {
	Memory *image.Reader
	Entry  uint64
	// Passed returns what a register will hold as it starts.
	Passed func(register int) (uint64, bool)
}

// ClosureCall returns the call of a func value without arguments.
func (r *Reader) ClosureCall(memory *image.Reader, closure uint64) Call {
	return Call{memory, memory.U64(closure), func(register int) (uint64, bool) { return closure, register == disasm.ClosureRegister(r.image.Arch) }}
}

// MethodCall returns the call of the nth method of the interface value at addr.
func MethodCall(memory *image.Reader, addr, n uint64) Call {
	return Call{memory, memory.U64(memory.U64(addr) + image.ItabMethods + 8*n), func(register int) (uint64, bool) { return memory.U64(addr + 8), register == Receiver }}
}

// CallAt returns the call that a frame would make at a point of its code, as its variables now stand.
func CallAt(memory *image.Reader, point *disasm.Point, frame disasm.Frame) Call {
	entry, _ := point.Evaluate(point.Call.Target, frame)
	return Call{memory, entry, func(register int) (uint64, bool) { return point.Evaluate(point.Register(register), frame) }}
}

// Receiver is the register of the first argument, on both processors.
const Receiver = 0

// Releases returns the locks that a call releases without taking them.
func (r *Reader) Releases(c Call) (releases []Effect) {
	all := r.effects(c, locking, lockDepth)
	takes := map[Effect]bool{}
	for _, e := range all {
		takes[Effect{Action: e.Action, Object: e.Object}] = true
	}
	for _, e := range all {
		if e.Action&(Unlock|RUnlock) != 0 && !takes[Effect{Action: e.Action >> 1, Object: e.Object}] && !takes[Effect{Action: tryLock, Object: e.Object}] {
			releases = append(releases, e)
		}
	}
	return releases
}

// Wakes returns the objects on which a call may do one of some actions that end a wait.
func (r *Reader) Wakes(c Call, actions Action) []uint64 {
	return list.Map(r.Wakings(c, actions), func(e Effect) uint64 { return e.Object })
}

// Wakings is Wakes with where each action is done.
func (r *Reader) Wakings(c Call, actions Action) []Effect {
	return list.Filter(r.effects(c, actions, WakeDepth), func(e Effect) bool { return e.Action&actions != 0 })
}

// WakesUnknown returns the functions in which a call may do one of some actions to an object that cannot be told beforehand.
func (r *Reader) WakesUnknown(c Call, actions Action) (functions []*image.Func) {
	f := r.image.FuncAt(c.Entry)
	for _, o := range r.operationsOf(f, actions, WakeDepth) {
		if _, known := r.Point(f, f.Entry).Evaluate(o.object, pendingFrame{c}); !known && o.Action&actions != 0 {
			functions = append(functions, o.in)
		}
	}
	return functions
}

// Use is an instruction that acts on an object.
type Use struct {
	Action
	PC     uint64
	Object disasm.Value
}

// OwnUses returns where a function's own code does one of some actions.
func (r *Reader) OwnUses(f *image.Func, actions Action) []Use {
	own := list.Filter(r.operationsOf(f, actions, 0), func(o operation) bool { return o.Action&actions != 0 })
	return list.Map(own, func(o operation) Use { return Use{o.Action, o.pc, o.object} })
}

// SureWakings returns the sends and closes that a call's own code does on every way through it.
func (r *Reader) SureWakings(c Call) (effects []Effect) {
	f := r.image.FuncAt(c.Entry)
	if f == nil || f.Entry != c.Entry || !r.MayCommit(f) {
		return nil
	}
	for _, sure := range r.Commitments(f, f.Entry).All {
		if object, ok := r.Point(f, f.Entry).Evaluate(sure.Channel, pendingFrame{c}); ok {
			effects = append(effects, Effect{sure.Action, object, f})
		}
	}
	return effects
}

func (r *Reader) effects(c Call, family Action, depth int) (effects []Effect) {
	const largestWrapper = 256
	f := r.image.FuncAt(c.Entry)
	if f == nil || f.Entry != c.Entry {
		return nil
	}
	if p := primitiveNamed(f.Name); p.Action&family != 0 {
		object, _ := c.Passed(Receiver)
		return []Effect{{p.Action, object, f}}
	}
	frame := pendingFrame{c}
	for _, o := range r.operationsOf(f, family, depth) {
		if object, ok := r.Point(f, f.Entry).Evaluate(o.object, frame); ok {
			effects = append(effects, Effect{o.Action, object, o.in})
		}
	}
	if len(effects) > 0 || depth == 0 || f.End-f.Entry > largestWrapper {
		return effects
	}
	// A wrapper may call through an interface, as for a sync.Locker.
	body := r.analyzer.Function(f.Entry)
	if body == nil {
		return nil
	}
	for pc, target := range body.Sites() {
		if point := body.At(pc); target == 0 && point != nil && point.Call != nil {
			effects = append(effects, r.effects(CallAt(c.Memory, point, frame), family, depth-1)...)
		}
	}
	return effects
}

// pendingFrame is the frame of a call that has yet to be made.
type pendingFrame struct{ call Call }

func (pendingFrame) Register(int) (uint64, bool) { return 0, false }

func (u pendingFrame) Passed(register int) (uint64, bool) { return u.call.Passed(register) }

func (u pendingFrame) Load(addr uint64, size int) (uint64, bool) {
	return u.call.Memory.Load(addr, size)
}

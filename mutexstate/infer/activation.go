package infer

import (
	"encoding/binary"
	"slices"

	"lockspy/disasm"
	"lockspy/mutexstate"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// mostRecoveries bounds the frames of one thread whose registers are recovered, for each takes a walk.
const mostRecoveries = 128

// activation is a function in which a thread stands, or which it has left by a tail call. It is a disasm.Frame.
type activation struct {
	*disasm.Point
	*threadCode
	entry  uint64
	frame  int // noFrame after a tail call
	caller *activation
}

const noFrame = -1

// threadCode is what the activations of one thread share.
type threadCode struct {
	*mutexstate.Target
	thread    *snapshot.Thread
	registers map[int]*snapshot.Registers
	// lacked is set when a register that a stop would give turns out to be unknown.
	lacked bool
}

func (a *activation) Register(number int) (uint64, bool) {
	if a.frame == noFrame {
		return 0, false
	}
	if a.registers[a.frame] == nil {
		if len(a.registers) == mostRecoveries {
			return 0, false
		}
		recovered := a.Unwinder.RegistersAt(a.thread, a.frame)
		a.registers[a.frame] = &recovered
	}
	value, ok := a.registers[a.frame].Get(number)
	a.lacked = a.lacked || !ok && slices.Contains(a.Arch.CalleeSaved, number)
	return value, ok
}

func (a *activation) Passed(number int) (uint64, bool) {
	if a.caller == nil || a.caller.Call == nil || number == a.Arch.SP {
		return 0, false
	}
	if target, ok := a.caller.evaluate(a.caller.Call.Target); !ok || target != a.entry {
		return 0, false
	}
	return a.caller.evaluate(a.caller.Point.Register(number))
}

func (a *activation) Load(address uint64, size int) (uint64, bool) {
	var word [8]byte
	unused := 64 - 8*size
	if a.Memory.Read(word[:size], address) != size {
		return 0, false
	}
	return uint64(int64(binary.LittleEndian.Uint64(word[:])) << unused >> unused), true
}

func (a *activation) evaluate(v disasm.Value) (uint64, bool) { return a.Evaluate(v, a) }

// owns reports whether a guard points to a lock and has its flag set, as std::unique_lock and std::shared_lock lay those out.
func (a *activation) owns(guard disasm.Value, lock uint64) bool {
	at, ok := a.evaluate(guard)
	pointer, _ := a.Load(at, 8)
	flag, _ := a.Load(at+8, 1)
	return ok && pointer == lock && flag == 1
}

// route is the way from a call to a point in the frame that it made: any tail calls, and then the point.
type route struct {
	steps []step
	// mayRelease is set if the way is not known, and one of those that it could be releases a lock.
	mayRelease bool
}

type step struct {
	entry uint64
	point *disasm.Point
}

type routeKey struct{ called, pc uint64 }

// routeInto finds the way into a frame, from its caller's frame if it has one.
func (hs *Holders) routeInto(a *mutexstate.Analysis, frame unwind.Frame, outer []unwind.Frame, caller *activation) route {
	key := routeKey{pc: frame.Address()}
	if m := hs.Space.Module(key.pc); m != nil && m.Interpreter.Load() {
		return route{}
	}
	switch {
	case caller != nil && caller.Call != nil:
		target, isConstant := caller.Call.Target.Constant()
		if start, _, ok := hs.BoundsAround(key.pc); !isConstant && (!ok || hs.IsPart(start)) {
			target, isConstant = caller.evaluate(caller.Call.Target)
		}
		if isConstant {
			key.called = target
		}
	case len(outer) > 0 && !outer[0].Signal:
		key.called, _ = a.CallBefore(outer[0].PC)
	}
	r, known := hs.routes[key]
	if known {
		return r
	}
	const mostTailCalls = 3
	if key.called != 0 {
		r = routeFrom(a, key.called, key.pc, mostTailCalls)
	}
	if start, _, ok := hs.BoundsAround(key.pc); r.steps == nil && ok {
		if point := a.PointIn(start, key.pc); point != nil {
			r.steps = []step{{start, point}}
		}
	}
	hs.routes[key] = r
	return r
}

func routeFrom(a *mutexstate.Analysis, entry, pc uint64, tailCalls int) (r route) {
	f := a.Function(entry)
	if f == nil {
		return r
	}
	if point := f.At(pc); point != nil {
		return route{steps: []step{{entry, point}}}
	}
	ways := 0
	for _, jump := range f.TailCalls() {
		if jump.Call == nil {
			continue // it was decoded from the middle of another instruction
		}
		r.mayRelease = r.mayRelease || slices.ContainsFunc(jump.Locks, func(l disasm.Lock) bool { return l.MayRelease })
		if target, ok := jump.Call.Target.Constant(); ok && target != 0 && tailCalls > 0 {
			if rest := routeFrom(a, target, pc, tailCalls-1); rest.steps != nil {
				ways, r.steps = ways+1, append([]step{{entry, jump}}, rest.steps...)
			}
		}
	}
	if ways == 1 {
		return route{steps: r.steps}
	}
	return route{mayRelease: r.mayRelease}
}

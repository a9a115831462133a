package disasm

import (
	"cmp"
	"slices"
)

// Point is what is known just before an instruction.
type Point struct {
	// Locks are those that the function has taken or released on its way here.
	Locks []Lock
	// Call is set if the instruction is a call.
	Call *CallSite

	function *Function
	state    *state
	block    *block
	index    int // of the instruction in the block
}

// Lock is what a function has done to one lock.
type Lock struct {
	Address Value
	// Held counts how often it is surely held. MayHold is set if it is on some way here.
	Held    int
	MayHold bool
	// WillRelease is set if every way on from here releases it.
	WillRelease bool
	// Unless is a value that is zero if the lock is held, and not otherwise. It may be the zero Value, which tells nothing.
	Unless Value
	// Guard, unless it is the zero Value, is the address of a guard that will release it on every way on, if it owns it then.
	Guard Value
	// MayRelease is set if it may have been released without having been taken in this function.
	// Unlocks says that this looked like an unlock, and not like a counter's atomic instruction.
	MayRelease, Unlocks bool
}

// CallSite is a call that is about to be made, or has yet to return.
type CallSite struct {
	// Target is the function that is called, beyond any stub.
	Target Value
	// Role is what that function does to Lock.
	Role Role
	Lock Value
	// Use is set if that function is in the table of libraries.
	Use Use
	// Initialises is the first argument of a function that has claimed it with a compare-and-swap
	// and now calls back, as pthread_once does. It is the zero Value in any other.
	Initialises Value
}

// At returns what is known before the instruction that covers pc, or nil if no way leads there.
func (f *Function) At(pc uint64) *Point {
	p, known := f.points[pc]
	if known {
		return p
	}
	for _, b := range f.blocks {
		if i := slices.IndexFunc(b.instructions, func(in located) bool { return pc-in.pc < in.size }); i >= 0 && b.in != nil {
			p = f.pointIn(b, i)
			break
		}
	}
	if f.points == nil {
		f.points = map[uint64]*Point{}
	}
	f.points[pc] = p
	return p
}

func (f *Function) pointIn(b *block, i int) *Point {
	s, in := b.in.clone(), &b.instructions[i]
	for j := range i {
		if !f.step(s, &b.instructions[j]) {
			return nil
		}
	}
	if f.role == Reenters {
		s.makeSure(func(Value) bool { return true })
	}
	p := &Point{function: f, state: s, block: b, index: i}
	for _, h := range s.holds {
		lock := Lock{Address: h.lock, Held: int(h.least), MayHold: h.most > 0, MayRelease: h.mayDrop, Unlocks: h.unlocks}
		var releases bool
		var guard Value
		if lock.MayHold {
			releases, guard = f.willRelease(b, i, h.lock)
		}
		switch {
		case releases && guard == Value{}:
			lock.Held, lock.WillRelease = max(lock.Held, 1), true
		case releases && lock.Held == 0:
			lock.Unless, lock.Guard = h.failure, guard
		case lock.Held == 0:
			lock.Unless = h.failure
		}
		p.Locks = append(p.Locks, lock)
	}
	if c := f.calls[in.pc]; c != nil {
		p.Call = &CallSite{Target: constant(int64(c.entry)), Role: c.Role, Use: c.Use, Lock: f.read(s, f.arguments[c.Argument], in.pc)}
		if c.entry == 0 && in.target == 0 {
			loading := s.clone()
			f.applyAll(loading, in)
			p.Call.Target = loading.get(in.via)
			if slices.ContainsFunc(f.ownAtomics(), func(e event) bool { return e.atomic == compareAndSwap || e.atomic == storeExclusive }) {
				p.Call.Initialises = entryValue(f.arguments[0])
			}
		}
	}
	return p
}

// willRelease reports whether every way on from the ith instruction of a block releases a lock before it
// takes it or returns. Correct code that may hold a lock and is sure to release it does hold it.
// If it returns a guard, the release is that guard's, and depends on its state.
func (f *Function) willRelease(start *block, i int, lock Value) (releases bool, guard Value) {
	seen := map[*block]bool{}
	var walk func(b *block, from int) bool
	walk = func(b *block, from int) bool {
		for _, in := range b.instructions[from:] {
			for _, e := range f.events[in.pc] {
				if e.lock == lock {
					releases, guard = true, cmp.Or(guard, e.guard)
					return !e.takes && (e.surely || e.guard != Value{} && e.guard == guard)
				}
			}
		}
		for n, next := range b.next {
			if next != nil && b.out[n] != nil && !seen[next] {
				if seen[next] = true; !walk(next, 0) {
					return false
				}
			}
		}
		return b.exit == nil
	}
	onEveryWay := walk(start, i)
	return onEveryWay && releases, guard
}

// Role returns what the function at this point does to a lock, if it is one of a lock's own.
func (p *Point) Role() Role { return p.function.role }

// Passed returns the value that the function at this point was given as its nth argument.
func (p *Point) Passed(n int) Value { return entryValue(p.function.arguments[n]) }

// InLoop reports whether the code can come back to this point.
func (p *Point) InLoop() bool { return p.block.loopsThrough() }

// TailCalls returns the points at which the function jumps to another.
func (f *Function) TailCalls() (points []*Point) {
	for _, b := range f.blocks {
		if last := b.last(); b.in != nil && last.flow != flowCall && f.calls[last.pc] != nil {
			if p := f.At(last.pc); p != nil {
				points = append(points, p)
			}
		}
	}
	return points
}

// Argument returns the value of the nth argument of the call at this point.
func (p *Point) Argument(n int) Value { return p.state.get(p.function.arguments[n]) }

// Register returns the value of a register at this point.
func (p *Point) Register(number int) Value { return p.state.get(number) }

// Variable returns what the function has stored at an address, if that is known at this point.
func (p *Point) Variable(address Value) (Value, bool) { return p.state.stored(address) }

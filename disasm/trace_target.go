package disasm

import (
	"strings"
	"sync/atomic"
)

// deepestEnd is how many calls may lie between a function that is known not to return and the one that ends it.
const deepestEnd = 8

// target is what is known of a function before it is traced.
type target struct {
	Action
	CallInfo
	// resolved is the function itself, beyond any stub, or 0.
	resolved uint64
	// endsUnlessZero is set for error(3), which exits if its first argument is not 0.
	endsUnlessZero bool
	// ends has an answer for each depth, so that none depends on which question came first.
	ends [deepestEnd]atomic.Uint32
}

// These are the answers in target.ends.
const unasked, doesReturn, neverReturns = 0, 1, 2

func (w *worker) target(entry uint64) *target {
	recent := &w.recent[entry>>4%uint64(len(w.recent))]
	if recent.entry != entry || recent.target == nil {
		known, ok := w.tracer.targets.Load(entry)
		if !ok {
			known, _ = w.tracer.targets.LoadOrStore(entry, w.newTarget(entry))
		}
		recent.entry, recent.target = entry, known.(*target)
	}
	return recent.target
}

func (w *worker) newTarget(entry uint64) *target {
	const mostStubs = 4
	image := w.tracer.image
	for range mostStubs {
		slot, isStub := w.code.StubSlot(entry)
		if !isStub {
			break
		}
		entry, _, _ = image.Link(slot)
	}
	if entry == 0 {
		return &target{}
	}
	to := &target{CallInfo: image.CallInfo(entry), resolved: entry}
	if to.Level == 0 { // what has a level is none of these
		name := image.Name(entry)
		_, _, hasCode := image.Bounds(entry)
		to.Action, to.endsUnlessZero = ActionOf(name), !hasCode && (name == "error" || name == "error_at_line")
	}
	return to
}

// ends reports whether a function is known never to return.
func (w *worker) ends(to *target, depth int) bool {
	if depth == deepestEnd || to.resolved == 0 || to.Operation != NoOperation {
		return false
	}
	answer := to.ends[depth].Load()
	if answer == unasked {
		start, end, hasCode := w.tracer.image.Bounds(to.resolved)
		if answer = doesReturn; to.NeverReturns || hasCode && !w.findsReturn(to.resolved, start, end, depth+1) || !hasCode && isNameOfEnd(w.tracer.image.Name(to.resolved)) {
			answer = neverReturns
		}
		to.ends[depth].Store(answer)
	}
	return answer == neverReturns
}

// isNameOfEnd reports whether a function whose code is not at hand never returns, by its name. Most projects have an assert of their own.
func isNameOfEnd(name string) bool {
	return Lookup(name).Role == Ends || matchesAny("*assert*fail* *panic*", strings.ToLower(name))
}

// findsReturn reports whether a function may return. It reads only as far as the first sign of that.
func (w *worker) findsReturn(entry, start, end uint64, depth int) bool {
	const longest = 400 // instructions; what is longer is no wrapper of abort
	if w.code.hasEpilogue(start, end) {
		return true
	}
	seen := map[uint64]bool{}
	for stack := []uint64{entry}; len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[pc] || pc == end {
			continue
		}
		seen[pc] = true
		in := w.code.peek(pc)
		leaves := in.target < start || in.target >= end
		switch {
		case in.flow == flowReturn, in.flow == flowLost, len(seen) > longest, in.flow == flowJump && leaves && !w.ends(w.target(in.target), depth):
			return true
		case in.flow == flowHalt, in.flow == flowCall && !w.returnsFrom(&in, depth):
		case in.flow == flowNext, in.flow == flowCall:
			stack = append(stack, pc+in.size)
		case in.flow == flowBranch && leaves:
			if !w.ends(w.target(in.target), depth) {
				return true
			}
			stack = append(stack, pc+in.size)
		case in.flow == flowBranch:
			stack = append(stack, in.target, pc+in.size)
		case !leaves:
			stack = append(stack, in.target)
		}
	}
	return false
}

// returnsFrom reports whether the code goes on after a call, as far as the instruction alone tells.
func (w *worker) returnsFrom(in *instruction, depth int) bool {
	return !w.ends(w.target(w.calledBy(in)), depth)
}

// calledBy returns the address that a call names, itself or through the GOT, or 0.
func (w *worker) calledBy(in *instruction) uint64 {
	if in.slot == 0 {
		return in.target
	}
	entry, _, _ := w.tracer.image.Link(in.slot)
	return entry
}

package code

import (
	"slices"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// Reader reads the code of one image, and remembers it. It is not safe for concurrent use.
type Reader struct {
	image         *image.Image
	analyzer      *disasm.Analyzer
	outlines      map[*image.Func]*outline
	reaches       map[depthIn]Action
	operations    map[depthIn][]operation
	lockStates    map[uint64][]LockState
	prospects     map[question]*Prospects
	commitments   map[uint64]*Commitments
	indirectCalls map[uint64][]*disasm.Point
	references    map[*image.Func][]uint64
}

// NewReader returns a reader that has read nothing yet.
func NewReader(im *image.Image) *Reader {
	return &Reader{
		image: im, analyzer: disasm.NewGoAnalyzer(im.Arch, im), outlines: map[*image.Func]*outline{}, reaches: map[depthIn]Action{},
		operations: map[depthIn][]operation{}, lockStates: map[uint64][]LockState{}, prospects: map[question]*Prospects{},
		commitments: map[uint64]*Commitments{}, indirectCalls: map[uint64][]*disasm.Point{}, references: map[*image.Func][]uint64{},
	}
}

// Point returns what is known of the values at pc, or nil.
func (r *Reader) Point(f *image.Func, pc uint64) *disasm.Point {
	if body := r.analyzer.Function(f.Entry); body != nil {
		return body.At(pc)
	}
	return nil
}

// operation is an action at one instruction.
type operation struct {
	Action
	object disasm.Value
	pc     uint64
	// call is the same for the instructions of one inlined call.
	call              uint64
	polls, isSlowPath bool
	// in is the function whose own code does it, which may be a callee.
	in *image.Func
}

// operationsOf returns what a function does of one family of actions, with what it does through calls to some depth.
func (r *Reader) operationsOf(f *image.Func, family Action, depth int) (all []operation) {
	const most = 256
	key := depthIn{f, family, depth}
	if known, ok := r.operations[key]; ok || r.reach(f, family, depth) == 0 {
		return known
	}
	if body := r.analyzer.Function(f.Entry); body != nil {
		for pc, target := range body.Sites() {
			if callee := r.image.FuncAt(target); callee != nil && len(all) < most {
				all = append(all, r.ofCall(f, pc, callee, family, depth)...)
			}
		}
		if family == locking {
			all = withFastPaths(body, all)
		}
	}
	r.operations[key] = all
	return all
}

// withFastPaths adds the atomic instructions on locks. One that leads to the call of a slow path does what that call does, and
// any other is a TryLock. The table of inlined calls cannot tell, for the compiler often gives them their callers' positions.
func withFastPaths(body *disasm.Function, calls []operation) []operation {
	all, isSite := calls, map[uint64]bool{}
	for pc := range body.Sites() {
		isSite[pc] = true
	}
	worksOn := func(pc uint64, o operation) bool {
		word, ok := body.AtomicAt(pc)
		if o.Action&(RLock|RUnlock) != 0 {
			word = word.Plus(-ReaderCount)
		}
		return ok && word == o.object
	}
	for _, o := range calls {
		if o.isSlowPath {
			body.Walk(o.pc, true, func(pc uint64) bool {
				if worksOn(pc, o) {
					all = append(all, operation{Action: o.Action, object: o.object, pc: pc, call: o.pc})
				}
				return isSite[pc]
			})
		}
	}
	for pc := range body.Sites() {
		if i := slices.IndexFunc(calls, func(o operation) bool { return worksOn(pc, o) }); i >= 0 && actionsAt(all, pc, calls[i].object) == 0 {
			all = append(all, operation{Action: tryLock, object: calls[i].object, pc: pc, call: pc})
		}
	}
	return all
}

func (r *Reader) ofCall(f *image.Func, pc uint64, callee *image.Func, family Action, depth int) (all []operation) {
	p, inherited := primitiveNamed(callee.Name), r.inherited(callee, family, depth)
	if p.Action&family == 0 && inherited == 0 {
		return nil
	}
	point := r.Point(f, pc)
	switch {
	case point == nil:
		return nil
	case callee.Name == selectFunction:
		return casesAt(f, point, pc)
	case callee.Name == addFunction:
		if delta, known := point.Argument(1).Constant(); !known || int64(delta) >= 0 {
			return nil
		}
	}
	if p.Action != 0 {
		return []operation{{p.Action, point.Argument(p.argument).Plus(-p.offset), pc, pc, p.polls, p.isSlowPath, f}}
	}
	inner := r.operationsOf(callee, family, depth-1)
	if slices.ContainsFunc(inner, func(o operation) bool { return o.Action == tryLock }) {
		return nil
	}
	for _, o := range inner {
		if o.Action&inherited == 0 || o.Action&(Lock|RLock) != 0 && !r.always(callee, inner, o) {
			continue
		}
		if o = (operation{o.Action, point.FromCallee(o.object, pc), pc, pc, o.polls, false, o.in}); !slices.Contains(all, o) {
			all = append(all, o)
		}
	}
	return all
}

// casesAt returns the cases of a select. Its first argument is an array of a channel and a value for each, sends first.
func casesAt(f *image.Func, point *disasm.Point, pc uint64) (cases []operation) {
	const caseSize, most = 16, 64
	sends, _ := point.Argument(3).Constant()
	receives, _ := point.Argument(4).Constant()
	for i := range min(sends+receives, most) {
		if channel, known := point.Variable(point.Argument(0).Plus(int64(i) * caseSize)); known {
			action := Receive
			if i < sends {
				action = Send
			}
			cases = append(cases, operation{action, channel, pc, pc, true, false, f})
		}
	}
	return cases
}

// always reports whether a function does the like of one of its operations on every way through it.
func (r *Reader) always(f *image.Func, all []operation, o operation) bool {
	does := func(pc uint64) bool { return actionsAt(all, pc, o.object)&o.Action != 0 }
	return does(f.Entry) || !r.analyzer.Function(f.Entry).Walk(f.Entry, false, does)
}

// actionsAt returns what the instruction at pc does to an object.
func actionsAt(all []operation, pc uint64, object disasm.Value) (actions Action) {
	for i := range all {
		if o := &all[i]; o.pc == pc && o.object == object {
			actions |= o.Action
		}
	}
	return actions
}

// isCallAt reports whether pc is the last byte of the call that starts at call, as it is in a frame whose callee has yet to return.
func (r *Reader) isCallAt(call, pc uint64) bool {
	return pc-call == disasm.CallSize(r.image.Arch)-1
}

// Awaited returns the objects that the call at pc waits for, if it is one of sync's or on channels.
func (r *Reader) Awaited(f *image.Func, pc uint64) (objects []disasm.Value) {
	for _, o := range slices.Concat(r.operationsOf(f, locking, 0), r.operationsOf(f, waking, 0)) {
		if r.isCallAt(o.pc, pc) {
			objects = append(objects, o.object)
		}
	}
	return objects
}

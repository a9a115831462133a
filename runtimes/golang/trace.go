package golang

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/runtimes"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// trace is the frames that alike goroutines share, and all that can be told from those alone.
type trace struct {
	frames []frame
	stack  *runtimes.Stack
	// isWhole is set if the frames could be read. Else they are just the function that it was started with.
	isWhole bool
	// isSystem is set for the runtime's own goroutines, and isCalledBack if C has called into Go.
	isSystem, isCalledBack bool
	// park is how it waits, if it is parked. activity describes that, where it is no wait for a resource.
	park park
	activity
	// These index the frames of Cond.Wait, of the wait for a descriptor, of a write to an io.Pipe and of one of the pools, or are -1.
	inCond, inPoll, inPipe, inPool int
	// prospects has the answers of prospectsIn.
	prospects map[code.Action][]*code.Prospects
}

func (r *runtime) newTrace(key string, frames []frame, creator uint64, isWhole bool) *trace {
	t := &trace{frames: slices.Clone(frames), isWhole: isWhole, prospects: map[code.Action][]*code.Prospects{}}
	t.stack = &runtimes.Stack{
		Key: key, Whole: len(frames) == 0 || frames[0].Name != "runtime.cgocall",
		Frames: func(native model.Stack) model.Stack { return r.nameFrames(t, creator, native) },
	}
	index := func(name string) int {
		return slices.IndexFunc(frames, func(f frame) bool { return f.Name == name })
	}
	t.isCalledBack = index("runtime.cgocallback") >= 0
	t.inCond, t.inPoll, t.inPipe = index("sync.(*Cond).Wait"), index("internal/poll.runtime_pollWait"), index(code.PipeWrite)
	t.inPool = slices.IndexFunc(frames, func(f frame) bool { return pools[f.Name] != "" })
	t.isSystem = len(frames) > 0 && index("runtime.main") < 0 && !t.isCalledBack && !slices.ContainsFunc(frames, func(f frame) bool {
		return !f.IsRuntime() && !strings.HasPrefix(f.Name, "unique.runtime_")
	})
	const telling = 8 // frames
	var names []string
	for _, f := range frames[:min(len(frames), telling)] {
		for _, call := range f.Calls(f.pc) {
			if !call.Wrapper {
				names = append(names, strings.TrimPrefix(call.Name, "internal/"))
			}
		}
	}
	t.park, t.activity = parkOf(names)
	return t
}

// nameFrames returns a trace as Go's own traceback would. A goroutine that is in C has its thread's frames first.
func (r *runtime) nameFrames(t *trace, creator uint64, native model.Stack) (stack model.Stack) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !t.stack.Whole {
		inGo := slices.IndexFunc(native, func(f model.Frame) bool { return strings.HasPrefix(f.Function, "runtime.") })
		if inGo < 0 {
			inGo = len(native)
		}
		stack = slices.Clone(native[:inGo])
	}
	named := map[*site]model.Stack{} // for recursions
	for _, f := range t.frames {
		if named[f.site] == nil {
			named[f.site] = r.callsAt(f.Func, f.pc, len(t.frames) == 1)
		}
		stack = append(stack, named[f.site]...)
	}
	if f := r.image.FuncAt(creator - 1); f != nil && !f.IsRuntime() {
		created := r.callsAt(f, creator-1, true)[0]
		created.Creator, created.Inlined = true, false
		stack = append(stack, created)
	}
	return stack
}

func (r *runtime) callsAt(f *image.Func, pc uint64, withWrappers bool) model.Stack {
	stack := model.Stack{}
	for _, call := range f.Calls(pc) {
		if call.Wrapper && !withWrappers {
			continue
		}
		file, line := f.Line(call.PC)
		stack = append(stack, model.Frame{
			Function: withoutShapes(call.Name), File: file, Line: line, Inlined: true, Runtime: r.image.IsStandard(file),
			Module: r.module.Path, BuildID: r.module.BuildID(), Offset: model.Address(pc - r.module.Bias),
		})
	}
	if len(stack) > 0 {
		stack[len(stack)-1].Inlined = false
	}
	return stack
}

// withoutShapes leaves out the type arguments of a generic function, which name only the shapes that it was compiled for.
func withoutShapes(name string) string {
	if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); 0 <= open && open < end {
		return name[:open] + "[...]" + name[end+1:]
	}
	return name
}

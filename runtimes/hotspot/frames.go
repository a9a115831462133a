package hotspot

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/hotspot/vm"
	"lockspy/snapshot"
)

// framesOf returns the Java frames of a thread or a virtual thread.
func (r *reading) framesOf(a *actor) *vm.Stack {
	if a.stack == nil {
		switch {
		case a.thread != nil:
			stack, moved := r.walk(a.thread, a.seen)
			a.stack, a.moved = &stack, moved
		case a.carrier != nil:
			a.stack = r.framesOf(a.carrier)
		default:
			a.stack = new(vm.Stack)
			a.stack.WalkVirtual(a.object)
		}
	}
	return a.stack
}

// eachStack visits every actor that has frames of its own.
func (r *reading) eachStack(visit func(*actor, *vm.Stack)) {
	for _, a := range r.platform {
		if r.current(a) == a {
			visit(a, r.framesOf(a))
		}
	}
	r.eachVirtual(func(_ int, a *actor, stack *vm.Stack) { visit(a, stack) })
}

// calls reports whether a method is among an actor's innermost frames. The class is given by how its name ends.
func (r *reading) calls(a *actor, class, method string) bool {
	const depth = 8
	frames := r.framesOf(a).Frames
	return slices.ContainsFunc(frames[:min(depth, len(frames))], func(f vm.Frame) bool { return f.Name == method && strings.HasSuffix(f.Class.Name, class) })
}

// runsProgram reports whether an actor has frames of the program's own.
func (r *reading) runsProgram(a *actor) bool {
	return slices.ContainsFunc(r.framesOf(a).Frames, func(f vm.Frame) bool { return isProgram(f.Class) })
}

// idles reports whether a wait is that of a worker without work, or of one of the JDK's own threads.
func (r *reading) idles(a *actor, wait *mutexstate.Wait) bool {
	return wait.Kind == model.Condvar && !wait.Timed && (r.calls(a, "ThreadPoolExecutor", "getTask") || !r.runsProgram(a))
}

// walk returns a thread's frames as they were when it was seen, and reports whether it has surely moved on since.
// It starts where the JVM has noted that the thread left Java. There is no such note while the thread runs
// Java code, and a newer one if it has moved on. Then the native stack leads to the start.
func (j *jvm) walk(t *vm.Thread, seen *snapshot.Thread) (_ vm.Stack, moved bool) {
	machine, _ := j.open()
	noted, native := t.Walk(seen), j.target.Stack(seen).Frames
	last := len(native) - 1
	if last < 0 || !machine.IsGenerated(native[last].PC) || noted.Whole && (native[last].Guessed || t.LeftJavaAt(native[last].SP)) {
		return noted, false
	}
	regs := j.target.Unwinder.RegistersAt(seen, last)
	fp, _ := regs.Get(j.target.Arch.FP)
	found := t.WalkFrom(seen, vm.Position{PC: native[last].PC, SP: native[last].SP, FP: fp})
	if !found.Whole || noted.Whole && slices.Equal(found.Frames, noted.Frames) {
		return noted, false
	}
	return found, !t.LeftJavaAt(native[last].SP)
}

// stackOf returns frames in the form that a look takes, or nil if there are none.
func (j *jvm) stackOf(stack vm.Stack) *runtimes.Stack {
	frames := stack.Frames
	if len(frames) == 0 {
		return nil
	}
	key := make([]byte, 0, 512)
	for _, f := range frames {
		place := f.Addr ^ uint64(f.Index)<<48
		if f.Inlined {
			place |= 1
		}
		key = binary.LittleEndian.AppendUint64(key, place)
	}
	if known := j.stacks[string(key)]; known != nil {
		return known
	}
	frames = slices.Clone(frames)
	made := &runtimes.Stack{Key: string(key), Frames: func(native model.Stack) model.Stack {
		j.mu.Lock()
		defer j.mu.Unlock()
		// The native stack ends with the bare address at which Java called it.
		if last := len(native) - 1; last >= 0 && native[last].Module == "" {
			native = native[:last]
		}
		all := slices.Grow(slices.Clip(native), len(frames))
		for i := range all {
			all[i].Runtime = all[i].Runtime || isOfJDK(all[i].Module)
		}
		for _, f := range frames {
			all = append(all, nameFrame(f))
		}
		return all
	}}
	j.stacks[made.Key] = made
	return made
}

func nameFrame(f vm.Frame) model.Frame {
	named := model.Frame{Function: f.Class.Name + "." + f.Name, Inlined: f.Inlined, Runtime: !isProgram(f.Class)}
	if named.File, named.Line = f.Source(); named.File != "" {
		named.File = path.Join(path.Dir(strings.ReplaceAll(f.Class.Name, ".", "/")), named.File)
	}
	return named
}

// isProgram reports whether a class is neither of a language's standard library nor made by the JVM for a lambda.
func isProgram(c *vm.Class) bool {
	for _, prefix := range [...]string{"java.", "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "scala.", "["} {
		if strings.HasPrefix(c.Name, prefix) {
			return false
		}
	}
	return !strings.Contains(c.Name, "$$Lambda")
}

func isOfJDK(module string) bool {
	return slices.Contains([]string{"libjava.so", "libnio.so", "libnet.so", "libzip.so", "libjli.so"}, path.Base(module))
}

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
	"lockspy/unwind"
)

// framesOf returns the Java frames of a thread or a virtual thread.
func (r *reading) framesOf(a *actor) *vm.Stack {
	if a.stack == nil {
		if t := a.onThread(); t != nil {
			a.stack = new(r.walk(t.thread, t.seen))
		} else {
			a.stack = new(r.vm.WalkVirtual(a.object))
		}
	}
	return a.stack
}

// calls reports whether a method is among an actor's innermost frames.
func (r *reading) calls(a *actor, class, method string) bool {
	const depth = 8
	frames := r.framesOf(a).Frames
	return slices.ContainsFunc(frames[:min(depth, len(frames))], func(f vm.Frame) bool { return f.Name == method && f.Class.Name == class })
}

// runsProgram reports whether an actor has frames of the program's own.
func (r *reading) runsProgram(a *actor) bool {
	return slices.ContainsFunc(r.framesOf(a).Frames, func(f vm.Frame) bool { return isProgram(f.Class) })
}

// idles reports whether a wait is that of a worker without work, or of one of the JDK's own threads.
func (r *reading) idles(a *actor, wait *mutexstate.Wait) bool {
	return wait.Kind == model.Condvar && !wait.Timed && (r.calls(a, concurrent+"ThreadPoolExecutor", "getTask") || !r.runsProgram(a))
}

// walk starts where the JVM has noted that a thread left Java. It has no such note for a thread that runs
// Java code or has moved on since it was seen. Then the native stack leads there.
func (j *jvm) walk(t *vm.Thread, seen *snapshot.Thread) vm.Stack {
	machine, _ := j.open()
	noted := t.Walk(seen)
	if noted.Whole && seen.Call != nil {
		return noted
	}
	native := j.target.Stack(seen).Frames
	i := slices.IndexFunc(native, func(f unwind.Frame) bool { return machine.IsGenerated(f.PC) })
	if i < 0 {
		return noted
	}
	regs := j.target.Unwinder.RegistersAt(seen, i)
	fp, _ := regs.Get(j.target.Arch.FP)
	if found := t.WalkFrom(seen, vm.Position{PC: native[i].PC, SP: native[i].SP, FP: fp}); found.Whole {
		return found
	}
	return noted
}

// stackOf returns frames in the form that a look takes, or nil if there are none.
func (j *jvm) stackOf(stack vm.Stack) *runtimes.Stack {
	frames := stack.Frames
	if len(frames) == 0 {
		return nil
	}
	key := make([]byte, 0, 256)
	for _, f := range frames {
		place := f.Addr ^ uint64(f.Index)<<48
		if f.Inlined {
			place |= 1
		}
		key = binary.LittleEndian.AppendUint64(key, place)
	}
	return &runtimes.Stack{Key: string(key), Frames: func(native model.Stack) model.Stack {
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

package mutexstate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"lockspy/report"
	"lockspy/snapshot"
)

// Doing describes a thread that has no Wait, to follow its name.
func (t *Target) Doing(thread *snapshot.Thread) string {
	call := "a page fault"
	if thread.Call != nil {
		if call = thread.Call.Name; call == "" {
			call = fmt.Sprintf("system call %d", thread.Call.Number)
		}
	}
	switch {
	case thread.State == snapshot.Running:
		return "is running"
	case thread.State == snapshot.Stopped:
		return "is stopped"
	case t.Frozen:
		return "is frozen"
	case thread.Regs.PC == 0:
		return "could not be read"
	case thread.State == snapshot.Uninterruptible:
		return "is stuck in the kernel, in " + call
	}
	switch call {
	case "nanosleep", "clock_nanosleep":
		return "sleeps"
	case "restart_syscall":
		return "sleeps or polls"
	case "pause", "rt_sigsuspend", "rt_sigtimedwait":
		return "waits for a signal"
	case "epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select", "pselect6", "io_uring_enter":
		return "waits for events in " + call
	case "accept", "accept4":
		return "waits for a connection"
	case "futex":
		if t.originOf(thread.Regs.PC) == goRuntime {
			return "is idle in Go's runtime"
		}
	}
	return "is in " + call
}

// NameOf names a resource by its variable, or else says where it lives. It may read debug info.
func (t *Target) NameOf(r *Resource) string {
	if r.Name != "" {
		return r.Name
	}
	if name := t.Space.Variable(r.Address, r.Size); name != "" {
		return strings.Replace(name, "guard variable for ", "static ", 1)
	}
	return t.PlaceOf(r)
}

// PlaceOf is NameOf without symbols.
func (t *Target) PlaceOf(r *Resource) string {
	if r.Name != "" {
		return r.Name
	}
	if module := t.Space.Module(r.Address); module != nil {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(module.Path), r.Address-module.Bias)
	}
	m := t.Mappings.At(r.Address)
	if m == nil {
		return fmt.Sprintf("%s %#x", r.Kind, r.Address)
	}
	if m.Shared && m.IsAnonymous() {
		return fmt.Sprintf("shared %s %#x", r.Kind, r.Address)
	}
	if strings.HasPrefix(m.Path, "/") {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(m.Path), r.Address-m.Start+m.Offset)
	}
	if owner := t.stackBelow(r.Address); owner != nil && t.inFrames(owner, r.Address) {
		return fmt.Sprintf("%s %#x on %s's stack", r.Kind, r.Address, owner.Name)
	}
	return fmt.Sprintf("heap %s %#x", r.Kind, r.Address)
}

// inFrames reports whether addr lies within a thread's frames. The kernel merges a stack's mapping with a heap beside it.
func (t *Target) inFrames(thread *snapshot.Thread, addr uint64) bool {
	frames := t.Stack(thread).Frames
	return len(frames) > 0 && frames[0].SP <= addr && addr < frames[len(frames)-1].SP
}

// stackBelow returns the thread whose stack pointer is the nearest below addr in the same mapping, or nil.
func (t *Target) stackBelow(addr uint64) *snapshot.Thread {
	threads := t.byStack()
	i := sort.Search(len(threads), func(i int) bool { return t.stackPointer(threads[i]) > addr })
	if i == 0 || t.Mappings.At(t.stackPointer(threads[i-1])) != t.Mappings.At(addr) {
		return nil
	}
	return threads[i-1]
}

func (t *Target) sortByStack() []*snapshot.Thread {
	return slices.SortedFunc(slices.Values(t.Threads), func(a, b *snapshot.Thread) int { return cmp.Compare(t.stackPointer(a), t.stackPointer(b)) })
}

// BlindSpots returns sentences on the waits of the process's runtime that lockspy cannot see.
func (t *Target) BlindSpots(waits []*Wait) (notes []string) {
	waitsFor := func(kind report.Kind) bool {
		return slices.ContainsFunc(waits, func(w *Wait) bool { return w != nil && w.Kind == kind })
	}
	if t.isGo() {
		notes = append(notes, "this is a Go program, and goroutines' waits (channels, sync.Mutex) cannot be seen; dlv shows them")
	}
	if t.module("libjvm.so") != nil {
		notes = append(notes, "Java's synchronized monitors are followed, but java.util.concurrent locks and Java frames cannot be seen; jstack shows them")
	}
	if (waitsFor(report.Semaphore) || waitsFor(report.GIL)) && t.isPython() {
		notes = append(notes, "Python's locks record no holder, and Python frames and asyncio tasks cannot be seen; py-spy dump shows them")
	}
	if slices.ContainsFunc(t.Threads, func(thread *snapshot.Thread) bool { return strings.HasPrefix(thread.Name, "tokio-") }) {
		notes = append(notes, "the waits of Rust's async tasks cannot be seen; tokio-console shows them")
	}
	if t.Dumped && slices.ContainsFunc(t.Threads, waitsOutside) {
		notes = append(notes, "a core file cannot tell who is at the other end of a pipe, socket, file lock or child wait")
	}
	return notes
}

func waitsOutside(t *snapshot.Thread) bool {
	return t.Call != nil && slices.Contains([]string{"flock", "fcntl", "wait4", "waitid", "read", "write", "recvfrom", "sendto"}, t.Call.Name)
}

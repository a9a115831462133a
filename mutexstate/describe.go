package mutexstate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"lockspy/model"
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

// NameOf names a resource by its variable. Else it says where it lives, and if that is in
// an ELF object returns the place too. It may read debug info.
func (t *Target) NameOf(r *Resource) (name string, place model.Place) {
	if r.Name != "" {
		return r.Name, place
	}
	if name := t.Space.Variable(r.At(), r.Size); name != "" {
		return strings.Replace(name, "guard variable for ", "static ", 1), place
	}
	if module := t.Space.Module(r.At()); module != nil {
		place = model.Place{BuildID: module.BuildID(), Offset: r.Address - model.Address(module.Bias)}
	}
	return t.PlaceOf(r), place
}

// PlaceOf is NameOf without symbols.
func (t *Target) PlaceOf(r *Resource) string {
	if r.Name != "" {
		return r.Name
	}
	if module := t.Space.Module(r.At()); module != nil {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(module.Path), r.At()-module.Bias)
	}
	m := t.Mappings.At(r.At())
	if m == nil {
		return fmt.Sprintf("%s %#x", r.Kind, r.At())
	}
	if m.Shared && m.IsAnonymous() {
		return fmt.Sprintf("shared %s %#x", r.Kind, r.At())
	}
	if strings.HasPrefix(m.Path, "/") {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(m.Path), r.At()-m.Start+m.Offset)
	}
	if owner := t.stackBelow(r.At()); owner != nil && t.inFrames(owner, r.At()) {
		return fmt.Sprintf("%s %#x on %s's stack", r.Kind, r.At(), owner.Name)
	}
	return fmt.Sprintf("heap %s %#x", r.Kind, r.At())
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

// BlindSpots returns notes on the waits of the process's runtime that lockspy cannot see.
func (t *Target) BlindSpots(waits []*Wait) (notes []model.Note) {
	waitsFor := func(kind model.Kind) bool {
		return slices.ContainsFunc(waits, func(w *Wait) bool { return w != nil && w.Kind == kind })
	}
	if t.isGo() {
		notes = append(notes, model.Note{Kind: model.UnseenGoroutines})
	}
	if t.module("libjvm.so") != nil {
		notes = append(notes, model.Note{Kind: model.UnseenJava})
	}
	if (waitsFor(model.Semaphore) || waitsFor(model.GIL)) && t.isPython() {
		notes = append(notes, model.Note{Kind: model.UnseenPython})
	}
	if slices.ContainsFunc(t.Threads, func(thread *snapshot.Thread) bool { return strings.HasPrefix(thread.Name, "tokio-") }) {
		notes = append(notes, model.Note{Kind: model.UnseenTokio})
	}
	if t.Dumped && slices.ContainsFunc(t.Threads, waitsOutside) {
		notes = append(notes, model.Note{Kind: model.CoreLacksPeers})
	}
	return notes
}

func waitsOutside(t *snapshot.Thread) bool {
	return t.Call != nil && slices.Contains([]string{"flock", "fcntl", "wait4", "waitid", "read", "write", "recvfrom", "sendto"}, t.Call.Name)
}

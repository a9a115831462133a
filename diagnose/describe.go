package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/mutexstate/kernel"
	"lockspy/mutexstate/library"
	"lockspy/snapshot"
)

// Doing describes a thread that has no Wait, to follow its name.
func (s *subject) Doing(thread *snapshot.Thread) string {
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
	case s.Frozen:
		return "is frozen"
	case thread.Regs.PC == 0:
		return "could not be read"
	case thread.State == snapshot.Uninterruptible:
		return "is stuck in the kernel, in " + call
	case model.IsPolling(call):
		return "waits for events in " + call
	}
	switch call {
	case "nanosleep", "clock_nanosleep":
		return "sleeps"
	case "restart_syscall":
		return "sleeps or polls"
	case "pause", "rt_sigsuspend", "rt_sigtimedwait":
		return "waits for a signal"
	case "accept", "accept4":
		return "waits for a connection"
	}
	return "is in " + call
}

// polled says what a thread polls, if it may be the root of a hang. To name a connection
// means reading all of them, which a main thread in an event loop is not worth.
func (l *look) polled(s *subject, t *snapshot.Thread, isHolder bool) string {
	if l.kernel == nil || t.Call == nil || t.State != snapshot.Sleeping || !isHolder && (t.TID != s.PID || strings.HasPrefix(t.Call.Name, "epoll")) {
		return ""
	}
	if names := kernel.Polled(&mutexstate.Waiter{Thread: t, Target: s.Target, Kernel: l.kernel}); names != "" {
		return " on " + names
	}
	return ""
}

// NameOf names a resource by its variable. Else it says where it lives, and if that is in
// an ELF object returns the place too. It may read debug info.
func (s *subject) NameOf(r *mutexstate.Resource) (name string, place model.Place) {
	if r.Named != nil {
		if name := r.Named(); name != "" {
			return name, place
		}
	}
	if r.Name != "" {
		return r.Name, place
	}
	if name := s.Space.Variable(r.At(), r.Size); name != "" {
		return strings.Replace(name, "guard variable for ", "static ", 1), place
	}
	if module := s.Space.Module(r.At()); module != nil {
		place = model.Place{BuildID: module.BuildID(), Offset: r.Address - model.Address(module.Bias)}
	}
	return s.PlaceOf(r), place
}

// PlaceOf is NameOf without symbols.
func (s *subject) PlaceOf(r *mutexstate.Resource) string {
	if r.Name != "" {
		return r.Name
	}
	if module := s.Space.Module(r.At()); module != nil {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(module.Path), r.At()-module.Bias)
	}
	m := s.Mappings.At(r.At())
	if m == nil {
		return fmt.Sprintf("%s %#x", r.Kind, r.At())
	}
	if m.Shared && m.IsAnonymous() {
		return fmt.Sprintf("shared %s %#x", r.Kind, r.At())
	}
	if strings.HasPrefix(m.Path, "/") {
		return fmt.Sprintf("%s %s+%#x", r.Kind, path.Base(m.Path), r.At()-m.Start+m.Offset)
	}
	if owner := s.StackBelow(r.At()); owner != nil && s.inFrames(owner, r.At()) {
		return fmt.Sprintf("%s %#x on %s's stack", r.Kind, r.At(), owner.Name)
	}
	return fmt.Sprintf("heap %s %#x", r.Kind, r.At())
}

// inFrames reports whether addr lies within a thread's frames. The kernel merges a stack's mapping with a heap beside it.
func (s *subject) inFrames(thread *snapshot.Thread, addr uint64) bool {
	frames := s.Stack(thread).Frames
	return len(frames) > 0 && frames[0].SP <= addr && addr < frames[len(frames)-1].SP
}

// BlindSpots returns notes on the waits of the process that lockspy cannot see.
func (s *subject) BlindSpots(waits []*mutexstate.Wait) []model.Note {
	notes := s.runtimes.Notes(waits)
	if slices.ContainsFunc(s.Threads, func(t *snapshot.Thread) bool { return strings.HasPrefix(t.Name, "tokio-") }) {
		notes = append(notes, model.Note{Kind: model.UnseenTokio})
	}
	for _, t := range s.Threads {
		wait := s.waits[t.TID]
		lacksPeer := wait != nil && wait.Kind.IsStream() && wait.Doubt.Kind == model.UnknownHolder
		if (wait.IsBroken() || lacksPeer) && !slices.Contains(notes, wait.Doubt) {
			notes = append(notes, wait.Doubt)
		}
	}
	if len(s.runtimes) == 0 { // a runtime idles in functions of such names, and has its own notes
		notes = append(notes, library.UnknownLocks(s.Target, s.waits)...)
	}
	if s.Dumped && slices.ContainsFunc(s.Threads, waitsOutside) {
		notes = append(notes, model.Note{Kind: model.CoreLacksPeers})
	}
	return notes
}

func waitsOutside(t *snapshot.Thread) bool {
	return t.Call != nil && slices.Contains([]string{"flock", "fcntl", "wait4", "waitid", "read", "write", "recvfrom", "sendto"}, t.Call.Name)
}

// RunsTasks reports whether a thread carries goroutines or fibers. These move between threads
// with the locks that they hold, so that a lock's record of its owner can be out of date.
func (s *subject) RunsTasks(t *snapshot.Thread) bool {
	return s.runtimes.RunsTasks(t) || s.fibers.RunOn(t)
}

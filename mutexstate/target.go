package mutexstate

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/objfile"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// Target is a process with its code and its stacks, which are unwound when first needed.
type Target struct {
	*snapshot.Process
	Space *objfile.Space
	// Recorded, if set, knows the holders of locks that record none.
	Recorded func(pid int, address uint64) (tids []int, known bool)
	// Disowned, if set, knows the locks that are released by other threads than took them.
	Disowned func(pid int, address uint64) bool
	// DutiesIn reads those of another process, once for each view of the kernel. It is nil for a core file.
	DutiesIn func(kernel snapshot.Kernel, pid int) []Duty
	// RuntimeOwns, if set, reports whether a language's runtime installed a signal's handler for itself.
	RuntimeOwns func(unix.Signal) bool

	Unwinder *unwind.Unwinder
	// Libc tells the process's C library.
	Libc    func() Libc
	byStack func() []*snapshot.Thread
	learned Analysis

	stacksMu sync.RWMutex
	stacks   map[*snapshot.Thread]*unwind.Stack
}

// NewTarget prepares a process for decoding.
func NewTarget(p *snapshot.Process, files *objfile.Store) *Target {
	t := &Target{Process: p, Space: files.Space(p), stacks: map[*snapshot.Thread]*unwind.Stack{}}
	t.Unwinder = unwind.New(p, t.Space)
	t.Libc, t.byStack = sync.OnceValue(t.findLibc), sync.OnceValue(t.sortByStack)
	return t
}

// Stack returns a thread's stack.
func (t *Target) Stack(thread *snapshot.Thread) *unwind.Stack {
	t.stacksMu.RLock()
	stack := t.stacks[thread]
	t.stacksMu.RUnlock()
	if stack == nil {
		stack = t.remember(thread, t.Unwinder.Walk(thread))
	}
	return stack
}

// UnwindPlain unwinds a thread's stack now, and reports that it has, if that takes no guess.
func (t *Target) UnwindPlain(thread *snapshot.Thread) bool {
	stack, isPlain := t.Unwinder.WalkPlain(thread)
	if isPlain {
		t.remember(thread, stack)
	}
	return isPlain
}

func (t *Target) remember(thread *snapshot.Thread, stack unwind.Stack) *unwind.Stack {
	t.stacksMu.Lock()
	defer t.stacksMu.Unlock()
	t.stacks[thread] = &stack
	return &stack
}

// ModuleNamed returns the first module whose file name has one of the prefixes, or nil.
func (t *Target) ModuleNamed(prefixes ...string) *objfile.Module {
	for _, m := range t.Space.Modules() {
		if hasAnyPrefix(path.Base(m.Path), prefixes...) {
			return m
		}
	}
	return nil
}

// Program returns the module of the executable, or nil.
func (t *Target) Program() *objfile.Module {
	modules := t.Space.Modules()
	if i := slices.IndexFunc(modules, func(m *objfile.Module) bool { return m.Path == t.Executable }); i >= 0 {
		return modules[i]
	}
	return nil
}

// InSymbol reports whether addr lies in the named symbol of its module.
func (t *Target) InSymbol(addr uint64, name string) bool {
	m := t.Space.Module(addr)
	if m == nil {
		return false
	}
	start, size, ok := m.Lookup(name)
	return ok && addr-start < size
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// StackBelow returns the thread whose stack pointer is the nearest below addr in the same mapping, or nil.
func (t *Target) StackBelow(addr uint64) *snapshot.Thread {
	threads := t.byStack()
	i := sort.Search(len(threads), func(i int) bool { return t.StackPointer(threads[i]) > addr })
	if i == 0 || t.Mappings.At(t.StackPointer(threads[i-1])) != t.Mappings.At(addr) {
		return nil
	}
	return threads[i-1]
}

func (t *Target) sortByStack() []*snapshot.Thread {
	return slices.SortedFunc(slices.Values(t.Threads), func(a, b *snapshot.Thread) int { return cmp.Compare(t.StackPointer(a), t.StackPointer(b)) })
}

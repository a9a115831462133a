package mutexstate

import (
	"path"
	"slices"
	"strings"
	"sync"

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

	unwinder    *unwind.Unwinder
	libc        func() library
	hotspot     func() *hotspot
	isPython    func() bool
	byStack     func() []*snapshot.Thread
	ownsSIGINT  func() bool
	stacks      sync.Map // by thread
	fiberStarts sync.Map // by pc
	unclear     sync.Map // the TIDs of which WantsRegisters holds
	analysis    analysis
}

// NewTarget prepares a process for decoding.
func NewTarget(p *snapshot.Process, files *objfile.Store) *Target {
	t := &Target{Process: p, Space: files.Space(p)}
	t.unwinder = unwind.New(p, t.Space)
	t.libc, t.hotspot, t.isPython = sync.OnceValue(t.findLibc), sync.OnceValue(t.findHotspot), sync.OnceValue(t.findPython)
	t.byStack, t.ownsSIGINT = sync.OnceValue(t.sortByStack), sync.OnceValue(t.findScriptHandler)
	return t
}

// Stack returns a thread's stack.
func (t *Target) Stack(thread *snapshot.Thread) *unwind.Stack {
	stack, known := t.stacks.Load(thread)
	if !known {
		walked := t.unwinder.Walk(thread)
		stack, _ = t.stacks.LoadOrStore(thread, &walked)
	}
	return stack.(*unwind.Stack)
}

// module returns the first module whose file name has one of the prefixes, or nil.
func (t *Target) module(prefixes ...string) *objfile.Module {
	for _, m := range t.Space.Modules() {
		if hasAnyPrefix(path.Base(m.Path), prefixes...) {
			return m
		}
	}
	return nil
}

// program returns the module of the executable, or nil.
func (t *Target) program() *objfile.Module {
	modules := t.Space.Modules()
	if i := slices.IndexFunc(modules, func(m *objfile.Module) bool { return m.Path == t.Executable }); i >= 0 {
		return modules[i]
	}
	return nil
}

func (t *Target) isGo() bool {
	program := t.program()
	return program != nil && program.IsGo()
}

// inSymbol reports whether addr lies in the named symbol of its module.
func (t *Target) inSymbol(addr uint64, name string) bool {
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

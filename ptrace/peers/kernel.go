// Package peers finds the other side of a wait between processes: who has the other end
// of a pipe or socket, who holds a file lock, who maps the same memory. It only reads /proc.
package peers

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// Kernel implements snapshot.Kernel. Each search of the whole system is made at most once.
type Kernel struct {
	hides       func() bool
	family      func() family
	descriptors func() *descriptorIndex
	mappers     func() *mapperIndex
	tcpTables   sync.Map // by network namespace
	tcpDumps    sync.Map // likewise
	sharers     sync.Map // by a pipe's or socket's name, or by fileID
	outboxes    sync.Map // by PID
	alarms      sync.Map // likewise
	closedRings sync.Map // likewise
}

// New returns a view of the system that has read nothing yet.
func New() *Kernel {
	hides := sync.OnceValue(procHides)
	return &Kernel{
		hides:       hides,
		family:      sync.OnceValue(func() family { return readFamily(hides()) }),
		descriptors: sync.OnceValue(indexDescriptors),
		mappers:     sync.OnceValue(indexMappers),
	}
}

// remember computes the value for a key once.
func remember[T any](known *sync.Map, key any, compute func() T) T {
	value, _ := known.LoadOrStore(key, sync.OnceValue(compute))
	return value.(func() T)()
}

// Task implements snapshot.Kernel.
func (*Kernel) Task(tid int) (snapshot.Task, bool) {
	status, err := procfs.Root.Status(procfs.Path(tid, "status"))
	if err != nil {
		return snapshot.Task{}, false
	}
	call, _ := procfs.Root.Syscall(procfs.Path(tid, "syscall"))
	return snapshot.Task{PID: status.PID, TID: tid, ParentPID: status.ParentPID, Name: status.Name, IDs: status.IDs, SP: call.SP, Call: call.Number}, true
}

// Threads implements snapshot.Kernel.
func (k *Kernel) Threads(pid int) []snapshot.Task {
	tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
	return k.tasks(tids)
}

// Children implements snapshot.Kernel.
func (k *Kernel) Children(pid int) []snapshot.Task {
	family := k.family()
	children := k.tasks(family.children[pid])
	for _, child := range family.concealed[pid] {
		children = append(children, snapshot.Task{PID: child, TID: child, ParentPID: pid, IDs: []int{child}})
	}
	return children
}

// ChildrenOf implements snapshot.Kernel.
func (*Kernel) ChildrenOf(pid, tid int) []int {
	children, _ := childrenOf(pid, tid)
	return children
}

// ListsAllChildren implements snapshot.Kernel.
func (k *Kernel) ListsAllChildren() bool { return !k.family().incomplete }

// HidesInnerIDs implements snapshot.Kernel.
func (*Kernel) HidesInnerIDs(pid int) bool {
	status, err := procfs.Root.Status(procfs.Path(pid, "status"))
	return err == nil && !status.HasNamespaceIDs && namespace(procfs.Path(pid, "ns/pid")) != namespace("/proc/self/ns/pid")
}

// IsOpeningFIFO implements snapshot.Kernel. The kernel's function for that has had several names.
func (*Kernel) IsOpeningFIFO(tid int) bool {
	wchan, _ := procfs.Root.Text(procfs.Path(tid, "wchan"))
	return slices.Contains([]string{"wait_for_partner", "fifo_open", "pipe_wait"}, strings.Split(wchan, ".")[0])
}

// SharesMemory implements snapshot.Kernel. Such a process is made by clone without
// CLONE_THREAD, as sanitizers and crash handlers do.
func (k *Kernel) SharesMemory(pid int) bool {
	family := k.family()
	return slices.ContainsFunc(append([]int{family.parent[pid]}, family.children[pid]...), func(other int) bool {
		same, known := share(pid, other, kcmpMemory)
		return same || !known && usesSameMemory(pid, other)
	})
}

// usesSameMemory stands in for kcmp. Even a fresh fork has other counts of resident pages than its parent.
func usesSameMemory(a, b int) bool {
	pagesOfA, err := procfs.Root.Text(procfs.Path(a, "statm"))
	pagesOfB, _ := procfs.Root.Text(procfs.Path(b, "statm"))
	return err == nil && pagesOfA == pagesOfB
}

// What two threads can share.
const (
	kcmpMemory = 1
	kcmpFiles  = 2
)

func share(a, b int, what uintptr) (same, known bool) {
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(a), uintptr(b), what, 0, 0, 0)
	return errno == 0 && order == 0, errno == 0
}

func (k *Kernel) tasks(ids []int) []snapshot.Task {
	var tasks []snapshot.Task
	for _, id := range ids {
		if task, ok := k.Task(id); ok {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

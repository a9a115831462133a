// Package peers finds the other side of a wait between processes: who has the other end
// of a pipe or socket, who holds a file lock, who maps the same memory. It only reads /proc.
package peers

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// Kernel implements snapshot.Kernel. Each search of the whole system is made at most once.
type Kernel struct {
	family      func() family
	descriptors func() *descriptorIndex
	mappers     func() *mapperIndex
	tcpTables   sync.Map // by network namespace
	sharers     sync.Map // by a pipe's or socket's name, or by fileID
}

// New returns a view of the system that has read nothing yet.
func New() *Kernel {
	return &Kernel{
		family:      sync.OnceValue(readFamily),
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
	return snapshot.Task{PID: status.PID, TID: tid, ParentPID: status.ParentPID, Name: status.Name, IDs: status.IDs, SP: call.SP}, true
}

// Threads implements snapshot.Kernel.
func (k *Kernel) Threads(pid int) []snapshot.Task {
	tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
	return k.tasks(tids)
}

// Children implements snapshot.Kernel.
func (k *Kernel) Children(pid int) []snapshot.Task { return k.tasks(k.family().children[pid]) }

// SharesMemory implements snapshot.Kernel. Such a process is made by clone without
// CLONE_THREAD, as sanitizers and crash handlers do.
func (k *Kernel) SharesMemory(pid int) bool {
	family := k.family()
	return slices.ContainsFunc(append([]int{family.parent[pid]}, family.children[pid]...), func(other int) bool {
		same, _ := share(pid, other, kcmpMemory)
		return same
	})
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

// family is the tree of user processes.
type family struct {
	parent   map[int]int
	children map[int][]int
}

func readFamily() family {
	f := family{parent: map[int]int{}, children: map[int][]int{}}
	eachProcess(func(pid int) procfs.Stat {
		stat, err := procfs.Root.Stat(procfs.Path(pid, "stat"))
		stat.KernelThread = stat.KernelThread || err != nil
		return stat
	}, func(pid int, stat procfs.Stat) {
		if !stat.KernelThread {
			f.parent[pid] = stat.ParentPID
			f.children[stat.ParentPID] = append(f.children[stat.ParentPID], pid)
		}
	})
	return f
}

// relatives returns, without a search of the system, the processes that most often share a
// pipe with pid: its parent, and the children of its own and its parent's main thread.
func relatives(pid int) []int {
	stat, _ := procfs.Root.Stat(procfs.Path(pid, "stat"))
	pids := []int{stat.ParentPID}
	for _, parent := range []int{pid, stat.ParentPID} {
		list, _ := procfs.Root.Text(procfs.Path(parent, "task/"+strconv.Itoa(parent)+"/children"))
		for field := range strings.FieldsSeq(list) {
			if child, _ := strconv.Atoi(field); child != pid {
				pids = append(pids, child)
			}
		}
	}
	const most = 32 // beyond that, a search of the system costs little more
	return pids[:min(len(pids), most)]
}

// unseen are the processes that a search could not read whole.
type unseen struct {
	pids    []int
	settled bool // else there may be others, which came and went too fast
}

// relation returns the closest relation of a hidden process to one in found. init is left
// out: it is every daemon's parent, and its children have nothing in common.
func (k *Kernel) relation(u unseen, found []int) (closest snapshot.Relation) {
	hidden := u.pids
	if !u.settled {
		return snapshot.ChildOrSibling
	}
	if len(hidden) == 0 || len(hidden) == 1 && hidden[0] == 1 {
		return snapshot.Nobody
	}
	parentOf := k.family().parent
	isFound, isParent := map[int]bool{}, map[int]bool{}
	for _, pid := range found {
		isFound[pid], isParent[parentOf[pid]] = true, parentOf[pid] > 1
	}
	for _, pid := range hidden {
		switch parent, isUserProcess := parentOf[pid]; {
		case !isUserProcess || pid == 1:
		case isFound[parent] || isParent[parent]:
			return snapshot.ChildOrSibling
		case isParent[pid]:
			closest = snapshot.Parent
		default:
			closest = max(closest, snapshot.Unrelated)
		}
	}
	return closest
}

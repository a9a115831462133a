package peers

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// family is the tree of user processes.
type family struct {
	parent   map[int]int
	children map[int][]int
	// If /proc hides processes, concealed has those whose parent is in sight, by that parent.
	// incomplete is set if not even these can be named.
	incomplete bool
	concealed  map[int][]int
}

func readFamily(hides bool) family {
	f := family{parent: map[int]int{}, children: map[int][]int{}, concealed: map[int][]int{}}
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
	if hides {
		f.findConcealed()
	}
	return f
}

// procHides reports whether /proc is mounted with hidepid, and that applies to lockspy.
func procHides() (hides bool) {
	if self, _ := procfs.Root.Status("/proc/self/status"); self.Capabilities&(1<<unix.CAP_SYS_PTRACE) != 0 {
		return false
	}
	mounts, _ := procfs.Root.Text("/proc/self/mounts")
	for line := range strings.Lines(mounts) {
		if strings.Contains(line, " /proc proc ") {
			hides = strings.Contains(line, "hidepid=") // the last mount covers the others
		}
	}
	return hides
}

// findConcealed reads the children files, which hidepid does not filter.
func (f *family) findConcealed() {
	_, listed := childrenOf(os.Getpid(), os.Getpid())
	f.incomplete = !listed
	for pid := range f.parent {
		tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
		for _, tid := range tids {
			children, _ := childrenOf(pid, tid)
			for _, child := range children {
				if _, inSight := f.parent[child]; !inSight && isConcealed(child) {
					f.concealed[pid] = append(f.concealed[pid], child)
				}
			}
		}
	}
}

// isConcealed tells a process that /proc hides from one that has just started or ended.
func isConcealed(pid int) bool {
	_, unreadable := procfs.Root.Stat(procfs.Path(pid, "stat"))
	_, err := unix.Getpgid(pid)
	return unreadable != nil && !errors.Is(err, unix.ESRCH)
}

// childrenOf lists the children that one thread has forked. Some kernels are built without that file.
func childrenOf(pid, tid int) (children []int, listed bool) {
	list, err := procfs.Root.Text(procfs.Path(pid, "task/"+strconv.Itoa(tid)+"/children"))
	for field := range strings.FieldsSeq(list) {
		child, _ := strconv.Atoi(field)
		children = append(children, child)
	}
	return children, err == nil
}

// relatives returns, without a search of the system, the processes that most often share a
// pipe with pid: its parent, and the children of its own and its parent's main thread.
func relatives(pid int) []int {
	stat, _ := procfs.Root.Stat(procfs.Path(pid, "task/"+strconv.Itoa(pid)+"/stat")) // the process's own sums up all its threads
	pids := []int{stat.ParentPID}
	for _, parent := range []int{pid, stat.ParentPID} {
		children, _ := childrenOf(parent, parent)
		for _, child := range children {
			if child != pid {
				pids = append(pids, child)
			}
		}
	}
	const most = 32 // beyond that, a search of the system costs little more
	return pids[:min(len(pids), most)]
}

// around returns some processes together with their parents and children. As in closest, init is left out.
func (f family) around(pids map[int]bool) map[int]bool {
	near := map[int]bool{}
	for pid := range pids {
		near[pid] = true
		if parent := f.parent[pid]; parent > 1 {
			near[parent] = true
		}
		for _, child := range f.children[pid] {
			near[child] = true
		}
	}
	return near
}

// closest returns the closest relation of any of some processes to one in found. init is left
// out: it is every daemon's parent, and its children have nothing in common.
func (f family) closest(pids, found []int) (closest snapshot.Relation) {
	isFound, isParent := map[int]bool{}, map[int]bool{}
	for _, pid := range found {
		isFound[pid], isParent[f.parent[pid]] = true, f.parent[pid] > 1
	}
	for _, pid := range pids {
		switch parent, isUserProcess := f.parent[pid]; {
		case !isUserProcess || pid == 1:
		case isFound[pid] || isFound[parent] || isParent[parent]:
			return snapshot.ChildOrSibling
		case isParent[pid]:
			closest = snapshot.Parent
		default:
			closest = max(closest, snapshot.Unrelated)
		}
	}
	return closest
}

// closestConcealed is closest for the processes that /proc hides.
func (f family) closestConcealed(found []int) snapshot.Relation {
	closest := snapshot.Unrelated
	for _, pid := range found {
		parent := f.parent[pid]
		if f.incomplete || len(f.concealed[pid]) > 0 || parent > 1 && len(f.concealed[parent]) > 0 {
			return snapshot.ChildOrSibling
		}
		if _, inSight := f.parent[parent]; !inSight && parent > 1 {
			closest = snapshot.Parent
		}
	}
	return closest
}

// unseen are the processes that a search could not read.
type unseen struct {
	pids    []int
	settled bool // else there may be others, which came and went too fast
}

// isDenied reports whether an error in reading a process means that it is kept from us. The kernel
// also denies the files of a process that is exiting, which will do nothing more with them.
func isDenied(pid int, err error) bool {
	if !errors.Is(err, os.ErrPermission) {
		return false
	}
	status, err := procfs.Root.Status(procfs.Path(pid, "status"))
	return status.HasMemory || status.Threads > 1 || errors.Is(err, os.ErrPermission)
}

// closestUnseen tells how closely what a search missed is related to what it found, and why it was missed.
func (k *Kernel) closestUnseen(u unseen, found []int) (closest snapshot.Relation, why snapshot.Obstacle) {
	if !u.settled {
		return snapshot.ChildOrSibling, snapshot.Churn
	}
	if len(u.pids) > 1 || len(u.pids) == 1 && u.pids[0] != 1 {
		closest = k.family().closest(u.pids, found)
	}
	if k.hides() {
		closest = max(closest, k.family().closestConcealed(found))
	}
	return closest, snapshot.Unreadable
}

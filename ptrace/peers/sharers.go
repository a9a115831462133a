package peers

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// descriptorIndex is every open file of the system.
type descriptorIndex struct {
	byName  map[string][]openFile // pipes and sockets
	byFile  func() map[fileID][]openFile
	byLock  func() map[uint64][]openFile // by the inode of a lock that they hold
	sockets map[int][]openFile           // by PID
	// carriers are the unix sockets with descriptors in their queue, by name.
	carriers map[string]openFile
	rings    map[int][]ring // by PID
	hidden   unseen
}

func indexDescriptors() *descriptorIndex {
	type table struct {
		files, carriers []openFile
		rings           []ring
		denied          bool
	}
	index := &descriptorIndex{
		byName: map[string][]openFile{}, sockets: map[int][]openFile{}, carriers: map[string]openFile{}, rings: map[int][]ring{},
	}
	var withPaths []openFile
	index.hidden.settled = eachProcess(func(pid int) table {
		files, err := descriptorTable(pid)
		t := table{files: append(files, privateDescriptors(pid)...), denied: isDenied(pid, err)}
		for _, f := range t.files {
			if f.target == ringName {
				t.rings = append(t.rings, readRing(f))
			} else if f.carriesDescriptors() {
				t.carriers = append(t.carriers, f)
			}
		}
		return t
	}, func(pid int, t table) {
		if t.denied {
			index.hidden.pids = append(index.hidden.pids, pid)
		}
		if len(t.rings) > 0 {
			index.rings[pid] = t.rings
		}
		for _, f := range t.carriers {
			index.carriers[f.target] = f
		}
		for _, f := range t.files {
			if isPath(f.target) {
				withPaths = append(withPaths, f)
				continue
			}
			index.byName[f.target] = append(index.byName[f.target], f)
			if f.isSocket() {
				index.sockets[pid] = append(index.sockets[pid], f)
			}
		}
	})
	// One file has many paths, through links and mount namespaces.
	index.byFile = sync.OnceValue(func() map[fileID][]openFile {
		return groupBy(withPaths, func(f openFile) fileID { id, _ := f.stat(); return id })
	})
	index.byLock = sync.OnceValue(func() map[uint64][]openFile { return groupBy(withPaths, openFile.lockedInode) })
	return index
}

func groupBy[K comparable](files []openFile, keyOf func(openFile) K) map[K][]openFile {
	keys := make([]K, len(files))
	parallel.For(len(files), 64, func(i int) { keys[i] = keyOf(files[i]) })
	groups := map[K][]openFile{}
	for i, key := range keys {
		groups[key] = append(groups[key], files[i])
	}
	return groups
}

// lockedInode returns the inode that fdinfo gives for a lock that is held through f, or 0.
func (f openFile) lockedInode() (inode uint64) {
	info, _ := procfs.Root.Text(f.path("fdinfo"))
	for line := range strings.Lines(info) {
		if fields := strings.Fields(line); len(fields) == 9 && fields[0] == "lock:" {
			inode, _ = strconv.ParseUint(fields[6][strings.LastIndexByte(fields[6], ':')+1:], 10, 64)
		}
	}
	return inode
}

// Sharers implements snapshot.Kernel.
func (k *Kernel) Sharers(d snapshot.Descriptor, everywhere bool) snapshot.Search[snapshot.Descriptor] {
	if !everywhere && !isPath(d.Target) {
		return sharersNearby(d)
	}
	var key any = d.Target
	if isPath(d.Target) {
		key = fileID{d.Device, d.Inode}
	}
	// Thousands of processes may wait on one pipe.
	return remember(&k.sharers, key, func() (search snapshot.Search[snapshot.Descriptor]) {
		index := k.descriptors()
		missed := index.hidden
		if isPath(d.Target) {
			search.Found = k.sharersOfFile(d)
		} else {
			files := index.byName[d.Target]
			search.Found = describeAll(files)
			// One that has gone since it was listed may have handed it on.
			missed.settled = missed.settled && len(search.Found) == len(files)
			search.Found = append(search.Found, index.registered(d.Target)...)
		}
		pids, found := []int{d.PID}, map[int]bool{d.PID: true}
		for _, f := range search.Found {
			pids, found[f.PID] = append(pids, f.PID), true
		}
		search.Hidden, search.Obstacle = k.closestUnseen(missed, pids)
		hide := func(relation snapshot.Relation, obstacle snapshot.Obstacle) {
			if relation > search.Hidden && relation >= snapshot.Parent {
				search.Hidden, search.Obstacle = relation, obstacle
			}
		}
		hide(k.inFlight(found))
		if isPath(d.Target) {
			return search
		}
		if users := index.usersOfUnnamedFiles(); len(users) > 0 {
			hide(k.family().closest(users, pids), snapshot.RegisteredFiles)
		}
		if _, known := share(os.Getpid(), os.Getpid(), kcmpFiles); !known {
			more, all := inAnyThread(k.family().around(found), d.Target)
			if search.Found = append(search.Found, more...); !all {
				hide(snapshot.Parent, snapshot.PrivateTables)
			}
		}
		return search
	})
}

// sharersOfFile finds the descriptors of a file, or without statx those that hold a lock on it.
// A plain stat can hang on a network file system, so then it is put only to what has the same inode.
func (k *Kernel) sharersOfFile(d snapshot.Descriptor) (found []snapshot.Descriptor) {
	if id, _ := fileOf(d).stat(); id.inode != 0 {
		return describeAll(k.descriptors().byFile()[id])
	}
	for _, other := range describeAll(k.descriptors().byLock()[d.Inode]) {
		if other, ok := k.Identify(other); ok && other.Device == d.Device && other.Inode == d.Inode {
			found = append(found, other)
		}
	}
	return found
}

// inAnyThread looks for a pipe or socket in the table of each thread of some processes, because without
// kcmp those that have their own cannot be told. It reports whether there were few enough to read them all.
func inAnyThread(pids map[int]bool, target string) (found []snapshot.Descriptor, all bool) {
	budget := 1 << 14
	for _, pid := range slices.Sorted(maps.Keys(pids)) {
		tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
		for _, tid := range tids[min(1, len(tids)):] {
			files, _ := threadDescriptors(pid, tid)
			if budget -= 1 + len(files); budget < 0 {
				return found, false
			}
			found = append(found, describeAll(openOn(files, target))...)
		}
	}
	return found, true
}

func openOn(files []openFile, target string) []openFile {
	return slices.DeleteFunc(files, func(f openFile) bool { return f.target != target })
}

func sharersNearby(d snapshot.Descriptor) snapshot.Search[snapshot.Descriptor] {
	search := snapshot.Search[snapshot.Descriptor]{Partial: true}
	for _, pid := range relatives(d.PID) {
		files, _ := descriptorTable(pid)
		if files = openOn(files, d.Target); len(files) > 0 {
			search.Found = describeAll(files)
			break
		}
	}
	return search
}

package peers

import (
	"slices"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// mapperIndex is every shared, writable mapping of the system.
type mapperIndex struct {
	byFile map[fileID][]int
	hidden unseen
}

func indexMappers() *mapperIndex {
	type shared struct {
		files map[fileID]bool
		err   error
	}
	index := &mapperIndex{byFile: map[fileID][]int{}}
	index.hidden.settled = eachProcess(func(pid int) shared {
		mappings, err := procfs.Root.Mappings(procfs.Path(pid, "maps"))
		if len(mappings) == 0 && err == nil { // the leader may have exited
			for tid := range procfs.Root.LiveThreads(procfs.Path(pid, "task")) {
				mappings, err = procfs.Root.Mappings(procfs.Path(tid, "maps"))
				break
			}
		}
		files := map[fileID]bool{}
		for _, m := range mappings {
			if m.Shared && m.Writable {
				files[fileID{m.Device, m.Inode}] = true
			}
		}
		return shared{files, err}
	}, func(pid int, s shared) {
		if isDenied(pid, s.err) {
			index.hidden.pids = append(index.hidden.pids, pid)
		}
		for id := range s.files {
			index.byFile[id] = append(index.byFile[id], pid)
		}
	})
	return index
}

// Mappers implements snapshot.Kernel.
func (k *Kernel) Mappers(m *snapshot.Mapping) snapshot.Search[int] {
	index := k.mappers()
	search := snapshot.Search[int]{Found: index.byFile[fileID{m.Device, m.Inode}]}
	search.Hidden, search.Obstacle = k.closestUnseen(index.hidden, search.Found)
	// From inside a container, another that maps the same file cannot be seen at all.
	const initialNamespace = "pid:[4026531836]"
	if !m.IsAnonymous() && namespace("/proc/self/ns/pid") != initialNamespace || slices.ContainsFunc(search.Found, k.HidesInnerIDs) {
		search.Hidden, search.Obstacle = snapshot.ChildOrSibling, snapshot.OtherNamespace
	}
	return search
}

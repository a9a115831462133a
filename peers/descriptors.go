package peers

import (
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/internal/parallel"
	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// openFile is an entry of a descriptor table, which was read through the thread via.
type openFile struct {
	pid, via, fd int
	target       string
}

func (f openFile) path(folder string) string {
	return procfs.Path(f.via, folder+"/"+strconv.Itoa(f.fd))
}

type fileID struct{ device, inode uint64 }

// stat does not ask a network file system's server, which may be the cause of the hang.
func (f openFile) stat() (id fileID, s unix.Statx_t) {
	_ = unix.Statx(unix.AT_FDCWD, f.path("fd"), unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_SIZE, &s)
	return fileID{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino}, s
}

func isPath(target string) bool { return strings.HasPrefix(target, "/") }

// descriptorTable lists the open files of a process.
func descriptorTable(pid int) ([]openFile, error) {
	files, err := threadDescriptors(pid, pid)
	if len(files) > 0 {
		return files, nil
	}
	// A leader that has exited shows none, and only to root.
	status, _ := procfs.Root.Status(procfs.Path(pid, "status"))
	if !status.Exited() {
		return nil, err
	}
	for tid := range procfs.Root.LiveThreads(procfs.Path(pid, "task")) {
		return threadDescriptors(pid, tid)
	}
	return nil, nil
}

// privateDescriptors lists the open files of those threads that have left the process's table for one of their own.
func privateDescriptors(pid int) (files []openFile) {
	tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
	for i := 1; i < len(tids); i++ {
		if same, known := share(tids[i-1], tids[i], kcmpFiles); known && !same {
			own, _ := threadDescriptors(pid, tids[i])
			files = append(files, own...)
		}
	}
	return files
}

// carriesDescriptors reports whether f is a unix socket with descriptors in its queue.
func (f openFile) carriesDescriptors() bool {
	if !strings.HasPrefix(f.target, "socket:") {
		return false
	}
	info, _ := procfs.Root.Text(f.path("fdinfo"))
	return strings.Contains(info, "scm_fds: ") && !strings.Contains(info, "scm_fds: 0\n")
}

func threadDescriptors(pid, tid int) ([]openFile, error) {
	dir, err := procfs.Root.Open(procfs.Path(tid, "fd"))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	fds, err := dir.Numbers(".")
	files := make([]openFile, 0, len(fds))
	for _, fd := range fds {
		target, err := dir.Link(strconv.Itoa(fd))
		if errors.Is(err, os.ErrPermission) {
			return nil, err
		}
		files = append(files, openFile{pid: pid, via: tid, fd: fd, target: target})
	}
	return files, err
}

// descriptorIndex is every open file of the system.
type descriptorIndex struct {
	byName map[string][]openFile // pipes and sockets
	byFile func() map[fileID][]openFile
	hidden unseen
}

func indexDescriptors() *descriptorIndex {
	type table struct {
		files []openFile
		// hidden is set if there may be more: it cannot be read, or has been sent descriptors that it has yet to receive.
		hidden bool
	}
	index := &descriptorIndex{byName: map[string][]openFile{}}
	var withPaths []openFile
	index.hidden.settled = eachProcess(func(pid int) table {
		files, err := descriptorTable(pid)
		files = append(files, privateDescriptors(pid)...)
		return table{files, errors.Is(err, os.ErrPermission) || slices.ContainsFunc(files, openFile.carriesDescriptors)}
	}, func(pid int, t table) {
		if t.hidden {
			index.hidden.pids = append(index.hidden.pids, pid)
		}
		for _, f := range t.files {
			if isPath(f.target) {
				withPaths = append(withPaths, f)
			} else {
				index.byName[f.target] = append(index.byName[f.target], f)
			}
		}
	})
	// One file has many paths, through links and mount namespaces.
	index.byFile = sync.OnceValue(func() map[fileID][]openFile {
		ids := make([]fileID, len(withPaths))
		parallel.For(len(ids), 64, func(i int) { ids[i], _ = withPaths[i].stat() })
		byFile := map[fileID][]openFile{}
		for i, id := range ids {
			byFile[id] = append(byFile[id], withPaths[i])
		}
		return byFile
	})
	return index
}

// Sharers implements snapshot.Kernel.
func (k *Kernel) Sharers(d snapshot.Descriptor, everywhere bool) snapshot.Search[snapshot.Descriptor] {
	if !everywhere && !isPath(d.Target) {
		return sharersNearby(d)
	}
	index := k.descriptors()
	var key any = d.Target
	if isPath(d.Target) {
		key = fileID{d.Device, d.Inode}
	}
	// Thousands of processes may wait on one pipe.
	return remember(&k.sharers, key, func() snapshot.Search[snapshot.Descriptor] {
		files := index.byName[d.Target]
		if id, isFile := key.(fileID); isFile {
			files = index.byFile()[id]
		}
		search := snapshot.Search[snapshot.Descriptor]{Found: describeAll(files)}
		pids := []int{d.PID}
		for _, f := range files {
			pids = append(pids, f.pid)
		}
		search.Hidden = k.relation(index.hidden, pids)
		return search
	})
}

func sharersNearby(d snapshot.Descriptor) snapshot.Search[snapshot.Descriptor] {
	search := snapshot.Search[snapshot.Descriptor]{Partial: true}
	for _, pid := range relatives(d.PID) {
		files, _ := descriptorTable(pid)
		if files = slices.DeleteFunc(files, func(f openFile) bool { return f.target != d.Target }); len(files) > 0 {
			search.Found = describeAll(files)
			break
		}
	}
	return search
}

// Descriptor implements snapshot.Kernel.
func (*Kernel) Descriptor(pid, tid, fd int) (snapshot.Descriptor, bool) {
	f := openFile{pid: pid, via: tid, fd: fd}
	f.target, _ = procfs.Root.Link(f.path("fd"))
	return f.describe()
}

func describeAll(files []openFile) []snapshot.Descriptor {
	var all []snapshot.Descriptor
	for _, f := range files {
		if d, ok := f.describe(); ok {
			all = append(all, d)
		}
	}
	return all
}

// describe reads fdinfo. /proc/locks is of no use instead: it names dead processes or none,
// and reading it stalls every file lock on the system.
func (f openFile) describe() (snapshot.Descriptor, bool) {
	info, err := procfs.Root.Text(f.path("fdinfo"))
	d := snapshot.Descriptor{PID: f.pid, FD: f.fd}
	d.Target, _ = procfs.CutDeleted(f.target)
	if isPath(f.target) {
		id, stat := f.stat()
		d.Device, d.Inode, d.Size, d.IsFIFO = id.device, id.inode, int64(stat.Size), stat.Mode&unix.S_IFMT == unix.S_IFIFO
	}
	for line := range strings.Lines(info) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "pos:":
			d.Position, _ = strconv.ParseInt(fields[1], 10, 64)
		case len(fields) == 2 && fields[0] == "flags:":
			flags, _ := strconv.ParseUint(fields[1], 8, 32)
			d.Reads, d.Writes = flags&unix.O_ACCMODE != unix.O_WRONLY, flags&unix.O_ACCMODE != unix.O_RDONLY
		case len(fields) == 9 && fields[0] == "lock:":
			d.Locks = append(d.Locks, parseLock(fields))
		}
	}
	return d, err == nil && f.target != ""
}

// parseLock reads "lock: 1: POSIX ADVISORY WRITE 4711 fd:01:1234 0 EOF".
func parseLock(fields []string) snapshot.FileLock {
	lock := snapshot.FileLock{Class: snapshot.LockClass(fields[2]), Write: fields[4] == "WRITE", End: math.MaxInt64}
	lock.Taker, _ = strconv.Atoi(fields[5])
	lock.Start, _ = strconv.ParseInt(fields[7], 10, 64)
	if end, err := strconv.ParseInt(fields[8], 10, 64); err == nil {
		lock.End = end
	}
	return lock
}

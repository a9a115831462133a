package peers

import (
	"errors"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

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
// The ID is zero where statx is refused, or missing as before Linux 4.11.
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

// Descriptor implements snapshot.Kernel.
func (*Kernel) Descriptor(pid, tid, fd int) (snapshot.Descriptor, bool) {
	f := openFile{pid: pid, via: tid, fd: fd}
	f.target, _ = procfs.Root.Link(f.path("fd"))
	return f.describe()
}

// Identify implements snapshot.Kernel.
func (*Kernel) Identify(d snapshot.Descriptor) (snapshot.Descriptor, bool) {
	if d.Inode != 0 {
		return d, true
	}
	var stat unix.Stat_t
	err := unix.Stat(fileOf(d).path("fd"), &stat)
	d.Device, d.Inode, d.Size = stat.Dev, stat.Ino, stat.Size
	return d, err == nil
}

func fileOf(d snapshot.Descriptor) openFile {
	return openFile{pid: d.PID, via: d.TID, fd: d.FD, target: d.Target}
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
	d := snapshot.Descriptor{PID: f.pid, TID: f.via, FD: f.fd}
	d.Target, _ = procfs.CutDeleted(f.target)
	if isPath(f.target) {
		id, stat := f.stat()
		d.Device, d.Inode, d.Size, d.IsFIFO = id.device, id.inode, int64(stat.Size), stat.Mode&unix.S_IFMT == unix.S_IFIFO
	} else {
		d.Inode = f.inode()
	}
	for line := range strings.Lines(info) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "pos:":
			d.Position, _ = strconv.ParseInt(fields[1], 10, 64)
		case len(fields) == 2 && fields[0] == "flags:":
			flags, _ := strconv.ParseUint(fields[1], 8, 32)
			d.Reads, d.Writes = flags&unix.O_ACCMODE != unix.O_WRONLY, flags&unix.O_ACCMODE != unix.O_RDONLY
		case len(fields) == 2 && fields[0] == "Pid:":
			d.RefersTo, _ = strconv.Atoi(fields[1])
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

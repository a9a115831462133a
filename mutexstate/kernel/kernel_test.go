package kernel

import (
	"math"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/forge"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

const peer, fileFD, pipeFD, closedFD = 200, 3, 4, 5

// system has one other process. That is a child, writes to the pipe, and has a flock and a lock on bytes 0 to 9 of the file.
type system struct{ snapshot.Kernel }

func (system) Descriptor(pid, _, fd int) (snapshot.Descriptor, bool) {
	target, open := map[int]string{fileFD: "/data", pipeFD: "pipe:[7]"}[fd]
	return snapshot.Descriptor{PID: pid, FD: fd, Target: target, Inode: uint64(fd)}, open
}

func (system) Identify(d snapshot.Descriptor) (snapshot.Descriptor, bool) { return d, true }

func (system) Sharers(snapshot.Descriptor, bool) snapshot.Search[snapshot.Descriptor] {
	locks := []snapshot.FileLock{{Class: snapshot.Flock, End: math.MaxInt64}, {Class: snapshot.POSIX, Write: true, End: 9}}
	return snapshot.Search[snapshot.Descriptor]{Found: []snapshot.Descriptor{{PID: peer, Writes: true, Locks: locks}}}
}

func (system) Children(pid int) []snapshot.Task { return []snapshot.Task{{PID: peer, ParentPID: pid}} }

func (system) ListsAllChildren() bool { return true }

func TestDecoders(t *testing.T) {
	const overlapping, apart = forge.Heap, forge.Heap + 64
	call := forge.Call
	for _, e := range []struct {
		name   string
		decode mutexstate.Decoder
		call   *snapshot.Call
		want   string
	}{
		{"flock", FileLock, call("flock", fileFD, unix.LOCK_EX), "file-lock /data, to write, held by 200"},
		{"record lock", FileLock, call("fcntl", fileFD, unix.F_SETLKW, overlapping), "file-lock /data, to write, held by 200"},
		{"unlisted holder", FileLock, call("fcntl", fileFD, unix.F_SETLKW, apart), "file-lock /data, to write, open"},
		{"another fcntl", FileLock, call("fcntl", fileFD, unix.F_GETFL), "not mine"},
		{"unmapped request", FileLock, call("fcntl", fileFD, unix.F_SETLKW, forge.Unmapped), "broken file-lock the file on descriptor 3"},
		{"closed descriptor", FileLock, call("flock", closedFD, unix.LOCK_EX), "broken file-lock the file on descriptor 5"},
		{"pipe", Stream, call("read", pipeFD), "pipe pipe:[7], to read, held by 200"},
		{"pipe without a reader in sight", Stream, call("write", pipeFD), "pipe pipe:[7], to write"},
		{"regular file", Stream, call("read", fileFD), "not mine"},
		{"any child", Child, call("wait4", math.MaxUint64), "child any child, held by 200"},
		{"debugger", Child, call("wait4", math.MaxUint64, 0, unix.WALL), "child any child, open, held by 200"},
		{"no wait", Child, call("pause"), "not mine"},
	} {
		t.Run(e.name, func(t *testing.T) {
			p := forge.New(t, forge.Glibc)
			p.Kernel = system{}
			p.Put(overlapping, []uint64{unix.F_WRLCK, 5, 10})
			p.Put(apart, []uint64{unix.F_WRLCK, 10, 10})
			forge.Expect(t, p.Decode(e.decode, p.AddThread(forge.PID, e.call)), e.want)
		})
	}
}

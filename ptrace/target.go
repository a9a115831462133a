package ptrace

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/internal/safefile"
	"lockspy/snapshot"
)

// target is the open files of one process. They keep to that process and that
// program, so neither a reused PID nor an exec can mix another into the snapshot.
// It implements snapshot.Memory and snapshot.Files.
type target struct {
	pid        int
	tasks      procfs.Dir // /proc/PID/task
	self       procfs.Dir // /proc/TID of a live thread: an exited leader has no memory or files
	mem        int
	mappings   snapshot.Mappings
	executable string
	original   func(snapshot.Mappings, snapshot.Memory, uint64) uint64 // see Options

	spareStacks chan []byte

	// clocks is nil in a survey without Ages, which has no time for those or for samples.
	clocks *taskClocks
	// allClocks is set if readSleeper may be tried, and misses weighs its failures against its successes.
	allClocks        *taskClock
	misses           atomic.Int32
	lacksSyscallFile bool // as under gVisor, where switches are not counted either
	inNamespace      bool // its threads know themselves by other TIDs

	// A look that ran out of time leaves readers behind, and they must not find the
	// descriptors reused. The last of them closes.
	users  atomic.Int64
	closed atomic.Bool
}

// abandoned has, by PID, the targets that were closed while a read was still going on. Such a read may
// be blocked for good, and costs a thread, so repeated looks must not add another each time.
var abandoned sync.Map

func (t *target) use() bool {
	for {
		users := t.users.Load()
		if users == 0 {
			return false
		}
		if t.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

func (t *target) done() {
	if t.users.Add(-1) == 0 {
		abandoned.CompareAndDelete(t.pid, t)
		t.tasks.Close()
		t.self.Close()
		_ = unix.Close(t.mem)
	}
}

func (t *target) close() {
	if !t.closed.Swap(true) {
		if t.users.Load() > 1 {
			abandoned.Store(t.pid, t)
		}
		t.done()
	}
}

// Read reads through /proc/PID/mem, which fails on a missing userfaultfd page where
// process_vm_readv would block. It also ignores page protection, so that is checked here.
func (t *target) Read(p []byte, addr uint64) int {
	end := addr
	for end-addr < uint64(len(p)) {
		m := t.mappings.At(end)
		if m == nil || !m.Readable || isDevice(m) {
			break
		}
		end = m.End
	}
	if end == addr || !t.use() {
		return 0
	}
	defer t.done()
	return readAt(t.mem, p[:min(uint64(len(p)), end-addr)], addr)
}

func readAt(mem int, p []byte, addr uint64) int {
	n, _ := unix.Pread(mem, p, int64(addr))
	return max(n, 0)
}

// Memory is the memory of a live thread, for addresses that are known to be plain data. It checks no mappings.
type Memory int

func (tid Memory) Read(p []byte, addr uint64) int {
	mem, err := procfs.Root.OpenFile(procfs.Path(int(tid), "mem"))
	if err != nil {
		return 0
	}
	defer unix.Close(mem)
	return readAt(mem, p, addr)
}

// isDevice reports whether m may be hardware, on which a read can have an effect.
func isDevice(m *snapshot.Mapping) bool {
	name, inDev := strings.CutPrefix(m.Path, "/dev/")
	isMemory := name == "zero" || strings.HasPrefix(name, "shm/") || strings.HasPrefix(name, "hugepages/")
	return inDev && !isMemory || strings.HasPrefix(m.Path, "/sys/")
}

// path names a file in the process's directory by our descriptor, not by its PID.
func (t *target) path(name string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(t.self)) + "/" + name
}

// Open implements snapshot.Files.
func (t *target) Open(path string) (*os.File, error) {
	if !t.use() {
		return nil, os.ErrClosed
	}
	defer t.done()
	return openBelow(t.path("root"), path)
}

// OpenMapped implements snapshot.Files. The path alone cannot be trusted: the file
// may have been replaced, or be in another mount namespace.
func (t *target) OpenMapped(m *snapshot.Mapping) (*os.File, error) {
	if !t.use() {
		return nil, os.ErrClosed
	}
	defer t.done()
	// This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
	if file, err := safefile.Open(t.path(fmt.Sprintf("map_files/%x-%x", m.Start, m.End))); err == nil {
		return file, nil
	}
	if m.Path == t.executable {
		if file, err := mappedAs(m)(safefile.Open(t.path("exe"))); err == nil {
			return file, nil
		}
	}
	if file, err := mappedAs(m)(t.Open(m.Path)); err == nil {
		return file, nil
	}
	// Under chroot, maps shows the path from our own root.
	return mappedAs(m)(safefile.Open(m.Path))
}

// mappedAs passes on a newly opened file if it is the one behind m. Devices are not
// compared, because overlayfs and btrfs give maps and stat different ones.
func mappedAs(m *snapshot.Mapping) func(*os.File, error) (*os.File, error) {
	return func(file *os.File, err error) (*os.File, error) {
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err != nil || info.Sys().(*syscall.Stat_t).Ino != m.Inode {
			file.Close()
			return nil, fmt.Errorf("%s has been replaced since it was mapped", m.Path)
		}
		return file, nil
	}
}

func (t *target) originalPC(pc uint64) uint64 {
	if t.original == nil {
		return pc
	}
	return t.original(t.mappings, t, pc)
}

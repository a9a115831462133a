// Package ptrace makes snapshots of live processes without harming them.
//
// A ptrace stop is not harmless: it makes some twenty blocking calls fail with EINTR
// or return short. So every thread is first read through /proc, which disturbs nothing.
// A running thread is sampled. Registers that /proc lacks come from the task iterator. Without that a thread
// is stopped for them, but only if it has long been in a wait that a stop does not disturb, and only by a
// short-lived child process. docs/safety.md has the rules.
package ptrace

import (
	"os"
	"sync"

	"lockspy/internal/procfs"
	"lockspy/internal/safefile"
	"lockspy/ptrace/peers"
	"lockspy/snapshot"
)

// Options say how far a Host may go.
type Options struct {
	NoStop bool // never stop a thread
	Ages   bool // read them in a survey too
	Stop   bool // stop every thread, and read them all at one instant
	// Unforked is the PID of a process that was forked before it had done anything, and so is as good as new.
	Unforked int
	// Original, if set, gives the address that a thread would be at if it did not run a copy of its code.
	Original func(snapshot.Mappings, snapshot.Memory, uint64) uint64
}

// Host is the system that lockspy runs on. It implements snapshot.Host.
type Host struct {
	options Options
	clocks  taskClocks
	mu      sync.Mutex
	open    map[*snapshot.Process]*target
}

// NewHost returns a Host. Close it after the look.
func NewHost(options Options) *Host {
	setTimeSlice(givingWay)
	return &Host{options: options, open: map[*snapshot.Process]*target{}}
}

// Kernel implements snapshot.Host.
func (*Host) Kernel() snapshot.Kernel { return peers.New() }

// Release implements snapshot.Host.
func (h *Host) Release(p *snapshot.Process) {
	h.mu.Lock()
	t := h.open[p]
	delete(h.open, p)
	h.mu.Unlock()
	if t != nil {
		t.close()
	}
}

// Close releases every process.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.open {
		t.close()
	}
	clear(h.open)
	setTimeSlice(usual)
}

// use returns the open files of p, or nil if it was released. The caller must call done.
func (h *Host) use(p *snapshot.Process) *target {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.open[p]; t != nil && t.use() {
		return t
	}
	return nil
}

// OpenIn opens a regular file by its path inside the root directory of a process.
func OpenIn(pid int, path string) (*os.File, error) {
	return openBelow(procfs.Path(pid, "root"), path)
}

func openBelow(rootPath, path string) (*os.File, error) {
	root, err := safefile.OpenRoot(rootPath)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return safefile.OpenIn(root, path)
}

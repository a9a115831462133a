package supervise

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/ptrace/peers"
)

// roots returns the command and the orphans of its tree.
func (p *process) roots() []int {
	roots, _ := p.family()
	return roots
}

// family returns the roots, and all the command's processes.
func (p *process) family() (roots, tree []int) {
	if childless := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil; childless {
		return nil, nil
	}
	kernel := peers.New()
	for _, child := range kernel.Children(os.Getpid()) {
		if !slices.Contains(p.strangers, child.PID) {
			roots = append(roots, child.PID)
		}
	}
	tree = slices.Clone(roots)
	for i := 0; i < len(tree); i++ {
		for _, child := range kernel.Children(tree[i]) {
			tree = append(tree, child.PID)
		}
	}
	return roots, tree
}

// endTree kills lockspy's own children, whose PIDs cannot have been reused, and then those that it
// inherits from them. So no script sees its child die and goes on to its next command.
func (p *process) endTree() {
	// A process in uninterruptible sleep, or of another user, may stay.
	const patience = 3 * time.Second
	giveUp := time.After(patience)
	// A child that dies while the others are listed leaves orphans that only the next list has.
	for emptyLists := 0; emptyLists < 2; p.reap() {
		roots := p.roots()
		if len(roots) == 0 {
			emptyLists++
			continue
		}
		for _, pid := range roots {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		select {
		case <-p.childEnded:
			emptyLists = 0
		case <-giveUp:
			return
		}
	}
}

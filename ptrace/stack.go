package ptrace

import (
	"slices"

	"lockspy/snapshot"
)

const (
	// stackCopy is how much of a stack is copied with the registers. The rest, which
	// changes more rarely the deeper it lies, is read when it is unwound.
	stackCopy = 32 << 10
	// stackTop is left out of all but the shortest copies. It holds glibc's data on the
	// thread, which for most threads is larger than their frames.
	stackTop = 4 << 10
	// aboveRobustList is about how much of that data lies above the head of the robust list.
	aboveRobustList = 1536
)

func (t *target) copyStackOf(tid int, sp uint64) []byte {
	return t.copyStack(sp, func() uint64 { return robustList(tid) })
}

func (t *target) copyStack(sp uint64, robustList func() uint64) []byte {
	m := t.mappings.At(sp)
	if m == nil {
		return nil
	}
	size := m.End - sp
	// From glibc 2.42 many stacks can share a mapping, so its end may not be this one's.
	if size > 2*stackTop {
		if head := robustList(); head > sp && head < m.End {
			size = min(size, head+aboveRobustList-sp)
		}
	}
	size = min(size, max(size-min(size, stackTop), stackTop/2), stackCopy)
	var stack []byte
	select {
	case stack = <-t.spareStacks:
	default:
	}
	stack = slices.Grow(stack[:0], int(size))[:size]
	return stack[:t.Read(stack, sp)]
}

// dropStack leaves the memory of a thread's copy to the next one.
func (t *target) dropStack(thread *snapshot.Thread) {
	select {
	case t.spareStacks <- thread.Stack:
	default:
	}
	thread.Stack = nil
}

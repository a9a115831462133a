package image

// Layout is where the runtime keeps its state: the addresses of its variables, and the offsets of its structs' fields.
// It needs no table of versions. The runtime's own code names the variables and the types, and the types name the fields.
type Layout struct {
	AllGoroutines, AllProcessors uint64
	// Semaphores is a table of trees, whose roots are SemaphoreStride bytes apart.
	Semaphores, SemaphoreStride uint64

	// G is a goroutine, M a thread, and P a processor.
	G struct {
		StackLow, StackHigh, Defers, M, SP, PC, LR, SyscallSP, SyscallPC        uint64
		Status, ID, WaitSince, Runs, RunStamp, Creator, Start, Waiting, LockedM uint64
	}
	// Waiter is a runtime.sudog.
	Waiter struct{ G, Next, Previous, Element, Link, Channel uint64 }
	Chan   struct{ Capacity, Element, Receivers, Senders uint64 }
	Defer  struct{ SP, Closure, Link uint64 }
	M      struct{ TID uint64 }
	// P has a heap of timers, whose entries are TimerStride bytes apart. Seen is when sysmon last saw it work.
	P struct{ Timers, TimerStride, Seen uint64 }
	// Timer has a State, or before Go 1.23 a status.
	Timer struct{ Function, Argument, State uint64 }
}

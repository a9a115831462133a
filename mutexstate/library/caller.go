package library

import "lockspy/mutexstate"

// syscallCaller returns the name of the function that called syscall(2), looking past Rust's wrapper.
func syscallCaller(w *mutexstate.Waiter) string {
	frames := w.Frames()
	for _, frame := range frames[min(1, len(frames)):] {
		if name := w.Target.Space.Function(frame.Address()); !mutexstate.Contains(name, "futex_wait") {
			return name
		}
	}
	return ""
}

// waitsForConstantTwo tells a three-state lock from a counter that happens to be 2, in code
// without names: only for the lock is the 2 compiled into the call of syscall(2).
func waitsForConstantTwo(w *mutexstate.Waiter) bool {
	const expected = 3 // after the call's number, the word and the operation
	frames := w.Frames()
	if w.Val != 2 || w.Timed || len(frames) < 2 {
		return false
	}
	value, isConstant := w.Target.ConstantArgument(frames[1].Address(), expected)
	return isConstant && value == 2
}

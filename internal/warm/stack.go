package warm

// never is a variable, so that the compiler keeps the frame that depends on it.
var never bool

// Stack grows the calling goroutine's stack in one step. Call it first: to move a deep stack,
// the runtime pages in its tables for every function on it.
//
//go:noinline
func Stack() {
	if never {
		var frame [24 << 10]byte
		keep(frame[:])
	}
}

//go:noinline
func keep([]byte) {}

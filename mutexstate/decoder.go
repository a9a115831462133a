// Package mutexstate is the contract between a look and its decoders, which tell what each thread waits for
// and who holds it. Decoder describes that contract. The decoders themselves are in the sub-packages libc,
// kernel and library, and in those of runtimes. Package infer finds the holders that a lock does not record.
package mutexstate

// A Decoder recognises one kind of wait.
//
// # What it is given
//
// The Waiter is one thread, with its system call. Its Target has the process's memory, symbols and stacks, and its
// Kernel knows the rest of the system. Its Effort says how far to search for the other side. The same call and
// bytes mean different things to different code, so a decoder checks all that it can. It checks the cheapest first,
// because it is asked about every thread: the call's arguments, then bytes, then the names of frames. A name is
// evidence, and its absence is not, for stripping and tail calls remove names.
//
// Memory is untrusted, and changes while it is read. Read an object in one go, and bound every walk.
//
// # What it answers
//
// Not mine: nil. The next decoder is asked, and a futex wait that none claims is a PlainFutex.
//
// Mine: a Wait. No other decoder is asked. Its Key must be the same for every waiter and in every look, since waits
// with one Key share the Resource of the first. Its Needs say who has to move for the wait to end. Without any,
// the thread counts as able to proceed. Start from Waiter.Object, or from NewWait
// for what is not in memory, and finish in one of these ways:
//
//   - Waiter.OwnedBy: the lock records its holder's TID.
//   - Waiter.Ownerless, in place of Object: it is a lock that records no holder, so one is inferred from the code.
//   - Waiter.ReadHeld and WriteHeld: likewise, for an rwlock.
//   - Waiter.EndedByAnyone: any thread could end the wait, as for a barrier.
//   - Waiter.AwaitingSignal: any thread or signal handler could, as for a condition variable.
//
// Mine, but broken: Waiter.Broken. The call is surely of this kind, but its object cannot be read or makes no sense.
// The thread counts as able to proceed, and the report says why. To answer nil here would be wrong: a less particular
// decoder would take the same bytes for something else, and could report a hang that is not there.
//
// # What it may assume
//
// Decoders run concurrently, on different threads of a process. One is asked once for all the threads that make the
// same futex call from the same place, so an answer that rests on one thread's own stack must be marked Guessed. A
// Wait that has been returned is shared, and must not be changed. Each decoder is asked again to confirm a hang,
// with more Effort. It keeps no state, so a test can call it alone: see internal/testkit/forge.
type Decoder func(w *Waiter) *Wait

// Decoders are the decoders of native code, by the threads that they are asked about.
// Many waits look alike, so each list goes from the most particular evidence to the least.
type Decoders struct {
	// NoCall are for a thread that is in no system call.
	NoCall []Decoder
	// Futex are for any futex wait. Then Glibc or Musl are asked, if that library made the call.
	Futex, Glibc, Musl []Decoder
	// Call are for any other call. Then Kernel are asked, if Pass.Kernel is set and the thread is not suspended.
	Call, Kernel []Decoder
}

// first returns the answer of the first decoder that has one.
func first(w *Waiter, decoders []Decoder) *Wait {
	for _, decode := range decoders {
		if wait := decode(w); wait != nil {
			return wait
		}
	}
	return nil
}

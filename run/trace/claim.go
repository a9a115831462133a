package trace

// Claim is one acquisition of a lock.
type Claim struct {
	Address uint64
	Serial  uint32 // tells the locks that have had this address apart
	Mode    Mode
	Stack   uint64
	Epoch   uint64
}

// ClaimSize is the size of an encoded Claim.
const ClaimSize = 32

// DecodeClaim reads a Claim. Inlined, it allocates nothing, and a copy would take longer than the decoding.
func DecodeClaim(data []byte) *Claim {
	c := (*[ClaimSize]byte)(data)
	return &Claim{le.Uint64(c[:]), le.Uint32(c[8:]), Mode(le.Uint32(c[12:])), le.Uint64(c[16:]), le.Uint64(c[24:])}
}

// Mode says what sort of lock was taken, and how. Without RWLock, Semaphore or Spinlock it is a mutex.
type Mode uint32

// The bits of a Mode.
const (
	RWLock       Mode = 1 << iota
	Semaphore         // one that starts at 1
	Read              // others may hold it for reading too
	Tried             // the thread would not have waited for good
	WritersFirst      // a waiting writer holds this reader back
	Lent              // given up for the length of a wait on a condition variable
	Spinlock
)

// Has reports whether any of the given bits is set.
func (m Mode) Has(bits Mode) bool { return m&bits != 0 }

// Excludes reports whether two threads cannot hold one lock in these modes.
func (m Mode) Excludes(other Mode) bool { return !(m & other).Has(Read) }

package snapshot

// Registers are a thread's general registers by DWARF number. A thread that was
// read without a stop yields only a few, so each may be unknown.
type Registers struct {
	PC uint64 // 0 if unknown
	// ThreadPointer is fs_base or tpidr_el0, or 0 if unknown.
	ThreadPointer uint64

	values [32]uint64
	known  uint32
}

// Get returns a register's value and whether it is known.
func (r *Registers) Get(number int) (uint64, bool) {
	if uint(number) >= uint(len(r.values)) || r.known&(1<<number) == 0 {
		return 0, false
	}
	return r.values[number], true
}

// Set records a register's value. Numbers of other than general registers are ignored.
func (r *Registers) Set(number int, value uint64) {
	if uint(number) < uint(len(r.values)) {
		r.values[number] = value
		r.known |= 1 << number
	}
}

// Forget marks a register as unknown.
func (r *Registers) Forget(number int) {
	if uint(number) < uint(len(r.values)) {
		r.values[number] = 0
		r.known &^= 1 << number
	}
}

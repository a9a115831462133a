package recorder

import (
	"encoding/binary"
	"time"
)

// Plan steers the threads of a run into a deadlock. c/steer.h says how.
type Plan struct {
	Roles []Role // in the order of their turns
	// Pause bounds each pause of a thread. When they add up to Patience, steering ends.
	Pause, Patience time.Duration
}

// Role is one thread's part in a deadlock. Its layout is that of c/steer.c.
type Role struct {
	Gate, Held, Wants Place
	Next              uint32 // the role that it will wait for
	Waits             bool   // it wants no lock, but joins a thread or the like
	_                 byte
	DelayMillis       uint16 // after all have arrived
}

// Place is where a lock is taken. The zero value is nowhere.
type Place struct {
	Stack uint64
	// The lock's address must match in the bits of Mask.
	Address, Mask uint32
}

func (p *Plan) encode() []byte {
	if p == nil {
		p = new(Plan)
	}
	header := [4]uint32{uint32(len(p.Roles)), uint32(p.Pause.Milliseconds()), uint32(p.Patience.Milliseconds())}
	// Append fails only for types without a fixed size.
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, p.Roles)
	return data
}

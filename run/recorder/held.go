package recorder

import (
	"encoding/binary"

	"lockspy/run/trace"
	"lockspy/snapshot"
)

// Held reads the locks that a thread of a live process holds now. The log cannot tell, because it
// leaves out releases and repeats. record is the address of its struct thread, from its Start event.
func Held(memory snapshot.Memory, record uint64, number uint32) []trace.Claim {
	const holdSize = trace.ClaimSize + 48 // of struct hold in c/backlog.h
	const maxDepth = 1 << 20
	var head [20]byte
	if memory.Read(head[:], record) != len(head) {
		return nil
	}
	le := binary.LittleEndian
	address := le.Uint64(head[:])
	depth := (le.Uint64(head[8:]) - address) / holdSize
	// The record may be another thread's by now, or the process another program.
	if le.Uint32(head[16:]) != number || depth == 0 || depth > maxDepth {
		return nil
	}
	holds := make([]byte, depth*holdSize)
	if memory.Read(holds, address) != len(holds) {
		return nil
	}
	var claims []trace.Claim
	for ; len(holds) > 0; holds = holds[holdSize:] {
		if claim := trace.DecodeClaim(holds); !claim.Mode.Has(trace.Lent) {
			claims = append(claims, *claim)
		}
	}
	return claims
}

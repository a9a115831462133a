package recorder

import (
	"lockspy/snapshot"
	"lockspy/trace"
)

// Held reads the locks that a thread of a live process holds now, and reports whether it could.
// record is the address of its struct thread, from its Start event. The log cannot tell,
// because it leaves out releases and repeats.
func Held(memory snapshot.Memory, record uint64) ([]trace.Claim, bool) {
	const holdSize, maxDepth = trace.ClaimSize + 24, 1 << 20
	address, readable := snapshot.Uint64(memory, record)
	depth, _ := snapshot.Uint64(memory, record+8)
	if !readable || depth > maxDepth {
		return nil, false
	}
	holds := make([]byte, depth*holdSize)
	if depth > 0 && memory.Read(holds, address) != len(holds) {
		return nil, false
	}
	var claims []trace.Claim
	for ; len(holds) > 0; holds = holds[holdSize:] {
		if claim := trace.DecodeClaim(holds); !claim.Mode.Has(trace.Lent) {
			claims = append(claims, claim)
		}
	}
	return claims, true
}

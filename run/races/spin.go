package races

import (
	"slices"

	"lockspy/disasm/x86"
	"lockspy/objfile"
)

// polls reports whether the load at an address is that of a home-made spinlock: it comes round again
// through a few instructions that pause the processor, and that neither store nor call.
func polls(module *objfile.Module, address uint64) bool {
	const longestLoop = 10
	var follow func(at uint64, steps int, paused bool) bool
	follow = func(at uint64, steps int, paused bool) bool {
		if at == address && steps > 0 {
			return paused
		}
		var code [15]byte
		var in x86.Instruction
		if steps == longestLoop || !in.Decode(code[:module.Read(code[:], at)]) || in.Access().Writes {
			return false
		}
		next := at + uint64(len(in.Bytes))
		var ways []uint64
		if flow := in.Flow(); flow == x86.Next || flow == x86.Branch {
			ways = append(ways, next)
		}
		if flow := in.Flow(); flow == x86.Jump || flow == x86.Branch {
			ways = append(ways, next+uint64(in.Distance()))
		}
		return slices.ContainsFunc(ways, func(to uint64) bool { return follow(to, steps+1, paused || in.IsPause()) })
	}
	return module != nil && follow(address, 0, false)
}

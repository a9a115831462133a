package disasm

// instruction is what both processors' instructions are decoded into.
type instruction struct {
	size    uint64
	flow    flow
	effects []effect
	// A call or jump goes to target, or else to the value of the register via, which may come from the word at slot.
	target, slot uint64
	via          int
	// A branch with a test is taken when that register is zero, or when it is not.
	test      int
	condition condition
	relation  relation
	syscall   bool
}

// flow is where control goes after an instruction.
type flow uint8

const (
	flowNext flow = iota
	flowCall
	flowJump
	flowBranch
	flowReturn
	flowHalt
	flowLost // an indirect jump, or bytes that are not understood
)

type condition uint8

const (
	untested condition = iota
	ifZero
	ifNonzero
)

// Registers go by DWARF number. These come after the real ones.
const (
	none      = -1 // reads as zero
	flags     = 32 // 1 if the last comparison found its operands equal, else 0
	temporary = 33
	segment   = 34 // the start of thread-local storage
	registers = 35
)

// mostEffects is as many as nearly any instruction has.
const mostEffects = 8

// effect is one step of an instruction. Its operand is base + index*scale + offset.
type effect struct {
	action      action
	size        uint8 // in bytes
	register    int
	base, index int
	scale       int64 // 0 if there is no index
	offset      int64
	source      int // what an atomic action writes
}

type action uint8

const (
	set     action = iota // register = the operand
	clobber               // register = something unknown
	load                  // register = the memory at the operand
	store                 // the memory at the operand = register
	isEqual               // register = whether source equals the operand
	mask                  // register = base & offset
	toggle                // register = base ^ offset
	maskBy                // register = base & source
	unite                 // register = base | source

	// These are atomic, and leave in register what the memory at the operand was.
	swap           // the memory = source
	fetchAdd       // the memory += source
	compareAndSwap // the memory = source, if it equals register
	// storeExclusive ends an arm64 retry loop. It is a swap that leaves 0 in register if it succeeds.
	storeExclusive
)

func (a action) isAtomic() bool { return a >= swap }

func (e effect) isAtomic() bool { return e.action.isAtomic() }

func operand(base int, offset int64) effect { return effect{size: 8, base: base, offset: offset} }

func (e effect) do(a action, register int) effect {
	e.action, e.register = a, register
	return e
}

func (e effect) from(source int) effect {
	e.source = source
	return e
}

func (e effect) sized(size int) effect {
	e.size = uint8(size)
	return e
}

func (e effect) indexed(index int, scale int64) effect {
	if index != none {
		e.index, e.scale = index, scale
	}
	return e
}

func clobbers(list ...int) (effects []effect) {
	for _, register := range list {
		effects = append(effects, operand(none, 0).do(clobber, register))
	}
	return effects
}

// storeUnknown overwrites the memory at an operand.
func storeUnknown(at effect) []effect { return append(clobbers(temporary), at.do(store, temporary)) }

// negation sets a register to whether another is zero.
func negation(register, of int) effect { return operand(none, 0).do(isEqual, register).from(of) }

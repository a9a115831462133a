package image

import (
	"iter"
	"strings"

	"lockspy/snapshot"
)

// Func is a function: a runtime._func.
type Func struct {
	Name       string
	Entry, End uint64
	// Defers is set if it has a defer statement.
	Defers bool

	im *Image
	at uint64
}

// The fields of runtime._func. The offsets of its further tables follow it, and then those of its further data.
const (
	nameField, deferReturnField, spField, fileField, lineField      = 4, 12, 16, 20, 24
	tableCountField, unitField, idField, flagsField, dataCountField = 28, 32, 40, 41, 43
	funcSize                                                        = 44
)

// These are places in those two lists.
const inlineIndexTable, inlineTreeData, defersData = 2, 3, 4

func (f *Func) field(offset uint64) uint32 { return f.im.file.U32(f.at + offset) }

// IsRuntime reports whether the function is of package runtime.
func (f *Func) IsRuntime() bool { return strings.HasPrefix(f.Name, "runtime.") }

// IsOutermost reports whether stacks end with the function, as with runtime.goexit.
func (f *Func) IsOutermost() bool { return f.field(flagsField)&1 != 0 }

// IsWrapper reports whether the compiler made the function, as for a go statement or a method value.
func (f *Func) IsWrapper() bool { return uint8(f.field(idField)) == f.im.wrapperID }

// value looks pc up in a table, and returns -1 if it has no value.
// Each entry has a change of the value, with its sign in the lowest bit, and for how much code that holds.
func (f *Func) value(table uint32, pc uint64) int {
	const longest = 1 << 20
	step := uint64(1)
	if f.im.Arch == snapshot.ARM64 {
		step = 4
	}
	addr, value, end := f.im.values+uint64(table), -1, f.Entry
	for n := 0; table != 0 && n < longest; n++ {
		change := f.im.file.varint(&addr)
		if change == 0 && n > 0 {
			break
		}
		value += int(change>>1) ^ -int(change&1)
		if end += f.im.file.varint(&addr) * step; pc < end {
			return value
		}
	}
	return -1
}

// FrameSize returns how far the stack pointer is at pc below where it was on entry, or -1.
func (f *Func) FrameSize(pc uint64) int { return f.value(f.field(spField), pc) }

func (f *Func) table(n uint32) uint32 {
	if n >= f.field(tableCountField) {
		return 0
	}
	return f.field(funcSize + 4*uint64(n))
}

func (f *Func) data(n uint8) uint64 {
	offset := f.field(funcSize + 4*(uint64(f.field(tableCountField))+uint64(n)))
	if n >= uint8(f.field(dataCountField)) || offset == ^uint32(0) {
		return 0
	}
	return f.im.funcData + uint64(offset)
}

// Call is one of the calls that are in progress at an instruction.
type Call struct {
	Name string
	// PC is where its line is to be looked up. It tells apart two inlined calls of one function by their callers'.
	PC uint64
	// Wrapper is set if the compiler made the function, and Go's own tracebacks leave it out.
	Wrapper bool
}

// Calls returns the calls at pc, the innermost inlined one first and the function itself last.
func (f *Func) Calls(pc uint64) (calls []Call) {
	const entrySize, calleeField, parentPCField, deepest = 16, 4, 8, 200 // of a runtime.inlinedCall
	for tree := f.data(inlineTreeData); tree != 0 && len(calls) < deepest; {
		i := f.value(f.table(inlineIndexTable), pc)
		if i < 0 {
			break
		}
		at, file := tree+entrySize*uint64(i), f.im.file
		calls = append(calls, Call{f.im.name(file.U32(at + calleeField)), pc, file.U8(at) == f.im.wrapperID})
		pc = f.Entry + uint64(file.U32(at+parentPCField))
	}
	return append(calls, Call{f.Name, pc, f.IsWrapper()})
}

// Line returns the place in the source of the innermost call at pc.
func (f *Func) Line(pc uint64) (file string, line int) {
	n := f.value(f.field(fileField), pc)
	if n < 0 {
		return "", 0
	}
	im := f.im
	offset := im.file.U32(im.units + 4*(uint64(f.field(unitField))+uint64(n)))
	return im.file.cString(im.files + uint64(offset)), max(f.value(f.field(lineField), pc), 0)
}

// OpenDefers yields the addresses of the closures whose defer statements have been reached, in a frame whose
// variables end at top. These are the defers that have no record, which is all but those in loops.
func (f *Func) OpenDefers(top uint64, stack *Reader) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		info, file := f.data(defersData), f.im.file
		if info == 0 {
			return
		}
		reached := stack.U8(top - file.varint(&info)) // a bit for each slot
		var slots [8]uint64
		if f.im.Release >= 22 { // they lie side by side
			first := top - file.varint(&info)
			for i := range slots {
				slots[i] = first + 8*uint64(i)
			}
		} else { // each is listed, the last first
			for i := int(min(file.varint(&info), 8)) - 1; i >= 0; i-- {
				slots[i] = top - file.varint(&info)
			}
		}
		for i, slot := range slots {
			if reached>>i&1 != 0 && !yield(stack.U64(slot)) {
				return
			}
		}
	}
}

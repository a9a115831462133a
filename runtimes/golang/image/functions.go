package image

import (
	"iter"
	"sort"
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

// The fields of runtime._func, and the tables that follow it.
const (
	nameField, deferReturnField, spField, fileField, lineField = 4, 12, 16, 20, 24
	tablesField, unitField, idField, flagsField, dataField     = 28, 32, 40, 41, 43
	funcSize                                                   = 44

	inlineIndexTable           = 2
	inlineTreeData, defersData = 3, 4
)

func (im *Image) entry(i int) uint64 {
	return im.Text.Start + uint64(im.file.U32(im.index+8*uint64(i)))
}

func (im *Image) record(i int) uint64 { return im.funcs + uint64(im.file.U32(im.index+8*uint64(i)+4)) }

func (im *Image) name(offset uint32) string { return im.file.cString(im.names + uint64(offset)) }

func (im *Image) function(i int) *Func {
	f := im.functions[i]
	if f == nil {
		f = &Func{Entry: im.entry(i), End: im.entry(i + 1), im: im, at: im.record(i)}
		f.Name, f.Defers = im.name(f.field(nameField)), f.field(deferReturnField) != 0
		im.functions[i] = f
	}
	return f
}

// FuncAt returns the function that covers pc, or nil.
func (im *Image) FuncAt(pc uint64) *Func {
	if !im.Text.Has(pc) {
		return nil
	}
	i := sort.Search(im.count+1, func(i int) bool { return im.entry(i) > pc }) - 1
	if i < 0 || i == im.count {
		return nil
	}
	return im.function(i)
}

// runtimeFunc finds a function of package runtime, which the linker puts near the start.
func (im *Image) runtimeFunc(name string) *Func {
	const farthest = 20_000
	if i, known := im.byName[name]; known {
		return im.function(i)
	}
	for ; im.indexed < min(im.count, farthest); im.indexed++ {
		if found, ok := strings.CutPrefix(im.name(im.file.U32(im.record(im.indexed)+nameField)), "runtime."); ok {
			if im.byName[found] = im.indexed; found == name {
				return im.function(im.indexed)
			}
		}
	}
	return nil
}

func (f *Func) field(offset uint64) uint32 { return f.im.file.U32(f.at + offset) }

// IsRuntime reports whether the function is of package runtime.
func (f *Func) IsRuntime() bool { return strings.HasPrefix(f.Name, "runtime.") }

// IsOutermost reports whether stacks end with the function, as with runtime.goexit.
func (f *Func) IsOutermost() bool { return f.field(flagsField)&1 != 0 }

// value looks pc up in one of the tables of changes, and returns -1 if it has no value.
func (f *Func) value(table uint32, pc uint64) int {
	const longest = 1 << 20
	step := uint64(1)
	if f.im.Arch == snapshot.ARM64 {
		step = 4
	}
	addr, value, end := f.im.values+uint64(table), -1, f.Entry
	for n := 0; table != 0 && n < longest; n++ {
		change := f.im.file.Varint(&addr)
		if change == 0 && n > 0 {
			break
		}
		value += int(change>>1) ^ -int(change&1)
		if end += f.im.file.Varint(&addr) * step; pc < end {
			return value
		}
	}
	return -1
}

// FrameSize returns how far the stack pointer is at pc below where it was on entry, or -1.
func (f *Func) FrameSize(pc uint64) int { return f.value(f.field(spField), pc) }

func (f *Func) table(n uint32) uint32 {
	if n >= f.field(tablesField) {
		return 0
	}
	return f.field(funcSize + 4*uint64(n))
}

func (f *Func) data(n uint8) uint64 {
	offset := f.field(funcSize + 4*(uint64(f.field(tablesField))+uint64(n)))
	if n >= uint8(f.field(dataField)) || offset == ^uint32(0) {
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
	const entrySize, deepest = 16, 200
	for tree := f.data(inlineTreeData); tree != 0 && len(calls) < deepest; {
		i := f.value(f.table(inlineIndexTable), pc)
		if i < 0 {
			break
		}
		at, file := tree+entrySize*uint64(i), f.im.file
		calls = append(calls, Call{f.im.name(file.U32(at + 4)), pc, file.U8(at) == f.im.wrapperID})
		pc = f.Entry + uint64(file.U32(at+8))
	}
	return append(calls, Call{f.Name, pc, uint8(f.field(idField)) == f.im.wrapperID})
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
		reached := stack.U8(top - file.Varint(&info))
		var slots [8]uint64
		if next := file.Varint(&info); f.im.Release >= 22 {
			for i := range slots {
				slots[i] = top - next + 8*uint64(i)
			}
		} else {
			for i := int(min(next, 8)) - 1; i >= 0; i-- {
				slots[i] = top - file.Varint(&info)
			}
		}
		for i, slot := range slots {
			if reached>>i&1 != 0 && !yield(stack.U64(slot)) {
				return
			}
		}
	}
}

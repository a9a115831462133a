package image

import "sort"

// The index has two offsets for each function: that of its code, and that of its record.

func (im *Image) entry(i int) uint64 {
	return im.Text.Start + uint64(im.file.U32(im.index+8*uint64(i)))
}

func (im *Image) record(i int) uint64 {
	return im.records + uint64(im.file.U32(im.index+8*uint64(i)+4))
}

func (im *Image) name(offset uint32) string { return im.file.cString(im.names + uint64(offset)) }

func (im *Image) nameOf(i int) string { return im.name(im.file.U32(im.record(i) + nameField)) }

func (im *Image) function(i int) *Func {
	f := im.functions[i]
	if f == nil {
		f = &Func{Name: im.nameOf(i), Entry: im.entry(i), End: im.entry(i + 1), im: im, at: im.record(i)}
		f.Defers = f.field(deferReturnField) != 0
		im.functions[i] = f
	}
	return f
}

// FuncAt returns the function that covers pc, or nil.
func (im *Image) FuncAt(pc uint64) *Func {
	if !im.Text.Has(pc) {
		return nil
	}
	i := sort.Search(im.functionCount+1, func(i int) bool { return im.entry(i) > pc }) - 1
	if i < 0 || i == im.functionCount {
		return nil
	}
	return im.function(i)
}

// Functions returns those whose names pass a test.
func (im *Image) Functions(isWanted func(name string) bool) (functions []*Func) {
	const most = 1 << 20
	for i := range min(im.functionCount, most) {
		if isWanted(im.nameOf(i)) {
			functions = append(functions, im.function(i))
		}
	}
	return functions
}

package image

// This file makes an Image a disasm.Program.

// Read implements snapshot.Memory.
func (im *Image) Read(p []byte, addr uint64) int { return im.file.Read(p, addr) }

// Bounds returns the extent of the function around pc.
func (im *Image) Bounds(pc uint64) (start, end uint64, ok bool) {
	if f := im.FuncAt(pc); f != nil {
		return f.Entry, f.End, true
	}
	return 0, 0, false
}

// Name returns the name of the function at pc, or "".
func (im *Image) Name(pc uint64) string {
	if f := im.FuncAt(pc); f != nil {
		return f.Name
	}
	return ""
}

// IsPart is false, for Go's functions are in one piece.
func (*Image) IsPart(uint64) bool { return false }

// IsLibc is false for all Go code.
func (*Image) IsLibc(uint64) bool { return false }

// Link finds nothing, for the code of one module refers to its variables directly.
func (*Image) Link(uint64) (pointer uint64, name string, ok bool) { return 0, "", false }

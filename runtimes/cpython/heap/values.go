package heap

// Str returns the text of a string, or "".
func (o Object) Str() string {
	text, known := o.h.strings[o.Addr]
	if !known {
		const isString = 1 << 28
		if o.Addr != 0 && o.h.At(o.h.word(o.body()-8)).word(typeFlags)&isString != 0 {
			text = o.text()
		}
		o.h.strings[o.Addr] = text
	}
	return text
}

func (o Object) text() string {
	h := o.h
	state := o.word(16) >> 2
	if h.freeThreaded && h.Minor >= 14 {
		state >>= 6
	}
	width, compact, ascii := state&7, state&8 != 0, state&16 != 0
	asciiSize, compactSize := uint64(24), uint64(40)
	if h.Minor < 12 {
		asciiSize, compactSize = 32, 56
	}
	data, length := o.body()+compactSize, min(o.word(0), mostText)
	switch {
	case !compact:
		data = h.word(data)
	case ascii:
		return string(h.bytes(o.body()+asciiSize, length))
	}
	runes := make([]rune, 0, length)
	for b := h.bytes(data, length*width); len(b) > 0; b = b[width:] {
		var r rune
		for i := range min(width, 4) {
			r |= rune(b[i]) << (8 * i)
		}
		runes = append(runes, r)
	}
	return string(runes)
}

// Uint returns the low 64 bits of an integer's magnitude, or 0.
func (o Object) Uint() (value uint64) {
	if !o.Is("int") {
		return 0
	}
	digits := o.word(0)
	if o.h.Minor >= 12 {
		digits >>= 3
	}
	for i := range min(digits, 3) {
		value |= uint64(o.h.u32(o.body()+8+4*i)) << (30 * i)
	}
	return value
}

// isIndex reports whether the object is an integer that Uint gives whole.
func (o Object) isIndex() bool {
	const negative = 2
	if o.h.Minor >= 12 {
		return o.Is("int") && o.word(0)&negative == 0 && o.word(0)>>3 <= 2
	}
	return o.Is("int") && o.word(0) <= 2
}

// data returns the contents of a bytes object.
func (o Object) data() []byte {
	if !o.Is("bytes") {
		return nil
	}
	return o.h.bytes(o.body()+16, o.word(0))
}

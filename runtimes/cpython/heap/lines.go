package heap

// line returns the source line of a position, or 0.
func (c *Code) line(position int) int {
	line, known := c.lines[position]
	if !known {
		table, first := c.field(c.h.Layout.code.lines).data(), int(c.h.u32(c.body()+c.h.Layout.code.firstLine))
		c.h.reads += len(table) / 8
		switch c.h.Minor {
		case 9:
			line = lineInSteps(table, first, 2*position)
		case 10:
			line = lineInRanges(table, first, 2*position)
		default:
			line = lineInLocations(table, first, position)
		}
		line = max(line, 0)
		c.lines[position] = line
	}
	return line
}

// lineInSteps reads the table of 3.9: pairs of a step in bytes, and then one in lines.
func lineInSteps(table []byte, line, offset int) int {
	for ; len(table) >= 2 && offset >= int(table[0]); table = table[2:] {
		offset, line = offset-int(table[0]), line+int(int8(table[1]))
	}
	return line
}

// lineInRanges reads the table of 3.10: pairs of a range's length, and the step to its line.
func lineInRanges(table []byte, line, offset int) int {
	const noLine = -128
	for ; len(table) >= 2 && offset >= 0; table = table[2:] {
		if offset -= int(table[0]); int8(table[1]) != noLine {
			line += int(int8(table[1]))
		}
	}
	return line
}

// lineInLocations reads the table of 3.11 and later. Only the first byte of an entry has its top bit set.
func lineInLocations(table []byte, line, position int) int {
	const oneLine, noColumns, long = 10, 13, 14
	for i := 0; i < len(table) && position >= 0; i++ {
		if table[i]&0x80 == 0 {
			continue
		}
		switch form := int(table[i] >> 3 & 15); {
		case form == noColumns || form == long:
			line += signedVarint(table[i+1:])
		case form >= oneLine && form < noColumns:
			line += form - oneLine
		}
		position -= int(table[i]&7) + 1
	}
	return line
}

func signedVarint(b []byte) int {
	value := 0
	for i := range min(len(b), 5) {
		if value |= int(b[i]&63) << (6 * i); b[i]&64 == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}

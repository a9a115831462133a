package debuginfo

import (
	"debug/dwarf"
	"path"
	"sort"

	"lockspy/objfile/internal/ranges"
	"lockspy/objfile/internal/wire"
)

// The opcodes of a line program that move its address, file or line: DW_LNS_* and DW_LNE_*.
const (
	lineExtended     = 0
	lineCopy         = 1
	lineAdvancePC    = 2
	lineAdvanceLine  = 3
	lineSetFile      = 4
	lineConstAddPC   = 8
	lineFixedAdvance = 9

	lineEndSequence = 1
	lineSetAddress  = 2
)

// The columns of a table of files in DWARF 5, DW_LNCT_*.
const (
	columnPath      = 1
	columnDirectory = 2
)

// lineTable is a unit's line program. It is read only as far as needed, and few rows are kept.
type lineTable struct {
	unit               *unit
	directories, files []pathEntry

	unread        wire.Reader // the program
	minimumLength uint64
	special       [256]advance // by opcode
	operandCounts []byte       // of each standard opcode from 1 on

	sequences ranges.Index[uint64] // the offset of each in the program
	marks     map[uint64][]mark    // by sequence
}

type advance struct {
	addr uint16
	line int16
}

type pathEntry struct {
	name      value
	directory uint64
}

// markEvery is the number of rows that one lookup may have to run.
const markEvery = 256

// mark is a row from which the program can go on.
type mark struct {
	lineRow
	next uint64
}

type lineRow struct {
	addr       uint64
	file, line uint32
}

func (u *unit) readLines() *lineTable {
	if u.lines != nil {
		return u.lines
	}
	t := &lineTable{unit: u, marks: map[uint64][]mark{}}
	u.lines = t
	if offset := u.root.get(dwarf.AttrStmtList); offset.form != 0 {
		t.readHeader(offset.number)
	}
	return t
}

// sequenceAt returns the offset of the sequence that covers addr, and reads no further than that.
func (t *lineTable) sequenceAt(addr uint64) (start uint64, ok bool) {
	start, ok = t.sequences.Find(addr)
	for !ok && t.unread.More() {
		start = t.unread.Pos
		var marks []mark
		rows := 0
		high := t.run(&t.unread, lineRow{file: 1, line: 1}, func(row lineRow) bool {
			if rows++; rows%markEvery == 1 {
				marks = append(marks, mark{row, t.unread.Pos})
			}
			return true
		})
		if len(marks) > 0 && isKept(marks[0].addr) {
			low := marks[0].addr
			t.marks[start] = marks
			t.sequences.Add(low, high, start)
			ok = low <= addr && addr < high
		}
	}
	return start, ok
}

func (t *lineTable) readHeader(offset uint64) {
	whole, offsetSize := record(t.unit.data.line, offset)
	c := encoding{version: whole.Uint(2), offsetSize: offsetSize}
	if c.version >= 5 {
		whole.Bytes(2) // the sizes of an address and a segment
	}
	r := wire.Reader{Data: whole.Bytes(whole.Uint(offsetSize))}
	t.minimumLength = r.Uint(1)
	if c.version >= 4 {
		r.U8() // operations in an instruction
	}
	r.U8() // whether rows begin as statements
	lineBase, lineRange := r.Int(1), uint32(r.U8())
	wire.Check(lineRange != 0, "a line table has a range of 0")
	t.operandCounts = r.Bytes(r.Uint(1) - 1)
	t.unread.Data = whole.Rest()
	for opcode := len(t.operandCounts) + 1; opcode < len(t.special); opcode++ {
		step := uint32(opcode - len(t.operandCounts) - 1)
		t.special[opcode] = advance{uint16(t.minimumLength) * uint16(step/lineRange), int16(lineBase) + int16(step%lineRange)}
	}

	if c.version >= 5 {
		t.directories = readPaths(&r, c)
		t.files = readPaths(&r, c)
		return
	}
	t.directories, t.files = make([]pathEntry, 1), make([]pathEntry, 1) // both count from 1
	for name := r.CString(); len(name) > 0; name = r.CString() {
		t.directories = append(t.directories, pathEntry{name: value{form: formString, block: name}})
	}
	for name := r.CString(); len(name) > 0; name = r.CString() {
		t.files = append(t.files, pathEntry{value{form: formString, block: name}, r.ULEB()})
		r.ULEB() // its time
		r.ULEB() // and size
	}
}

func readPaths(r *wire.Reader, c encoding) (paths []pathEntry) {
	columns := make([][2]uint64, r.U8())
	for i := range columns {
		columns[i] = [2]uint64{r.ULEB(), r.ULEB()}
	}
	count := min(r.ULEB(), uint64(len(r.Data)))
	paths = make([]pathEntry, 0, min(count, 1024))
	for range count {
		var p pathEntry
		for _, column := range columns {
			switch number, block := c.read(r, form(column[1])); column[0] {
			case columnPath:
				p.name = value{form(column[1]), number, block}
			case columnDirectory:
				p.directory = number
			}
		}
		paths = append(paths, p)
	}
	return paths
}

// run continues the program from the state row, and yields the rows up to the end of the
// sequence. It returns the address of that end, if it gets there.
func (t *lineTable) run(r *wire.Reader, row lineRow, yield func(lineRow) bool) (end uint64) {
	firstSpecial := uint64(len(t.operandCounts)) + 1
	for r.More() {
		opcode := uint64(r.U8())
		switch {
		case opcode >= firstSpecial:
			row.addr += uint64(t.special[opcode].addr)
			row.line += uint32(t.special[opcode].line)
			fallthrough
		case opcode == lineCopy:
			if !yield(row) {
				return 0
			}
		case opcode == lineExtended:
			switch operands := (wire.Reader{Data: r.Bytes(r.ULEB())}); operands.U8() {
			case lineEndSequence:
				return row.addr
			case lineSetAddress:
				row.addr = operands.Uint(8)
			}
		case opcode == lineAdvancePC:
			row.addr += t.minimumLength * r.ULEB()
		case opcode == lineAdvanceLine:
			row.line += uint32(r.SLEB())
		case opcode == lineSetFile:
			row.file = uint32(r.ULEB())
		case opcode == lineConstAddPC:
			row.addr += uint64(t.special[255].addr)
		case opcode == lineFixedAdvance:
			row.addr += r.Uint(2)
		default:
			for range t.operandCounts[opcode-1] {
				r.ULEB()
			}
		}
	}
	return 0
}

// at returns the file and line of the instruction at addr.
func (t *lineTable) at(addr uint64) (file string, line int) {
	start, ok := t.sequenceAt(addr)
	if !ok {
		return "", 0
	}
	marks := t.marks[start]
	from := marks[max(sort.Search(len(marks), func(i int) bool { return marks[i].addr > addr }), 1)-1]
	found := from.lineRow
	t.run(&wire.Reader{Data: t.unread.Data, Pos: from.next}, from.lineRow, func(row lineRow) bool {
		if row.addr <= addr {
			found = row
		}
		return row.addr <= addr
	})
	return t.file(uint64(found.file)), int(found.line)
}

// file returns the full path of a file by its number, or "".
func (t *lineTable) file(number uint64) string {
	if number >= uint64(len(t.files)) {
		return ""
	}
	u, file := t.unit, t.files[number]
	name := u.text(file.name)
	if name == "" {
		return ""
	}
	// In DWARF 5 the first directory is the compiler's own.
	if !path.IsAbs(name) && file.directory != 0 && file.directory < uint64(len(t.directories)) {
		name = path.Join(u.text(t.directories[file.directory].name), name)
	}
	if !path.IsAbs(name) {
		name = path.Join(u.text(u.root.get(dwarf.AttrCompDir)), name)
	}
	return name
}

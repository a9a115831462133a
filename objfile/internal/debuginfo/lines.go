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

// lineTable is a unit's line program. Only its sequences are indexed; the rows of one
// are kept once an address in it has been asked for.
type lineTable struct {
	unit               *unit
	directories, files []pathEntry

	program                  []byte
	minimumLength, lineRange uint64
	lineBase                 int64
	operandCounts            []byte // of each standard opcode from 1 on

	sequences ranges.Index[uint64] // the offset of each in program
	rows      map[uint64][]lineRow
}

type pathEntry struct {
	name      value
	directory uint64
}

type lineRow struct {
	addr       uint64
	file, line uint32
}

func (u *unit) readLines() *lineTable {
	if u.lines != nil {
		return u.lines
	}
	t := &lineTable{unit: u, rows: map[uint64][]lineRow{}}
	u.lines = t
	if offset := u.root.get(dwarf.AttrStmtList); offset.form != 0 {
		t.readHeader(offset.number)
	}
	for r := (wire.Reader{Data: t.program}); r.More(); {
		start := r.Pos
		if low, high := t.runSequence(&r, nil); isKept(low) {
			t.sequences.Add(low, high, start)
		}
	}
	return t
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
	t.lineBase, t.lineRange = r.Int(1), r.Uint(1)
	t.operandCounts = r.Bytes(r.Uint(1) - 1)
	t.program = whole.Rest()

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
	for range min(r.ULEB(), uint64(len(r.Data))) {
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

// runSequence runs the program to the end of a sequence, and returns the addresses that
// it covers. It appends the rows to rows, unless that is nil.
func (t *lineTable) runSequence(r *wire.Reader, rows *[]lineRow) (low, high uint64) {
	firstSpecial := uint64(len(t.operandCounts)) + 1
	row, started := lineRow{file: 1, line: 1}, false
	for r.More() {
		opcode := uint64(r.U8())
		switch {
		case opcode >= firstSpecial:
			step := uint32(opcode - firstSpecial)
			row.addr += t.minimumLength * uint64(step/uint32(t.lineRange))
			row.line += uint32(t.lineBase) + step%uint32(t.lineRange)
			fallthrough
		case opcode == lineCopy:
			if !started {
				low, started = row.addr, true
			}
			if rows != nil {
				*rows = append(*rows, row)
			}
		case opcode == lineExtended:
			switch operands := (wire.Reader{Data: r.Bytes(r.ULEB())}); operands.U8() {
			case lineEndSequence:
				return low, row.addr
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
			row.addr += t.minimumLength * ((255 - firstSpecial) / t.lineRange)
		case opcode == lineFixedAdvance:
			row.addr += r.Uint(2)
		default:
			for range t.operandCounts[opcode-1] {
				r.ULEB()
			}
		}
	}
	return 0, 0
}

// at returns the file and line of the instruction at addr.
func (t *lineTable) at(addr uint64) (file string, line int) {
	start, ok := t.sequences.Find(addr)
	if !ok {
		return "", 0
	}
	rows := t.rows[start]
	if rows == nil {
		t.runSequence(&wire.Reader{Data: t.program, Pos: start}, &rows)
		t.rows[start] = rows
	}
	row := rows[max(sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr }), 1)-1]
	return t.file(uint64(row.file)), int(row.line)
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

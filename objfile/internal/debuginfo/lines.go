package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"math"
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
	lineSetColumn    = 5
	lineConstAddPC   = 8
	lineFixedAdvance = 9

	lineEndSequence = 1
	lineSetAddress  = 2
)

// lineTable is a unit's line program. It is read only as far as needed, and few rows are kept.
type lineTable struct {
	unit               *unit
	directories, files pathTable

	program       []byte
	minimumLength uint64
	special       [256]advance // by opcode
	operandCounts []byte       // of each standard opcode from 1 on

	// sought has the sequences that were searched for by their first addresses, or nil for one that was not found.
	sought map[uint64]*sequence
	// passed has the sequences before the offset unread.
	passed ranges.Index[*sequence]
	unread uint64
}

type advance struct {
	addr uint16
	line int16
}

// sequence is the rows for one stretch of code. It keeps one in markEvery of those that have been run.
type sequence struct{ marks []lineState }

const markEvery = 128

// lineState is a row, and the offset from which the program goes on.
type lineState struct {
	addr, next uint64
	file, line uint32
	// ended is set if addr is the end of the sequence, and no row.
	ended bool
}

func (u *unit) readLines() *lineTable {
	if u.lines == nil {
		u.lines = &lineTable{unit: u, sought: map[uint64]*sequence{}}
		if offset := u.root.get(dwarf.AttrStmtList); offset.form != 0 {
			u.lines.readHeader(offset.number)
		}
	}
	return u.lines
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
	t.program = whole.Rest()
	for opcode := len(t.operandCounts) + 1; opcode < len(t.special); opcode++ {
		step := uint32(opcode - len(t.operandCounts) - 1)
		t.special[opcode] = advance{uint16(t.minimumLength) * uint16(step/lineRange), int16(lineBase) + int16(step%lineRange)}
	}
	if c.version >= 5 {
		t.directories = readPaths(&r, c)
		t.files = readPaths(&r, c)
	} else {
		name, timeOrSize := column{columnPath, formString}, column{form: formUdata}
		t.directories = readOldPaths(&r, name)
		t.files = readOldPaths(&r, name, column{columnDirectory, formUdata}, timeOrSize, timeOrSize)
	}
}

// at returns the file and line of the instruction at addr. first is the start of the unit's
// range of code that has addr, where a sequence nearly always begins.
func (t *lineTable) at(addr, first uint64) (file string, line int) {
	row, ok := t.rowIn(t.sequenceFrom(first), addr)
	if !ok {
		row, ok = t.rowIn(t.sequenceAt(addr), addr)
	}
	if !ok {
		return "", 0
	}
	return t.file(uint64(row.file)), int(row.line)
}

// sequenceFrom returns the sequence that begins at an address, or nil. To search for the instruction that sets
// the address is far quicker than to run all that comes before it, unless that is done for many sequences.
func (t *lineTable) sequenceFrom(first uint64) *sequence {
	const mostSought, longestPrelude = 32, 24
	if s, ok := t.sought[first]; ok || len(t.sought) == mostSought {
		return s
	}
	t.sought[first] = nil
	// The search leaves out the instruction's first byte, for zeros are everywhere.
	at := bytes.Index(t.program, binary.LittleEndian.AppendUint64([]byte{9, lineSetAddress}, first)) - 1
	if at < 0 || t.program[at] != lineExtended {
		return nil
	}
	// The file and the column may be set before the address is.
	start, before := 0, max(at-longestPrelude, 0)
	endSequence := []byte{lineExtended, 1, lineEndSequence}
	if i := bytes.LastIndex(t.program[before:at], endSequence); i >= 0 {
		start = before + i + len(endSequence)
	} else if before > 0 {
		return nil
	}
	if s := t.sequenceStarting(uint64(start)); s.marks[0].addr == first && s.marks[0].next > uint64(at) {
		t.sought[first] = s
	}
	return t.sought[first]
}

// sequenceAt returns the sequence that covers addr, or nil. It runs the program no further than that.
func (t *lineTable) sequenceAt(addr uint64) *sequence {
	found, _ := t.passed.Find(addr)
	for found == nil && t.unread < uint64(len(t.program)) {
		start := t.unread
		t.unread = uint64(len(t.program)) // bad bytes end the program for good
		s := t.sequenceStarting(start)
		_, end := t.around(s, math.MaxUint64)
		t.unread = end.next
		if low := s.marks[0].addr; isKept(low) {
			t.passed.Add(low, end.addr, s)
			if low <= addr && addr < end.addr {
				found = s
			}
		}
	}
	return found
}

func (t *lineTable) sequenceStarting(offset uint64) *sequence {
	_, first := t.run(lineState{next: offset, file: 1, line: 1}, math.MaxUint64, 1)
	return &sequence{marks: []lineState{first}}
}

// rowIn returns the row for addr, if there is a sequence and it covers addr.
func (t *lineTable) rowIn(s *sequence, addr uint64) (row lineState, ok bool) {
	if s == nil || addr < s.marks[0].addr {
		return row, false
	}
	row, next := t.around(s, addr)
	return row, next.addr > addr
}

// around returns the last row of a sequence that is not past addr, and the row or the end that follows it.
func (t *lineTable) around(s *sequence, addr uint64) (row, next lineState) {
	i := sort.Search(len(s.marks), func(i int) bool { return s.marks[i].addr > addr })
	for next = s.marks[max(i, 1)-1]; !next.ended; i++ {
		if row, next = t.run(next, addr, markEvery); next.addr > addr {
			break
		}
		if i == len(s.marks) && !next.ended {
			s.marks = append(s.marks, next)
		}
	}
	return row, next
}

// run continues the program for a number of rows, or until one is past addr or the sequence ends.
// It returns where it stopped, and the row before that.
func (t *lineTable) run(from lineState, addr uint64, rows int) (before, stop lineState) {
	firstSpecial := len(t.operandCounts) + 1
	r, state := wire.Reader{Data: t.program, Pos: from.next}, from
	for before = from; r.More(); {
		switch opcode := r.U8(); {
		case int(opcode) >= firstSpecial || opcode == lineCopy:
			state.addr += uint64(t.special[opcode].addr)
			state.line += uint32(t.special[opcode].line)
			if rows--; rows == 0 || state.addr > addr {
				state.next = r.Pos
				return before, state
			}
			before.file, before.line = state.file, state.line
		case opcode == lineSetColumn:
			r.ULEB()
		case opcode == lineAdvanceLine:
			state.line += uint32(r.SLEB())
		case opcode == lineSetFile:
			state.file = uint32(r.ULEB())
		case opcode == lineExtended:
			switch operands := (wire.Reader{Data: r.Bytes(r.ULEB())}); operands.U8() {
			case lineEndSequence:
				return before, lineState{addr: state.addr, next: r.Pos, ended: true}
			case lineSetAddress:
				state.addr = operands.Uint(8)
			}
		case opcode == lineAdvancePC:
			state.addr += t.minimumLength * r.ULEB()
		case opcode == lineConstAddPC:
			state.addr += uint64(t.special[255].addr)
		case opcode == lineFixedAdvance:
			state.addr += r.Uint(2)
		default:
			for range t.operandCounts[opcode-1] {
				r.ULEB()
			}
		}
	}
	return before, lineState{next: r.Pos, ended: true}
}

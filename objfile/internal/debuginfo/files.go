package debuginfo

import (
	"debug/dwarf"
	"path"

	"lockspy/objfile/internal/wire"
)

// The columns of a table of paths, DW_LNCT_*.
const (
	columnPath      = 1
	columnDirectory = 2
)

type column struct {
	kind uint64
	form form
}

// pathTable is the directories or the files in the header of a line program. A row is decoded when asked for.
type pathTable struct {
	encoding
	header  []byte
	columns []column
	rows    []uint32 // their offsets in header, or 0 for a number that has none
}

// readPaths reads a table of DWARF 5, which describes its own columns.
func readPaths(r *wire.Reader, c encoding) pathTable {
	t := pathTable{encoding: c, header: r.Data, columns: make([]column, r.U8())}
	for i := range t.columns {
		t.columns[i] = column{r.ULEB(), form(r.ULEB())}
	}
	t.rows = make([]uint32, min(r.ULEB(), uint64(len(r.Data))))
	for i := range t.rows {
		t.rows[i] = uint32(r.Pos)
		t.readRow(r)
	}
	return t
}

// readOldPaths reads a table as it was before DWARF 5. Its rows count from 1, and an empty name ends them.
func readOldPaths(r *wire.Reader, columns ...column) pathTable {
	t := pathTable{header: r.Data, columns: columns, rows: make([]uint32, 1, 64)}
	for r.U8() != 0 {
		r.Pos--
		t.rows = append(t.rows, uint32(r.Pos))
		t.readRow(r)
	}
	return t
}

func (t *pathTable) readRow(r *wire.Reader) (name value, directory uint64) {
	for _, column := range t.columns {
		switch number, block := t.read(r, column.form); column.kind {
		case columnPath:
			name = value{column.form, number, block}
		case columnDirectory:
			directory = number
		}
	}
	return name, directory
}

// row returns a name that is absent if the table has no such row.
func (t *pathTable) row(number uint64) (name value, directory uint64) {
	if number >= uint64(len(t.rows)) || t.rows[number] == 0 {
		return value{}, 0
	}
	return t.readRow(&wire.Reader{Data: t.header, Pos: uint64(t.rows[number])})
}

// file returns the full path of a file by its number, or "".
func (t *lineTable) file(number uint64) string {
	u := t.unit
	stored, directory := t.files.row(number)
	name := u.text(stored)
	if name == "" {
		return ""
	}
	// In DWARF 5 the first directory is the compiler's own.
	if !path.IsAbs(name) && directory != 0 {
		stored, _ = t.directories.row(directory)
		name = path.Join(u.text(stored), name)
	}
	if !path.IsAbs(name) {
		name = path.Join(u.text(u.root.get(dwarf.AttrCompDir)), name)
	}
	return name
}

// FilesAt returns the source files that the unit at addr has code or declarations from.
func (d *Data) FilesAt(addr uint64) (files []string) {
	if u, _ := d.unitFor(addr); u != nil {
		lines := u.readLines()
		for i := range lines.files.rows {
			files = append(files, lines.file(uint64(i)))
		}
	}
	return files
}

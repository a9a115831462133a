package procfs

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// Mappings reads a maps file below d.
func (d Dir) Mappings(name string) (snapshot.Mappings, error) {
	var mappings snapshot.Mappings
	paths := map[string]string{}
	err := d.eachLine(name, func(line []byte) {
		m, path := parseMapping(line)
		if m.Path = paths[string(path)]; m.Path == "" && len(path) > 0 {
			m.Path = string(path)
			paths[m.Path] = m.Path
		}
		m.Path, m.Deleted = CutDeleted(m.Path)
		// The file is written in pieces, between which the process may change its mappings.
		for len(mappings) > 0 && mappings[len(mappings)-1].End > m.Start {
			mappings = mappings[:len(mappings)-1]
		}
		if len(mappings) == cap(mappings) {
			mappings = slices.Grow(mappings, max(3*len(mappings), 64)) // append's small steps copy a long list too often
		}
		mappings = append(mappings, m)
	})
	return mappings, err
}

// parseMapping reads "start-end perms offset major:minor inode path".
func parseMapping(line []byte) (m snapshot.Mapping, path []byte) {
	next := func(separator byte) (field []byte) {
		if i := bytes.IndexByte(line, separator); i >= 0 {
			field, line = line[:i], line[i+1:]
		}
		return field
	}
	m = snapshot.Mapping{Start: hexadecimal(next('-')), End: hexadecimal(next(' '))}
	if perms := next(' '); len(perms) == 4 {
		m.Readable, m.Writable, m.Executable, m.Shared = perms[0] == 'r', perms[1] == 'w', perms[2] == 'x', perms[3] == 's'
	}
	m.Offset = hexadecimal(next(' '))
	m.Device = unix.Mkdev(uint32(hexadecimal(next(':'))), uint32(hexadecimal(next(' '))))
	m.Inode = decimal(next(' '))
	return m, bytes.TrimLeft(line, " ")
}

// CutDeleted removes the mark that /proc adds to the path of a deleted file.
func CutDeleted(path string) (string, bool) { return strings.CutSuffix(path, " (deleted)") }

package procfs

import (
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// Mappings reads a maps file below d.
func (d Dir) Mappings(name string) (snapshot.Mappings, error) {
	text, err := d.Text(name)
	mappings := make(snapshot.Mappings, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		m := parseMapping(line)
		// The file is written in pieces, between which the process may change its mappings.
		for len(mappings) > 0 && mappings[len(mappings)-1].End > m.Start {
			mappings = mappings[:len(mappings)-1]
		}
		mappings = append(mappings, m)
	}
	return mappings, err
}

// parseMapping reads "start-end perms offset major:minor inode path".
func parseMapping(line string) snapshot.Mapping {
	next := func(separator byte) (field string) {
		if i := strings.IndexByte(line, separator); i >= 0 {
			field, line = line[:i], line[i+1:]
		}
		return field
	}
	m := snapshot.Mapping{Start: hexadecimal(next('-')), End: hexadecimal(next(' '))}
	if perms := next(' '); len(perms) == 4 {
		m.Readable, m.Writable, m.Executable, m.Shared = perms[0] == 'r', perms[1] == 'w', perms[2] == 'x', perms[3] == 's'
	}
	m.Offset = hexadecimal(next(' '))
	m.Device = unix.Mkdev(uint32(hexadecimal(next(':'))), uint32(hexadecimal(next(' '))))
	m.Inode = decimal(next(' '))
	m.Path, m.Deleted = CutDeleted(strings.TrimLeft(next('\n'), " "))
	return m
}

// CutDeleted removes the mark that /proc adds to the path of a deleted file.
func CutDeleted(path string) (string, bool) { return strings.CutSuffix(path, " (deleted)") }

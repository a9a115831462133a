package steer

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const mostOutputBytes, mostOutputLines = 2000, 12

func (s *Stage) outputSize() int64 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(s.output.Fd()), &stat)
	return stat.Size
}

func (s *Stage) lastLines() []string {
	tail := make([]byte, mostOutputBytes)
	n, _ := s.output.ReadAt(tail, max(s.outputSize()-mostOutputBytes, 0))
	lines := slices.DeleteFunc(strings.Split(strings.ToValidUTF8(string(tail[:n]), "?"), "\n"), func(line string) bool { return line == "" })
	return lines[max(len(lines)-mostOutputLines, 0):]
}

// trimOutput keeps a command that writes without end from filling the disk.
func (s *Stage) trimOutput() {
	const kept = 1 << 20
	if size := s.outputSize(); size > 2*kept {
		_ = unix.Fallocate(int(s.output.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size-kept)
	}
}

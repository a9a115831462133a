package objfile

import (
	"path"
	"strings"
)

// Libc is a flavour of the C library.
type Libc uint8

// The flavours.
const (
	NoLibc Libc = iota
	Glibc
	Musl
)

// libcFiles has the starts of the names under which a C library is mapped. The first match counts.
var libcFiles = [...]struct {
	prefix    string
	flavour   Libc
	auxiliary bool
}{
	{prefix: "libc.so.6", flavour: Glibc},
	{prefix: "libpthread.so", flavour: Glibc},
	{prefix: "ld-linux", flavour: Glibc},
	{prefix: "librt.so", flavour: Glibc, auxiliary: true},
	{prefix: "libdl.so", flavour: Glibc, auxiliary: true},
	// Before glibc 2.34 those names were links to these.
	{prefix: "libc-2.", flavour: Glibc},
	{prefix: "libpthread-2.", flavour: Glibc},
	{prefix: "ld-2.", flavour: Glibc},
	{prefix: "librt-2.", flavour: Glibc, auxiliary: true},
	{prefix: "libdl-2.", flavour: Glibc, auxiliary: true},
	// musl is one file. glibc's libc.so is a linker script, and is never mapped.
	{prefix: "ld-musl-", flavour: Musl},
	{prefix: "libc.musl-", flavour: Musl},
	{prefix: "libc.so", flavour: Musl},
}

// LibcOf returns the C library that the file at a path is a part of. An auxiliary part does
// not show which library a process runs on: a program may bring a copy along.
func LibcOf(file string) (flavour Libc, auxiliary bool) {
	name := path.Base(file)
	for _, known := range &libcFiles {
		if strings.HasPrefix(name, known.prefix) {
			return known.flavour, known.auxiliary
		}
	}
	return NoLibc, false
}

// IsLibc reports whether a path is that of a part of any C library.
func IsLibc(file string) bool {
	flavour, _ := LibcOf(file)
	return flavour != NoLibc
}

// Libc returns the shared C library that the process runs on, without opening any file.
// glibc can load musl as a library, but not the other way round.
func (s *Space) Libc() (found Libc) {
	for _, m := range s.modules() {
		if flavour, auxiliary := LibcOf(m.Path); flavour != NoLibc && !auxiliary && found != Glibc {
			found = flavour
		}
	}
	return found
}

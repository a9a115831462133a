package objfile

import (
	"bytes"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"os"
	"path"

	"lockspy/internal/safefile"
	"lockspy/objfile/internal/wire"
)

const (
	systemDebugDir = "/usr/lib/debug"
	// maxChecksummed bounds the time spent on a debug link's checksum, which covers the whole file.
	maxChecksummed = 4 << 30
)

// opener opens a path in one root directory: the target's, or our own.
type opener func(path string) (*os.File, error)

// finder looks for the debug files of one object.
type finder struct {
	store *Store
	roots []opener
	path  string   // of the object, if it is known
	given []string // paths to try before the usual places
	// mismatch is the path of a file that had the right name and was another build.
	mismatch string
}

func (s *Store) finder(objectPath string, roots ...opener) *finder {
	return &finder{store: s, path: objectPath, roots: append(roots, safefile.Open)}
}

// debugFile returns the file with the most to say about f: one with DWARF, else one
// with a full symbol table, else f itself.
func (d *finder) debugFile(f *file) *file {
	if f.hasDWARF() {
		return f
	}
	best := f
	for _, candidates := range []iter.Seq[*file]{d.withBuildID(f.buildID), d.linkedFrom(f)} {
		for candidate := range candidates {
			if candidate.hasDWARF() {
				return candidate
			}
			if !best.has(".symtab") && candidate.has(".symtab") {
				best = candidate
			}
		}
	}
	if best == f {
		if mini := f.miniDebugInfo(); mini != nil {
			return mini
		}
	}
	return best
}

// withBuildID yields the files that have a build ID, those that are quickest to find first.
func (d *finder) withBuildID(id string) iter.Seq[*file] {
	return func(yield func(*file) bool) {
		if _, err := hex.DecodeString(id); err != nil || len(id) < 4 {
			return
		}
		try := func(open opener, path string) bool {
			f, err := d.store.adopt(open(path))
			return err != nil || f.buildID != id || yield(f)
		}
		for _, path := range d.given {
			if !try(safefile.Open, path) {
				return
			}
		}
		name := path.Join(".build-id", id[:2], id[2:]+".debug")
		for _, open := range d.roots {
			if !try(open, path.Join(systemDebugDir, name)) {
				return
			}
		}
		for _, dir := range d.store.options.DebugDirs {
			if !try(safefile.Open, path.Join(dir, name)) {
				return
			}
		}
		for _, path := range d.store.indexed(id) {
			if !try(safefile.Open, path) {
				return
			}
		}
	}
}

// linkedFrom yields the files that f's .gnu_debuglink names, from the places where gdb looks.
func (d *finder) linkedFrom(f *file) iter.Seq[*file] {
	return func(yield func(*file) bool) {
		name, rest := f.link(".gnu_debuglink")
		if len(rest) < 4 || !path.IsAbs(d.path) {
			return
		}
		checksum := uint32((&wire.Reader{Data: rest[len(rest)-4:]}).Uint(4))
		try := func(open opener, dir string) bool {
			candidatePath := path.Join(dir, path.Base(name))
			candidate, err := d.store.adopt(open(candidatePath))
			if err != nil || candidate == f {
				return true
			}
			if candidate.buildID != f.buildID || f.buildID == "" && !candidate.hasChecksum(checksum) {
				d.mismatch = candidatePath
				return true
			}
			return yield(candidate)
		}
		home := path.Dir(d.path)
		for _, dir := range []string{home, path.Join(home, ".debug"), path.Join(systemDebugDir, home)} {
			if !try(d.roots[0], dir) {
				return
			}
		}
		for _, dir := range d.store.options.DebugDirs {
			if !try(safefile.Open, dir) || !try(safefile.Open, path.Join(dir, home)) {
				return
			}
		}
	}
}

// hasCode tells a binary from its debug file.
func (f *file) hasCode() bool { return f.has(".text") }

func (f *file) hasDWARF() bool { return f.has(".debug_info") || f.has(".zdebug_info") }

// link returns the file name that a section begins with, and a copy of what follows it.
func (f *file) link(section string) (name string, rest []byte) {
	defer f.leave(f.enter())
	before, after, _ := bytes.Cut(f.Fetch(wire.Clip(f.section(section).stored(), 0, pageSize)), []byte{0})
	return string(before), bytes.Clone(after)
}

func (f *file) hasChecksum(checksum uint32) bool {
	defer f.leave(f.enter())
	return len(f.data) <= maxChecksummed && crc32.ChecksumIEEE(f.Fetch(f.data)) == checksum
}

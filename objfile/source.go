package objfile

import (
	"cmp"
	"debug/elf"
	"fmt"
	"sync"

	"lockspy/objfile/internal/debuginfo"
	"lockspy/objfile/internal/unpack"
)

// Location is a place in the source. Any of its fields may be unknown.
type Location struct {
	Function, File string
	Line           int
}

// source ties a file to its debug files, and so its addresses to names and lines.
type source struct {
	object *file
	debug  *file // may be object itself
	// shared is the file that sharedLink names, or nil.
	shared     *file
	sharedLink sharedLink
	// namesOnly is set if its DWARF is not worth unpacking.
	namesOnly     bool
	keepsUnpacked bool
	mismatch      string

	locations sync.Map // []Location by address
}

// source finds the file's debug files, the first time that it is called.
func (f *file) source(find func() *finder) *source {
	f.sourceOnce.Do(func() {
		d := find()
		s := &source{object: f, debug: d.debugFile(f), keepsUnpacked: d.store.options.KeepsUnpacked}
		if s.debug == f {
			s.mismatch = d.mismatch
		}
		// Every stack has frames in libc, views fold them away, and to unpack their
		// lines takes several times as long as all the rest of a small look.
		s.namesOnly = IsLibc(d.path) && s.debug != f && len(d.store.options.DebugDirs) == 0
		if !s.namesOnly && s.debug.hasDWARF() { // strip leaves the link behind
			s.sharedLink = s.debug.sharedLink()
			s.shared = d.sharedFile(s.sharedLink)
		}
		f.foundSource.Store(s)
	})
	return f.foundSource.Load()
}

// lacksSharedFile reports whether any name or type in the debug info may be missing. A path or
// a qualified name that is put together from the rest would look right and be wrong.
func (s *source) lacksSharedFile() bool { return s.sharedLink.id != "" && s.shared == nil }

func (s *source) symbolAt(addr uint64) symbol {
	if found := s.object.symbolAt(addr); found.name != "" {
		return found
	}
	return s.debug.symbolAt(addr)
}

func (s *source) locate(addr uint64) []Location {
	if known, ok := s.locations.Load(addr); ok {
		return known.([]Location)
	}
	var name string
	if symbol := s.symbolAt(addr); symbol.function {
		name = symbol.name
	}
	var calls []debuginfo.Call
	// _start comes without debug info, and to make sure of that reads every unit.
	if name != "_start" {
		s.withDWARF(func(d *debuginfo.Data) { calls = d.Calls(addr, name) })
	}
	if calls != nil && s.lacksSharedFile() {
		calls = calls[len(calls)-1:]
		calls[0].Function = name
	}
	if calls == nil {
		calls = s.object.goCalls(addr)
	}
	if calls == nil && name != "" {
		calls = []debuginfo.Call{{Function: name}}
	}
	var locations []Location
	for _, call := range calls {
		locations = append(locations, Location{ShortName(call.Function), call.File, call.Line})
	}
	s.locations.Store(addr, locations)
	return locations
}

func (s *source) variable(addr, size uint64) string {
	symbol := s.symbolAt(addr)
	if symbol.name == "" || symbol.function {
		return ""
	}
	offset, path := addr-symbol.addr, ""
	if offset != 0 {
		path = fmt.Sprintf("+%#x", offset)
	}
	if (offset != 0 || symbol.size != size) && !s.lacksSharedFile() {
		s.withDWARF(func(d *debuginfo.Data) {
			if found, ok := d.Path(symbol.addr, offset, size); ok {
				path = found
			}
		})
	}
	return ShortName(symbol.name) + path
}

// withDWARF calls use inside the fence, if there is DWARF.
func (s *source) withDWARF(use func(*debuginfo.Data)) {
	if s.namesOnly {
		return
	}
	f := s.debug
	defer f.leave(f.enter())
	if !f.dwarfRead {
		f.dwarfRead = true
		if cmp.Or(f.section(".debug_info"), f.section(".zdebug_info")) == nil {
			return
		}
		var shared *debuginfo.Data
		if s.shared != nil {
			f.sharedFile, shared = s.shared, debuginfo.New(s.sectionsOf(s.shared), nil)
		}
		f.dwarf = debuginfo.New(s.sectionsOf(f), shared)
	}
	if f.dwarf != nil {
		f.dwarfUsed.Store(true)
		use(f.dwarf)
	}
}

func (s *source) sectionsOf(f *file) func(name string) unpack.Section {
	if s.keepsUnpacked {
		return func(name string) unpack.Section { return unpack.Keep(f.debugSection(name)) }
	}
	return f.debugSection
}

// debugSection opens .debug_NAME, which is empty if the file has none.
func (f *file) debugSection(name string) unpack.Section {
	if legacy := f.section(".zdebug_" + name); legacy != nil {
		return unpack.Legacy(f.Map, legacy.data)
	}
	s := f.section(".debug_" + name)
	if s != nil && s.flags&elf.SHF_COMPRESSED != 0 {
		return unpack.Compressed(f.Map, s.data)
	}
	return unpack.Plain(f.Map, s.stored())
}

// Detached is an object that is known only by its build ID, as in a saved report.
type Detached struct{ source *source }

// Detached finds an object's debug file or its unstripped binary, or returns nil.
// It tries the given paths before the usual places, also for dwz's shared file.
func (s *Store) Detached(buildID string, paths ...string) *Detached {
	d := s.finder("")
	d.given = paths
	best := d.debugFile(&file{buildID: buildID})
	if best.data == nil {
		return nil
	}
	return &Detached{best.source(func() *finder { return d })}
}

// Locate is Space.Locate for an address in the file.
func (d *Detached) Locate(offset uint64) []Location { return d.source.locate(offset) }

// Variable is Space.Variable for an address in the file, and a lock of unknown size.
func (d *Detached) Variable(offset uint64) string { return d.source.variable(offset, 0) }

// MissingSharedFile returns the build ID of the file of dwz that the object needs and lacks, or "".
func (d *Detached) MissingSharedFile() string {
	if !d.source.lacksSharedFile() {
		return ""
	}
	return d.source.sharedLink.id
}

// Gaps is Space.Gaps for the object, which its process knew by the path module.
func (d *Detached) Gaps(module string) []Gap {
	return append(d.source.object.gaps(module, true), d.source.gaps(module)...)
}

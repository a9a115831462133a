package image

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"lockspy/internal/parallel"
	"lockspy/objfile"
	"lockspy/snapshot"
)

// largestCode bounds the code of one file, and with it the time and the memory that a check takes.
const largestCode = 512 << 20

// Load opens a binary and the libraries that it needs. A library among others is preferred to the
// system's, and one of those that defines what the binary still lacks is loaded too, as a plugin's host is.
func Load(store *objfile.Store, file string, others []Given) (*Image, error) {
	main, err := openModule(store, file)
	if err != nil {
		return nil, err
	}
	m := &Image{Arch: snapshot.ArchOf(main.Machine()), symbols: map[string]uint64{}}
	m.add(main)
	steps := []func(){func() { m.addLibraries(store, others) }, func() { main.allFunctions() }}
	parallel.For(len(steps), 1, func(i int) { steps[i]() })
	if len(main.allFunctions()) == 0 && slices.ContainsFunc(main.segments, func(s objfile.Segment) bool { return s.IsCode }) && !main.IsShared() {
		return nil, errors.New("it has neither an unwind table nor symbols, so its functions cannot be found; give the unstripped file")
	}
	m.findCalls()
	return m, nil
}

func (m *Image) addLibraries(store *objfile.Store, others []Given) {
	main := m.Main()
	seen := map[string]bool{main.Name: true}
	for i := 0; i < len(m.Modules); i++ { //nolint:intrange // the list grows
		for _, name := range m.Modules[i].Needed {
			if !seen[name] && !isRuntime(name) {
				if seen[name] = true; !m.addFirst(store, m.candidates(m.Modules[i], name, others)) {
					m.Missing = append(m.Missing, name)
				}
			}
		}
	}
	for _, other := range others {
		if slices.ContainsFunc(main.Pointers, func(p objfile.Pointer) bool { return other.exports[p.Symbol] && m.definer(p.Symbol) == nil }) {
			m.addFirst(store, []string{other.path})
		}
	}
}

// Given is a file that was named on the command line, as far as another needs to know it.
type Given struct {
	path, name string
	exports    map[string]bool // of a program
}

// Describe reads what other files need to know of one. It reports false if the file is of no use to them.
func Describe(store *objfile.Store, file string) (Given, bool) {
	module, err := openModule(store, file)
	if err != nil {
		return Given{}, false
	}
	given := Given{path: file, name: module.Name, exports: map[string]bool{}}
	for name := range module.Exports {
		// A name with a leading underscore, or an allocator's, may be a copy of the C or C++ library's.
		if !module.IsShared() && !strings.HasPrefix(name, "_") && module.has(module.Exports[name], func(s *objfile.Segment) bool { return s.IsCode }) && !isAllocator(name) {
			given.exports[name] = true
		}
	}
	return given, true
}

func isAllocator(name string) bool { return name == "free" || strings.HasSuffix(name, "alloc") }

func openModule(store *objfile.Store, file string) (*Module, error) {
	b, err := store.Open(file)
	if err != nil {
		return nil, err
	}
	if snapshot.ArchOf(b.Machine()) == nil {
		return nil, fmt.Errorf("it is for %v, and only x86-64 and arm64 are understood", b.Machine())
	}
	module := newModule(b)
	var code uint64
	for _, s := range module.segments {
		switch {
		case s.Missing > 0 || s.End < s.Start:
			return nil, errors.New("it is truncated or damaged; copy it again")
		case s.End > 1<<moduleShift:
			return nil, errors.New("it is loaded at an address beyond 64 GiB, as no program or library is")
		case s.IsCode && s.Stored == 0:
			return nil, errors.New("it is a debug file without the code; give the binary, and this file's folder with --debug-dir")
		case s.IsCode:
			code += s.Stored
		}
	}
	switch {
	case len(module.segments) == 0:
		return nil, errors.New("it is not linked; give the program or the library that it goes into")
	case code > largestCode:
		return nil, fmt.Errorf("it has %d MiB of code, and the limit is %d MiB; check the libraries that it is made of, built as shared ones", code>>20, largestCode>>20)
	}
	if module.Dynamic = b.Dynamic(); len(b.Gaps()) > 0 {
		return nil, fmt.Errorf("it is damaged (%s); copy it again", b.Gaps()[0].Cause)
	}
	return module, nil
}

func (m *Image) add(module *Module) {
	if m.Modules = append(m.Modules, module); !module.IsFixed {
		module.Bias = uint64(len(m.Modules)) << moduleShift
	}
}

// addFirst adds the first of some files that can be loaded, and reports whether there was one.
func (m *Image) addFirst(store *objfile.Store, files []string) bool {
	for _, file := range files {
		module, err := openModule(store, file)
		if err != nil || module.Machine() != m.Arch.Machine || module.IsFixed || len(m.Modules) == mostModules {
			continue
		}
		if !slices.ContainsFunc(m.Modules, func(known *Module) bool { return known.Is(module.Binary) }) {
			m.add(module)
		}
		return true
	}
	return false
}

// candidates returns where a library may be, in the loader's order after those that were given.
func (m *Image) candidates(of *Module, name string, others []Given) (files []string) {
	for _, other := range others {
		if other.name == name || path.Base(other.path) == path.Base(name) {
			files = append(files, other.path)
		}
	}
	if strings.Contains(name, "/") {
		return append(files, name)
	}
	resolved, _ := filepath.EvalSymlinks(of.Path)
	home := path.Dir(resolved)
	triplet := "x86_64-linux-gnu"
	if m.Arch == snapshot.ARM64 {
		triplet = "aarch64-linux-gnu"
	}
	system := []string{"/usr/local/lib", "/usr/lib/" + triplet, "/lib/" + triplet, "/usr/lib64", "/lib64", "/usr/lib", "/lib", home}
	for _, dir := range slices.Concat(of.Paths, m.Main().Paths, system) {
		files = append(files, path.Join(strings.NewReplacer("${ORIGIN}", home, "$ORIGIN", home).Replace(dir), name))
	}
	return files
}

// isRuntime reports whether a library is one whose functions are known by their names, and whose own locks are taken to be sound.
func isRuntime(name string) bool {
	stem, _, _ := strings.Cut(name, ".so")
	return objfile.IsLibc(name) || slices.Contains([]string{"libm", "libstdc++", "libc++", "libc++abi", "libgcc_s", "libasan", "libtsan"}, stem)
}

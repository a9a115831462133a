package races

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// Sources tells atomic operations from ordinary accesses by their source. Nothing of its text goes into a report.
type Sources struct {
	files snapshot.Files
	lines map[string][]string // without comments and strings; nil if the file cannot be read
	units map[string]*unit    // by the file of a statement
}

// unit has the names through which a statement can be atomic.
type unit struct {
	macros  map[string][]string // the tokens of all the definitions of each
	atomics map[string]bool
}

// NewSources returns a Sources that reads from some files.
func NewSources(files snapshot.Files) *Sources {
	return &Sources{files, map[string][]string{}, map[string]*unit{}}
}

// NatureAt returns the nature of the instruction at an address.
func (s *Sources) NatureAt(space *objfile.Space, address uint64) Nature {
	nature := s.natureInSource(space, address)
	if module := space.Module(address); nature != Atomic && module != nil && isSpeculative(module, address) {
		return Speculative
	}
	return nature
}

func (s *Sources) natureInSource(space *objfile.Space, address uint64) Nature {
	calls := space.Locate(address)
	if slices.ContainsFunc(calls, isInAtomics) || polls(space.Module(address), address) {
		return Atomic
	}
	if len(calls) == 0 {
		return Unknown
	}
	// These parts of std::map and std::list are in the C++ library, which seldom has its source at hand.
	if strings.HasPrefix(calls[0].Function, "std::_Rb_tree_") || strings.HasPrefix(calls[0].Function, "std::__detail::_List_node_base::") {
		return Ordinary
	}
	file := calls[0].File
	if s.read(file) == nil {
		return Unknown
	}
	if s.units[file] == nil {
		known := space.UnitAt(address)
		s.units[file] = &unit{s.macros(file, known.Files), known.Atomics}
	}
	return s.units[file].natureOf(statementAt(s.read(file), calls[0].Line))
}

func (u *unit) natureOf(statement string) Nature {
	tokens := tokensOf(statement)
	if len(tokens) == 0 {
		return Unknown
	}
	nature, followed := Ordinary, map[string]bool{}
	for i, token := range tokens {
		switch _, isDefined := u.macros[token]; {
		case u.isAtomicAt(tokens, i, followed):
			return Atomic
		case !isDefined && isCall(tokens, i) && len(token) > 2 && token == strings.ToUpper(token):
			nature = Unknown // a macro that could be anything
		}
	}
	return nature
}

// isInAtomics knows the files of C++, Rust, Boost and GLib.
func isInAtomics(call objfile.Location) bool {
	name := path.Base(call.File)
	return slices.Contains([]string{"atomic", "atomic.rs", "atomic_base.h", "atomicity.h", "atomic_wait.h", "atomic_futex.h", "gatomic.c"}, name) ||
		strings.Contains(call.File, "/__atomic/") || strings.Contains(call.File, "/boost/atomic/") ||
		strings.HasPrefix(call.Function, "core::sync::atomic::") || strings.HasPrefix(call.Function, "std::atomic") || strings.HasPrefix(call.Function, "std::__atomic")
}

func isCall(tokens []string, i int) bool {
	return i+1 < len(tokens) && tokens[i+1] == "(" && isNamePart(rune(tokens[i][0]))
}

func (u *unit) isAtomicAt(tokens []string, i int, followed map[string]bool) bool {
	token := tokens[i]
	isDereferenced := i > 0 && tokens[i-1] == "*" || i+1 < len(tokens) && tokens[i+1] == "["
	if u.atomics[token] || isDereferenced && u.atomics["*"+token] || token == "asm" || token == "__asm__" || token == "__asm" {
		return true
	}
	if isCall(tokens, i) && (strings.Contains(strings.ToLower(token), "atomic") || strings.HasPrefix(token, "__sync_") || strings.HasSuffix(token, "_ONCE")) {
		return true
	}
	if followed[token] {
		return false
	}
	followed[token] = true
	// A macro that casts to volatile is a home-made atomic access.
	for i, part := range u.macros[token] {
		if part == "volatile" || part == "__volatile__" || u.isAtomicAt(u.macros[token], i, followed) {
			return true
		}
	}
	return false
}

func (s *Sources) read(name string) []string {
	const largest = 32 << 20
	if lines, isKnown := s.lines[name]; isKnown || name == "" {
		return lines
	}
	s.lines[name] = nil
	full := name
	if here, err := os.Getwd(); err == nil && !path.IsAbs(name) {
		full = path.Join(here, name)
	}
	if file, err := s.files.Open(full); err == nil {
		defer file.Close()
		if text, err := io.ReadAll(io.LimitReader(file, largest)); err == nil {
			s.lines[name] = strings.Split(withoutComments(string(text)), "\n")
		}
	}
	return s.lines[name]
}

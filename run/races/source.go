package races

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"lockspy/internal/list"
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

// statementAt returns a line with its neighbours, if a statement goes on in them.
func statementAt(lines []string, number int) string {
	const farthest = 4
	if number < 1 || number > len(lines) {
		return ""
	}
	ends := func(i int) bool {
		line := strings.TrimSpace(lines[i])
		return line == "" || line[0] == '#' || strings.ContainsAny(line[len(line)-1:], ";{}:")
	}
	first, last := number-1, number-1
	for first > 0 && number-first < farthest && !ends(first-1) && !isCondition(lines[first-1]) {
		first--
	}
	for last+1 < len(lines) && last-number < farthest && !ends(last) && !isCondition(lines[last]) {
		last++
	}
	return strings.Join(lines[first:last+1], " ")
}

// isCondition reports whether a line is the whole head of an if or a loop.
func isCondition(line string) bool {
	tokens := tokensOf(line)
	return len(tokens) > 0 && slices.Contains([]string{"if", "while", "for"}, tokens[0]) && tokens[len(tokens)-1] == ")" && strings.Count(line, "(") == strings.Count(line, ")")
}

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// tokensOf splits text into names and single marks.
func tokensOf(text string) (tokens []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		size := strings.IndexFunc(text+" ", func(r rune) bool { return !isNamePart(r) })
		tokens, text = append(tokens, text[:max(size, 1)]), text[max(size, 1):]
	}
	return tokens
}

// macros reads the macros of a file and of its headers. The compiler's include path
// is not known, so those are looked for near the files that the debug info names.
func (s *Sources) macros(file string, others []string) map[string][]string {
	const mostFiles = 2000
	others = list.Filter(others, func(name string) bool { return name != "" && !strings.Contains(name, "/include/c++/") })
	macros, files := map[string][]string{}, list.Distinct(append([]string{file}, others...))
	var folders []string
	for _, name := range files {
		for _, near := range []string{".", "include", "..", "../include", "../.."} {
			folders = append(folders, path.Join(path.Dir(name), near))
		}
	}
	folders = list.Distinct(append(folders, "/usr/local/include", "/usr/include"))
	for i := 0; i < len(files) && i < mostFiles; i++ {
		name := ""
		for _, line := range s.read(files[i]) {
			directive, isDirective := strings.CutPrefix(strings.TrimSpace(line), "#")
			if !isDirective && name == "" {
				continue
			}
			tokens := tokensOf(directive)
			if name == "" && len(tokens) > 1 && tokens[0] == "define" {
				name, tokens = tokens[1], tokens[2:]
			}
			if name != "" {
				macros[name] = append(macros[name], tokens...)
			} else if len(tokens) > 3 && tokens[0] == "include" {
				if header := s.find(strings.Join(tokens[2:len(tokens)-1], ""), path.Dir(files[i]), folders); header != "" && !slices.Contains(files, header) {
					files = append(files, header)
				}
			}
			if !strings.HasSuffix(directive, `\`) {
				name = ""
			}
		}
	}
	return macros
}

func (s *Sources) find(header, first string, folders []string) string {
	for _, folder := range append([]string{first}, folders...) {
		if file := path.Join(folder, header); s.read(file) != nil {
			return file
		}
	}
	return ""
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

// withoutComments keeps the lines where they are. A string keeps only what could be the name of a header.
func withoutComments(text string) string {
	var out strings.Builder
	for {
		start := strings.IndexAny(text, `/"`)
		if start < 0 {
			return out.String() + text
		}
		out.WriteString(text[:start])
		text = text[start:]
		line, _, _ := strings.Cut(text, "\n")
		size := 1
		switch {
		case strings.HasPrefix(text, "//"):
			size = len(line)
		case strings.HasPrefix(text, "/*"):
			comment, _, _ := strings.Cut(text[2:], "*/")
			size = min(len(comment)+4, len(text))
			out.WriteString(" " + strings.Repeat("\n", strings.Count(comment, "\n")))
		case text[0] == '"' && strings.Contains(line[1:], `"`):
			size = strings.IndexByte(line[1:], '"') + 2
			if strings.Contains(out.String()[strings.LastIndexByte(out.String(), '\n')+1:], "include") {
				out.WriteString(text[:size])
			}
		default:
			out.WriteByte(text[0])
		}
		text = text[size:]
	}
}

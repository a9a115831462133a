package races

import (
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// Sources tells atomic operations from ordinary accesses by their source. Nothing of its text goes into a report.
type Sources struct {
	files snapshot.Files
	lines map[string][]string // without comments and strings; nil if the file cannot be read
	// Both are by the file of a statement.
	definitions map[string]map[string][]string
	atomics     map[string]map[string]bool
}

// NewSources returns a Sources that reads from some files.
func NewSources(files snapshot.Files) *Sources {
	return &Sources{files, map[string][]string{}, map[string]map[string][]string{}, map[string]map[string]bool{}}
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
	if s.atomics[file] == nil {
		s.atomics[file] = space.AtomicNames(address)
	}
	return s.natureOfLine(file, calls[0].Line, s.atomics[file])
}

func (s *Sources) natureOfLine(file string, line int, atomics map[string]bool) Nature {
	tokens := tokensOf(statementAt(s.read(file), line))
	if len(tokens) == 0 {
		return Unknown
	}
	if s.definitions[file] == nil {
		s.definitions[file] = s.macros(file)
	}
	nature, macros := Ordinary, maps.Clone(s.definitions[file])
	for i, token := range tokens {
		switch _, isDefined := macros[token]; {
		case isAtomicAt(tokens, i, macros, atomics):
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

// isAtomicAt uses up the macros that it follows.
func isAtomicAt(tokens []string, i int, macros map[string][]string, atomics map[string]bool) bool {
	token := tokens[i]
	isFollowed := i > 0 && tokens[i-1] == "*" || i+1 < len(tokens) && tokens[i+1] == "["
	if atomics[token] || isFollowed && atomics["*"+token] || token == "asm" || token == "__asm__" || token == "__asm" {
		return true
	}
	if isCall(tokens, i) && (strings.Contains(strings.ToLower(token), "atomic") || strings.HasPrefix(token, "__sync_") || strings.HasSuffix(token, "_ONCE")) {
		return true
	}
	body := macros[token]
	if body != nil {
		macros[token] = nil
	}
	for i := range body {
		if isAtomicAt(body, i, macros, atomics) {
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

// macros returns the tokens of all definitions of each macro, in a file and in the headers that can be found near it.
func (s *Sources) macros(file string) map[string][]string {
	const mostFiles = 200
	macros, files := map[string][]string{}, []string{file}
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
				if header := s.find(path.Dir(files[i]), strings.Join(tokens[2:len(tokens)-1], "")); header != "" && !slices.Contains(files, header) {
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

func (s *Sources) find(folder, header string) string {
	for _, from := range []string{".", "include", "..", "../include", "../..", "../../include"} {
		if file := path.Join(folder, from, header); s.read(file) != nil {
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

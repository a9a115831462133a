package objfile

import (
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// shortName turns a symbol into the qualified name in the source, without
// parameters, template arguments or a compiler's suffixes.
func shortName(raw string) (name string) {
	defer func() {
		if recover() != nil {
			name = raw
		}
	}()
	const lengthLog2 = 12 // a short name can stand for an exponentially long one
	name, err := demangle.ToString(raw, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.NoClones, demangle.MaxLength(lengthLog2))
	if err != nil {
		name = withoutSuffixes(raw)
	}
	if strings.HasPrefix(raw, "_R") || strings.Contains(raw, "17h") && strings.Contains(raw, "$") {
		return strings.ReplaceAll(name, "::<>", "") // in Rust, <T as Trait> is part of the name
	}
	return withoutArguments(name)
}

// withoutSuffixes drops what compilers add to the name of a clone, or of a function's static variable.
func withoutSuffixes(name string) string {
	for {
		dot := strings.LastIndexByte(name, '.')
		if dot <= 0 {
			return name
		}
		switch suffix := name[dot+1:]; suffix {
		case "isra", "cold", "constprop", "part", "lto_priv", "llvm", "localalias", "__uniq", "abi0":
		default:
			if strings.TrimFunc(suffix, unicode.IsDigit) != "" {
				return name
			}
		}
		name = name[:dot]
	}
}

// withoutArguments drops the template arguments and ABI tags from a C++ name.
func withoutArguments(name string) string {
	if !strings.ContainsAny(name, "<[") {
		return name
	}
	var short []byte
	for i, depth := 0, 0; i < len(name); i++ {
		switch c := name[i]; {
		case depth == 0 && strings.HasSuffix(string(short[max(len(short)-8, 0):]), "operator") && strings.IndexByte("<>-", c) >= 0:
			symbol := len(name[i:]) - len(strings.TrimLeft(name[i:], "<>=-"))
			short = append(short, name[i:i+symbol]...)
			i += symbol - 1
		case strings.HasPrefix(name[i:], "[abi:"):
			i += max(strings.IndexByte(name[i:], ']'), 0)
		case c == '<' && i > 0:
			depth++
		case c == '>' && depth > 0:
			depth--
		case depth == 0:
			short = append(short, c)
		}
	}
	return strings.TrimSpace(string(short))
}

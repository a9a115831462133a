package objfile

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// ShortName turns a symbol into the qualified name in the source, without
// parameters, template arguments or a compiler's suffixes.
func ShortName(raw string) (name string) {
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
		return strings.ReplaceAll(strings.ReplaceAll(name, "::<>", ""), "<>", "") // in Rust, <T as Trait> is part of the name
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

// withoutArguments drops from a C++ name its template arguments and ABI tags, the
// parentheses of a function around it, and the number of a lambda.
func withoutArguments(name string) string {
	if !strings.ContainsAny(name, "<[($") {
		return name
	}
	var short []byte
	for depth := 0; name != ""; {
		afterOperator := bytes.HasSuffix(short, []byte("operator"))
		length, keep := 1, ""
		switch {
		case depth == 0 && afterOperator && strings.IndexByte("<>-", name[0]) >= 0:
			length = span(name, "<>=-")
			keep = name[:length]
		case name[0] == '<' && len(short) > 0:
			depth++
		case name[0] == '>' && depth > 0:
			depth--
		case depth > 0:
		case strings.HasPrefix(name, "[abi:"):
			length = max(strings.IndexByte(name, ']'), 0) + 1
		case strings.HasPrefix(name, "{lambda"):
			length, keep = max(strings.IndexByte(name, '}'), 0)+1, "{lambda}"
		case strings.HasPrefix(name, "$_"): // clang's lambda
			length, keep = span(name, "$_0123456789"), "{lambda}"
		case strings.HasPrefix(name, "()::") && !afterOperator:
			length = len("()")
		case strings.HasPrefix(name, " const::"):
			length = len(" const")
		case strings.HasPrefix(name, "() const::") && !afterOperator:
			length = len("() const")
		default:
			keep = name[:1]
		}
		short, name = append(short, keep...), name[length:]
	}
	return strings.TrimSpace(string(short))
}

// span counts the bytes at the start of s that are in set.
func span(s, set string) int { return len(s) - len(strings.TrimLeft(s, set)) }

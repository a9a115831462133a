package image

import "strings"

// IsStandard reports whether a source file belongs to the runtime or the standard library.
func (im *Image) IsStandard(file string) bool {
	inRoot, ok := strings.CutPrefix(file, im.root)
	if !ok || im.root != "" {
		return ok || strings.HasPrefix(file, "_cgo_")
	}
	// With -trimpath a module whose path has no dot looks the same.
	switch first, _, _ := strings.Cut(inRoot, "/"); first {
	case "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed", "encoding",
		"errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io", "iter", "log", "maps", "math",
		"mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync",
		"syscall", "testing", "text", "time", "unicode", "unique", "vendor", "weak", "_cgo_gotypes.go":
		return true
	default:
		return false
	}
}

// rootOf returns the folder of the standard library, given one of the runtime's functions.
func rootOf(f *Func) string {
	file, _ := f.Line(f.Entry)
	return file[:max(strings.LastIndex(file, "runtime/"), 0)]
}

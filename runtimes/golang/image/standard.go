package image

import "strings"

// IsStandard reports whether a source file belongs to the runtime or the standard library.
func (im *Image) IsStandard(file string) bool {
	if strings.HasPrefix(file, "_cgo_") {
		return true
	}
	if im.standardRoot != "" {
		return strings.HasPrefix(file, im.standardRoot)
	}
	// Under -trimpath it takes a list, for a module's path need not have a dot.
	switch first, _, _ := strings.Cut(file, "/"); first {
	case "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed", "encoding",
		"errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io", "iter", "log", "maps", "math",
		"mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync",
		"syscall", "testing", "text", "time", "unicode", "unique", "vendor", "weak":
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

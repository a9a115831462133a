package objfile

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"lockspy/model"
	"lockspy/objfile/internal/unpack"
)

// GapKind says why something in a module could not be read.
type GapKind uint8

// The kinds of gap.
const (
	Unusable     GapKind = iota // its file could not be used, and memory does not have it either
	FromMemory                  // its file could not be used, so it was read from memory
	Damaged                     // its bytes break the format
	Truncated                   // it shrank, or its disk failed, while it was mapped
	OverLimit                   // it is past one of lockspy's limits
	Bug                         // the reader failed where it should not, whatever the bytes
	OtherBuild                  // the debug file that it names is of another build
	NoSharedFile                // the file into which dwz moved a part of its debug info is missing
)

// Gap is something that was needed of a module and could not be read. Gaps are comparable.
type Gap struct {
	Kind   GapKind
	Module string // its path
	// Cause is what the system or the reader said, or for OtherBuild and NoSharedFile that file's path.
	Cause string
	// InDebugFile is set if the trouble is in the module's separate debug file, and Dumped if its process is not live.
	InDebugFile, Dumped bool
}

// String returns a sentence for a report's notes.
func (g Gap) String() string {
	file, advice := g.Module, ""
	if g.InDebugFile {
		file = "the debug file of " + file
	}
	if g.Dumped {
		advice = "; give the original with --sysroot or --debug-dir"
	}
	switch g.Kind {
	case Unusable:
		return fmt.Sprintf("%s could not be used (%s): its frames lack names and stacks may end there%s.", file, g.Cause, advice)
	case FromMemory:
		return fmt.Sprintf("%s could not be used (%s): it was read from memory, which has only its exported names%s.", file, g.Cause, advice)
	case Damaged:
		return fmt.Sprintf("A part of %s could not be read: it is damaged (%s).", file, g.Cause)
	case Bug:
		return fmt.Sprintf("A part of %s could not be read because of a bug in lockspy; please report it with that file (%s).", file, g.Cause)
	case OtherBuild:
		return fmt.Sprintf("%s was not used: it belongs to another build of %s.", g.Cause, file)
	case NoSharedFile:
		return fmt.Sprintf("The debug info of %s needs the shared file %s, which is missing: locks have offsets for paths, "+
			"and inlined calls are not shown; give it with --debug-dir.", file, g.Cause)
	default:
		return fmt.Sprintf("A part of %s could not be read: %s.", file, g.Cause)
	}
}

// Note returns the gap as a note of a report.
func (g Gap) Note() model.Note {
	return model.Note{Kind: model.UnreadableModule, Subject: g.Module, Cause: g.String()}
}

// gapOfPanic tells bad bytes from a bug. It must be called while the panic is being recovered.
//
// A reader that meets bad bytes panics on purpose, or reads past an end in package wire.
// Any other run-time error in lockspy's code is a check that is missing there.
func gapOfPanic(panicked any) *Gap {
	switch cause := panicked.(type) {
	case unpack.Limit:
		return &Gap{Kind: OverLimit, Cause: string(cause)}
	case interface{ Addr() uintptr }:
		return &Gap{Kind: Truncated, Cause: "it was truncated while it was read, or its disk failed"}
	case runtime.Error:
		switch site := panicSite(); {
		case strings.HasPrefix(site.Function, "lockspy/objfile/internal/wire."):
			return &Gap{Kind: Damaged, Cause: "a record runs past its end"}
		case strings.HasPrefix(site.Function, "lockspy/"):
			return &Gap{Kind: Bug, Cause: fmt.Sprintf("%s:%d: %v", path.Base(site.File), site.Line, cause)}
		default: // Delve and debug/gosym do not check their input
			return &Gap{Kind: Damaged, Cause: fmt.Sprintf("%s: %v", path.Base(site.Function), cause)}
		}
	default:
		return &Gap{Kind: Damaged, Cause: fmt.Sprint(cause)}
	}
}

// panicSite returns the function that panicked, or that passed a bad argument to a basic helper.
func panicSite() runtime.Frame {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for panicking := false; ; {
		frame, more := frames.Next()
		switch name, _, _ := strings.Cut(frame.Function, "."); {
		case !more:
			return frame
		case frame.Function == "runtime.gopanic":
			panicking = true
		case name == "runtime", strings.HasPrefix(name, "internal/"), name == "encoding/binary", name == "slices", name == "bytes", name == "strings":
		case panicking:
			return frame
		}
	}
}

// gaps returns the first trouble that was met in the file, if there was any.
func (f *file) gaps(module string, isDebugFile bool) []Gap {
	trouble := f.trouble.Load()
	if trouble == nil {
		return nil
	}
	return []Gap{{Kind: trouble.Kind, Module: module, Cause: trouble.Cause, InDebugFile: isDebugFile}}
}

// gaps returns what is wrong with the debug files, as against the object itself.
func (s *source) gaps(module string) (gaps []Gap) {
	if s.debug != s.object {
		gaps = s.debug.gaps(module, true)
	}
	if s.mismatch != "" {
		gaps = append(gaps, Gap{Kind: OtherBuild, Module: module, Cause: s.mismatch})
	}
	if s.lacksSharedFile() {
		gaps = append(gaps, Gap{Kind: NoSharedFile, Module: module, Cause: s.sharedLink.path})
	}
	return gaps
}

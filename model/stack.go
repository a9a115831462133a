package model

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Stack is a call stack, innermost frame first.
type Stack []Frame

// Frame is one call. Without symbols it has only Module and Offset.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"` // the path of the ELF file
	BuildID  string `json:"build_id,omitempty"`
	// Offset is the address to look up in Module, as addr2line takes it.
	// Outside any module it is the address in the process.
	Offset Address `json:"offset,omitempty"`
	// Inlined is set if the call was inlined into the next frame, whose Offset it shares.
	Inlined bool `json:"inlined,omitempty"`
	// Runtime is set for code of libc or a language's own library, which views fold away.
	Runtime bool `json:"runtime,omitempty"`
	// Signal marks the kernel's signal frame: the frames before it are a handler.
	Signal bool `json:"signal,omitempty"`
	// Guessed is set if the frame was found by searching the stack, not by unwind tables.
	Guessed bool `json:"guessed,omitempty"`
	// Creator marks a last frame that is no call, but the place where a task was started.
	Creator bool `json:"creator,omitempty"`
}

// Name is the frame's function, if that is known.
func (f Frame) Name() string {
	if f.Signal {
		return "<signal handler called>"
	}
	if f.Creator {
		return "created by " + f.Function
	}
	return f.Function
}

// Place is the frame's file and line, or else its module and offset.
func (f Frame) Place() string {
	switch {
	case f.Signal:
		return ""
	case f.File != "" && f.Line > 0:
		return path.Base(f.File) + ":" + strconv.Itoa(f.Line)
	case f.Module != "":
		return path.Base(f.Module) + "+" + f.Offset.String()
	case f.Offset != 0:
		return f.Offset.String()
	default:
		return ""
	}
}

func (f Frame) isOwn() bool { return !f.Runtime && !f.Signal }

// isTelling leaves out the bare addresses of code that was compiled at run time.
func (f Frame) isTelling() bool { return f.isOwn() && (f.Module != "" || f.Function != "") }

// Folded returns the stack without the frames of libc and other runtimes, unless it has no others.
// A signal frame stays, and so does the runtime's function that the signal interrupted.
func (s Stack) Folded() Stack {
	if !slices.ContainsFunc(s, Frame.isTelling) {
		return s.fromSecondModule()
	}
	folded := make(Stack, 0, len(s))
	interrupted := false
	for i, f := range s {
		calledByProgram := i+1 < len(s) && s[i+1].isOwn()
		if f.isOwn() || f.Signal || interrupted && calledByProgram {
			folded = append(folded, f)
			interrupted = f.Signal
		}
	}
	return folded
}

// fromSecondModule skips the innermost module, libc as a rule, if a runtime such as a JVM has called it.
// Frames of a language that has no module, such as Java, tell more than those of its runtime.
func (s Stack) fromSecondModule() Stack {
	if language := slices.IndexFunc(s, func(f Frame) bool { return f.Module == "" && f.File != "" }); language >= 0 {
		return s[language:]
	}
	caller := slices.IndexFunc(s, func(f Frame) bool { return f.Module != s[0].Module })
	if caller < 0 || s[caller].Function == "" || s[caller].Signal {
		return s
	}
	return s[caller:]
}

// Site returns the innermost frame of the program's own code, or else the first that Folded keeps.
func (s Stack) Site() Frame {
	if len(s) == 0 {
		return Frame{}
	}
	if own := slices.IndexFunc(s, Frame.isTelling); own >= 0 {
		return s[own]
	}
	return s.fromSecondModule()[0]
}

// FromCall returns the stack from the library function that the program itself called, without the
// runtime's frames further out.
func (s Stack) FromCall() Stack {
	own := s.ownFrame()
	if own < 0 {
		return s.Folded()
	}
	from := own
	for i := own - 1; i >= 0 && from == own; i-- {
		if s[i].Function != "" {
			from = i
		}
	}
	return append(slices.Clone(s[from:min(from+1, own)]), s[own:].Folded()...)
}

// OwnSite is Site, but passes over the system's libraries too if the program's own code has called them.
func (s Stack) OwnSite() Frame { return s[max(s.ownFrame(), 0):].Site() }

func (s Stack) ownFrame() int {
	if own := slices.IndexFunc(s, func(f Frame) bool { return f.isTelling() && !f.inSystemLibrary() }); own >= 0 {
		return own
	}
	return slices.IndexFunc(s, Frame.isTelling)
}

func (f Frame) inSystemLibrary() bool {
	return strings.Contains(f.Module, ".so") && (strings.HasPrefix(f.Module, "/usr/lib") || strings.HasPrefix(f.Module, "/lib"))
}

// Run is a frame that a stack holds several times in a row, as recursion makes it.
type Run struct {
	Frame
	Times int
}

// Runs returns the stack with each run of equal frames as one.
func (s Stack) Runs() []Run {
	runs := make([]Run, 0, len(s))
	for _, f := range s {
		if last := len(runs) - 1; last >= 0 && runs[last].Frame == f {
			runs[last].Times++
		} else {
			runs = append(runs, Run{f, 1})
		}
	}
	return runs
}

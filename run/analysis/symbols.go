package analysis

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/objfile"
	"lockspy/objfile/symbolize"
	"lockspy/run/predict"
	"lockspy/run/recorder"
	"lockspy/run/trace"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// symbols names the stacks and addresses of a recording, as they are asked for.
type symbols struct {
	store   *objfile.Store
	files   snapshot.Files
	modules map[uint64]*module
	newest  []*module
	frames  map[uint64][]frame

	stacks, savedStacks       map[uint64]model.Stack
	variables, savedVariables map[string]string
}

// frame is a return address, as an offset in its module if it has one.
type frame struct{ module, offset uint64 }

func newSymbols(store *objfile.Store, files snapshot.Files) *symbols {
	return &symbols{
		store: store, files: files, modules: map[uint64]*module{}, frames: map[uint64][]frame{},
		stacks: map[uint64]model.Stack{}, variables: map[string]string{},
	}
}

func (s *symbols) addModule(e *trace.Event) {
	if s.modules[e.Value] == nil && len(e.Payload) >= headerPage {
		m := newModule(path.Clean(e.Text(headerPage)), bytes.Clone(e.Payload[:headerPage]))
		s.modules[e.Value] = m
		s.keepOpen(m)
	}
}

// keepOpen holds on to the newest files, since a test's binary may be removed as soon as it has run.
func (s *symbols) keepOpen(m *module) {
	const mostOpen = 64
	for _, file := range s.open(m).Modules() {
		file.BuildID()
	}
	if s.newest = append(s.newest, m); len(s.newest) > mostOpen {
		if oldest := s.newest[0]; !oldest.used {
			oldest.space = nil
		}
		s.newest = s.newest[1:]
	}
}

func (s *symbols) addStack(e *trace.Event) {
	if s.frames[e.Stack] != nil {
		return
	}
	frames := make([]frame, len(e.Payload)/16)
	for i := range frames {
		frames[i] = frame{e.Word(2 * i), e.Word(2*i + 1)}
	}
	s.frames[e.Stack] = frames
}

// addSourceStack reads a stack of Python's, whose own library counts as its runtime.
func (s *symbols) addSourceStack(e *trace.Event) {
	if s.stacks[e.Stack] != nil {
		return
	}
	s.stacks[e.Stack] = list.Map(e.SourceFrames(), func(f trace.SourceFrame) model.Frame {
		isStandard := strings.Contains(f.File, "/lib/python3.") || strings.Contains(f.File, "/lib64/python3.") || strings.HasPrefix(f.File, "<frozen ")
		return model.Frame{Function: f.Function, File: f.File, Line: f.Line, Runtime: isStandard && !strings.Contains(f.File, "-packages/")}
	})
}

func (s *symbols) space(m *module) *objfile.Space {
	m.used = true
	return s.open(m)
}

func (s *symbols) open(m *module) *objfile.Space {
	if m.space == nil {
		m.process.Files = s.files
		m.space = s.store.Space(m.process)
	}
	return m.space
}

// stack prefers the saved names, unless the files now give more.
func (s *symbols) stack(id uint64) model.Stack {
	if stack, ok := s.stacks[id]; ok {
		return stack
	}
	stack := model.Stack{}
	for _, f := range s.frames[id] {
		switch m := s.modules[f.module]; {
		case m == nil:
			stack = append(stack, model.Frame{Offset: model.Address(f.offset)})
		case !strings.Contains(m.path, recorder.LibraryName):
			stack = append(stack, symbolize.Stack(s.space(m), []unwind.Frame{{PC: moduleBias + f.offset}})...)
		}
	}
	if saved, ok := s.savedStacks[id]; ok && detail(saved) >= detail(stack) {
		stack = saved
	}
	s.stacks[id] = stack
	return stack
}

func detail(stack model.Stack) (known int) {
	for _, f := range stack {
		known += min(len(f.Function), 1) + min(f.Line, 1)
	}
	return known
}

// name names an object by its variable, or else by where it lives.
func (s *symbols) name(p *predict.Process, kind model.Kind, address uint64) string {
	for bias, id := range p.Modules {
		m, offset := s.modules[id], address-bias
		if m == nil || m.process.Mappings.At(moduleBias+offset) == nil {
			continue
		}
		return cmp.Or(s.variable(id, offset), fmt.Sprintf("%s %s+%#x", kind, path.Base(m.path), offset))
	}
	return fmt.Sprintf("%s %#x", kind, address)
}

// variable names what lies at an offset in a module, or returns "".
func (s *symbols) variable(id, offset uint64) string {
	key := fmt.Sprintf("%x+%x", id, offset)
	if _, isKnown := s.variables[key]; !isKnown && s.modules[id] != nil {
		s.variables[key] = cmp.Or(s.space(s.modules[id]).Variable(moduleBias+offset, 0), s.savedVariables[key])
	}
	return s.variables[key]
}

// gaps returns notes on the files that could not be used, unless saved names stood in for them.
func (s *symbols) gaps() (gaps []model.Note) {
	for _, m := range s.modules {
		if m.used && s.savedStacks == nil {
			gaps = append(gaps, list.Map(m.space.Gaps(), objfile.Gap.Note)...)
		}
	}
	slices.SortFunc(gaps, func(a, b model.Note) int { return strings.Compare(a.Subject, b.Subject) })
	return gaps
}

package analysis

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/run/predict"
)

// binary returns the path of a process's program, or its name if all its stacks lie in libraries.
func (s *symbols) binary(p *predict.Process) string {
	var programs []string
	for _, id := range p.Modules {
		if m := s.modules[id]; m != nil && path.IsAbs(m.path) && !strings.Contains(path.Base(m.path)+".", ".so.") {
			programs = append(programs, m.path)
		}
	}
	if len(programs) == 0 {
		return p.Name
	}
	return slices.Min(programs)
}

// addBinaries gives each finding the programs in which its lines hung, or could have.
func (b *builder) addBinaries(predicted []*predict.Deadlock) {
	x, binaries := model.NewIndex(b.Report), map[string][]string{}
	for _, d := range predicted {
		binaries[b.symbols.lines(d)] = slices.Clone(d.Binaries)
	}
	lines := make([]string, len(b.Findings))
	for i := range b.Findings {
		if lines[i] = x.LinesOf(&b.Findings[i]); !b.Findings[i].Kind.IsFromRecording() {
			for _, p := range x.ProcessesOf(x.ActorsOf(b.Findings[i].Actors)) {
				binaries[lines[i]] = append(binaries[lines[i]], cmp.Or(p.Executable, p.Name))
			}
		}
	}
	for i := range b.Findings {
		f := &b.Findings[i]
		if lines[i] == "" { // without stacks, nothing shows that two hangs are one
			continue
		}
		if f.Binaries = slices.Compact(slices.Sorted(slices.Values(binaries[lines[i]]))); len(f.Binaries) > len(x.ProcessesOf(x.ActorsOf(f.Actors))) {
			b.Notes = append(b.Notes, model.Note{Kind: model.InSeveralBinaries, Number: i + 1, Total: len(b.Findings), Subject: strings.Join(f.Binaries, ", ")})
		}
	}
}

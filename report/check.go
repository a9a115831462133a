package report

import (
	"slices"
	"strings"

	"lockspy/model"
)

// FindingHeadline is one finding in one line.
func (x *View) FindingHeadline(f *model.Finding) string {
	return Joined(": ", Words(FindingWord(f)+" in "+x.Scope(x.ProcessesOf(x.ActorsOf(f.Actors)))), Words(Tally(*f))).String()
}

// Caption says what an actor does at a site.
func (x *View) Caption(s model.Site) string {
	switch {
	case s.Access != nil:
		return x.Access(*s.Access).String()
	case s.Resource == nil:
		return Joined(" ", x.Who(s.Actor), Words(s.Actor.Doing)).String()
	case s.Returns:
		return Joined(" ", x.Who(s.Actor), Words("returns with"), x.Title(s.Resource)).String()
	case s.Takes:
		return Joined(" ", x.Who(s.Actor), Words("takes"), x.Title(s.Resource)).String()
	default:
		return Joined(" ", x.Who(s.Actor), Words(Asking(s.Resource.Kind)), x.Title(s.Resource)).String()
	}
}

// Binaries returns the line that lists a finding's programs, if it has several.
func Binaries(f *model.Finding) []string {
	if len(f.Binaries) < 2 {
		return nil
	}
	return []string{"Binaries: " + model.Plain(strings.Join(f.Binaries, ", "))}
}

// IsInconclusive reports whether a check must not pass, even without a finding.
func (x *View) IsInconclusive() bool {
	has := func(kind model.NoteKind) bool {
		return slices.ContainsFunc(x.Notes, func(n model.Note) bool { return n.Kind == kind })
	}
	return x.IsIncomplete() || len(x.Findings) == 0 && has(model.CommandTimedOut) || has(model.FileNotChecked)
}

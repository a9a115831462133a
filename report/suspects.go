package report

import "lockspy/model"

// SuspectTitle introduces a suspect.
func SuspectTitle(s *model.Suspect) string {
	switch s.Kind {
	case model.UnconfirmedCycle:
		return "A cycle that could not be confirmed"
	case model.BystanderCycle:
		return "A cycle that only an idle thread, or an inherited signal handler, could break"
	case model.MainThread:
		return "The main thread"
	case model.BusyLoop:
		return "Burning a processor"
	default:
		return "The oldest unusual waits"
	}
}

// Loop says which function a thread that computes stays in, or is nil if it was not sampled.
func (x *View) Loop(a *model.Actor) Phrase {
	if len(a.Samples) == 0 {
		return nil
	}
	steady := x.Stack(a.Stack).Folded()
	for _, sample := range a.Samples {
		other, same := x.Stack(sample).Folded(), 0
		for ; same < min(len(steady), len(other)) && inOneFunction(steady[len(steady)-1-same], other[len(other)-1-same]); same++ {
			continue
		}
		steady = steady[len(steady)-same:]
	}
	if len(steady) == 0 || steady[0].Function == "" {
		return Words("without a pause")
	}
	return Joined(" ", Words("and stays in"), Say(FunctionName, steady[0].Function))
}

func inOneFunction(a, b model.Frame) bool { return a.Function == b.Function && a.Module == b.Module }

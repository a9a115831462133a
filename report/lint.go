package report

import (
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// flawTally counts the findings in code that was not run: "1 lock-order cycle, 2 returns with a lock held".
func flawTally(findings []model.Finding) string {
	return strings.Join(list.Map(list.Partition(findings, func(f model.Finding) model.Flaw { return f.Flaw }), func(same []model.Finding) string {
		noun, rest := flawWords(same[0].Flaw)
		return model.Count(len(same), noun) + rest
	}), ", ")
}

func flawWords(flaw model.Flaw) (noun, rest string) {
	switch flaw {
	case model.LockOrder:
		return "lock-order cycle", ""
	case model.DoubleLock:
		return "lock", " taken twice"
	case model.LeakedLock:
		return "return", " with a lock held"
	case model.JoinUnderLock:
		return "join", " under a lock"
	case model.WaitUnderLock:
		return "wait", " under a lock"
	case model.NeverSignalled:
		return "wait", " that nothing signals"
	default:
		return "locking fault", ""
	}
}

// Request is the verb for what an edge's thread does to the resource that it Wants.
func (x *View) Request(o model.Order) string {
	if o.Returns {
		return "returns with"
	}
	return Asking(x.Resource(o.Wants).Kind)
}

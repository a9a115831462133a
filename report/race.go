package report

import (
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// raceTally names the memory of one race, and counts several.
func raceTally(findings []model.Finding) []string {
	switch races := list.Filter(findings, func(f model.Finding) bool { return f.Conflict != nil }); len(races) {
	case 0:
		return nil
	case 1:
		return []string{"2 threads race on " + races[0].Conflict.Object()}
	default:
		return []string{model.Count(len(races), "data race")}
	}
}

// Access words one side of a race: "worker (4122) writes it, holding table.lock".
func (x *View) Access(a model.Access) Phrase {
	return Joined(" ", x.Who(x.Actor(a.ID())), Words(Deed(a)))
}

// Deed is an Access without its thread.
func Deed(a model.Access) string {
	deed, locks := a.Action+" it", "no lock"
	if a.Atomic {
		deed += " atomically"
	}
	if a.Nearby {
		deed += " here or nearby"
	}
	if len(a.Locks) > 0 {
		locks = strings.Join(a.Locks, " and ")
	}
	return deed + ", holding " + locks
}

// RaceSites returns the stacks of a race: its accesses in the order of time, and where its block was allocated.
func (x *View) RaceSites(c *model.Conflict) []Site {
	sites := []Site{{x.Access(c.Accesses[0]), c.Accesses[0].Stack}, {Joined(" ", Words("then"), x.Access(c.Accesses[1])), c.Accesses[1].Stack}}
	if c.AllocatedAt != nil {
		sites = append(sites, Site{Words("the block was allocated at"), *c.AllocatedAt})
	}
	return sites
}

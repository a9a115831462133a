package judge

import (
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// listHolders sets the Holders of each resource from its Needs. It replaces a whole process by some of its actors.
func (w *waitGraph) listHolders(r *model.Report) {
	causes := map[model.ProcessID][]model.ID{}
	blamed := list.Map(r.Findings, func(f model.Finding) []model.ID { return f.Actors })
	for _, s := range r.Suspects {
		if s.IsCycle() {
			blamed = append(blamed, s.Actors)
		}
	}
	for _, id := range slices.Concat(blamed...) {
		p := w.actorOf(id).Process()
		causes[p] = append(causes[p], id)
	}
	first := make(map[model.ProcessID]model.ID, len(w.processes))
	for _, a := range w.actors {
		if _, known := first[a.Process()]; !known || a.TID == a.PID {
			first[a.Process()] = a.ID()
		}
	}
	// A whole process goes by the actors that cause a hang, or else by its leader.
	standIns := func(h *model.Holder) []model.ID {
		id, isPresent := first[h.Process()]
		switch {
		case h.Task != "" && w.nodeOf(h.ID()) != w.free && w.actorOf(h.ID()).Wait != nil: // a task that shares its carrier's node goes by the carrier
			return []model.ID{w.actorOf(h.ID()).ID()}
		case !h.IsProcess():
			return []model.ID{h.ID()}
		case len(causes[h.Process()]) > 0:
			return causes[h.Process()]
		case isPresent:
			return []model.ID{id}
		default:
			return []model.ID{{Host: h.Host, TID: h.PID}}
		}
	}
	r.Resources = list.Edit(r.Resources, func(res *model.Resource) {
		if needs := w.resources[res.ID].Needs; len(needs) > 0 { // else it may have been saved with only its holders
			res.Holders, res.Any = holdersOf(needs, standIns)
		}
		if res.IsRemote() && len(res.Holders) > 0 {
			res.Detail = strings.Replace(res.Detail, model.OutOfSight, "", 1)
		}
	})
}

// holdersOf lists the holders of some needs, and tells whether they are alternatives.
func holdersOf(needs []model.Need, standIns func(*model.Holder) []model.ID) (holders []model.Holder, anyOne bool) {
	listed := map[model.ID]bool{}
	for _, need := range needs {
		before := len(holders)
		for _, h := range need.Holders {
			for _, id := range standIns(&h) {
				if !h.Vague && !listed[id] {
					listed[id], h.TID, h.Task = true, id.TID, id.Task
					holders = append(holders, h)
				}
			}
		}
		anyOne = anyOne || len(holders) > before+1
	}
	return holders, anyOne
}

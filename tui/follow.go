package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockspy/model"
	"lockspy/report"
)

// errand is the way to a holder whose process must first be added to the report.
type errand struct {
	holder model.Holder
	from   place
	begun  bool // it waits while another look is under way
	left   bool // the user has gone on to something else
}

// follow goes to the holder of what the selection waits for.
func (b *browser) follow() tea.Cmd {
	from := b.list().selection()
	holder, here := b.scene.lead(from.subject), b.here()
	switch {
	case !from.id.isActor() && from.resource == nil || holder == nil && len(from.children) > 0:
		b.list().setOpen(!from.open)
	case holder == nil:
		b.notice = say(report.Doubtful, "There is no holder to follow.")
	case b.scene.IsPresent(holder):
		b.visit(holder.ID(), here)
	case holder.Gone:
		b.notice = words(b.scene.HolderName(*holder), say(report.Doubtful, "was the holder."))
	case !b.canLoad(holder):
		b.notice = words(b.scene.HolderName(*holder), say(report.Doubtful, "is the holder, but is not in this report."))
	case b.errand == nil:
		b.errand = &errand{holder: *holder, from: here}
		return b.load()
	}
	return nil
}

func (b *browser) here() place { return place{b.view, b.list().selection().id, b.filter.text} }

// canLoad reports whether a holder that the report lacks can be asked for.
func (b *browser) canLoad(h *model.Holder) bool {
	return h != nil && !h.Gone && h.PID != 0 && !b.scene.IsPresent(h) && b.target.Add != nil && b.keys.refresh.Enabled()
}

func (b *browser) load() tea.Cmd {
	process := b.errand.holder.Process()
	b.errand.begun, b.notice = !b.busy(), say(report.Aside, "Reading process "+process.String())
	return b.look(func(ctx context.Context) (*model.Report, error) { return b.target.Add(ctx, process) })
}

// arrive ends the errand: at the holder or, if no thread of its process was known to be it, at the first of them.
func (b *browser) arrive(err error) {
	e, all := b.errand, b.scene.AllActors()
	b.errand, b.notice = nil, nil
	first := slices.IndexFunc(all, func(t *model.Actor) bool { return t.Process() == e.holder.Process() })
	switch process := "Process " + e.holder.Process().String(); {
	case err != nil:
		b.notice = say(report.Doubtful, process+" could not be read: "+plainError(err))
	case e.left:
		b.notice = say(calm, process+" is now in the report.")
	case b.scene.IsPresent(&e.holder):
		b.visit(e.holder.ID(), e.from)
	case first >= 0:
		b.visit(all[first].ID(), e.from)
	default:
		b.notice = say(report.Doubtful, process+" has no thread left to show.")
	}
}

// visit selects an actor: in this view if it is there, else among the threads.
func (b *browser) visit(id model.ID, from place) {
	b.trail, b.filter, b.frame = append(b.trail, from), input{}, -1
	b.catchUp()
	isIt := func(n *node) bool { return n.isThread(id) }
	isNear := func(n *node) bool { return isIt(n) && n.id.scope == from.id.scope }
	if !b.list().reveal(isNear) && !b.list().reveal(isIt) {
		b.view = threadsView
		b.catchUp()
		b.list().reveal(isIt)
	}
}

func (b *browser) back() {
	if len(b.trail) == 0 {
		return
	}
	to := b.trail[len(b.trail)-1]
	b.trail, b.view, b.filter = b.trail[:len(b.trail)-1], to.view, input{text: to.filter}
	b.catchUp()
	b.list().goTo(to.id)
}

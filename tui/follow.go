package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockspy/model"
	"lockspy/report"
)

// loading is a jump to a holder that waits for the holder's process to be added to the report.
type loading struct {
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
	case !from.id.isActor() && from.resource == nil || holder == nil && from.canUnfold():
		b.list().setOpen(!from.open)
	case holder == nil:
		b.notice = say(report.Doubtful, "There is no holder to follow.")
	case b.scene.IsPresent(holder):
		b.visit(holder.ID(), here)
	case holder.Gone:
		b.notice = words(b.scene.HolderName(*holder), say(report.Doubtful, "was the holder."))
	case !b.canLoad(holder):
		b.notice = words(b.scene.HolderName(*holder), say(report.Doubtful, "is the holder, but is not in this report."))
	case b.loading == nil:
		b.loading = &loading{holder: *holder, from: here}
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
	process := b.loading.holder.Process()
	b.loading.begun, b.notice = !b.busy(), say(report.Aside, "Reading process "+process.String())
	return b.look(func(ctx context.Context) (*model.Report, error) { return b.target.Add(ctx, process) })
}

// finishLoading selects the holder. If only its process was known, it selects that process's first thread.
func (b *browser) finishLoading(err error) {
	e, all := b.loading, b.scene.AllActors()
	b.loading, b.notice = nil, nil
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
	b.backStack, b.filter, b.frame = append(b.backStack, from), input{}, -1
	b.syncList()
	isIt := func(n *node) bool { return n.isThread(id) }
	isNear := func(n *node) bool { return isIt(n) && n.id.scope == from.id.scope }
	if !b.list().reveal(isNear) && !b.list().reveal(isIt) {
		b.view = threadsView
		b.syncList()
		b.list().reveal(isIt)
	}
}

func (b *browser) back() {
	if len(b.backStack) == 0 {
		return
	}
	to := b.backStack[len(b.backStack)-1]
	b.backStack, b.view, b.filter = b.backStack[:len(b.backStack)-1], to.view, input{text: to.filter}
	b.syncList()
	b.list().goTo(to.id)
}

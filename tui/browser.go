package tui

import (
	"context"
	"errors"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"lockspy/report"
)

// interval is the pause between the end of one look and the next while the UI keeps looking.
const interval = 2 * time.Second

// browser is the page that shows a report.
type browser struct {
	ctx    context.Context
	target Target
	keys   *keymap

	scene   *scene    // nil until the first look ends
	failure error     // of the last look
	looking time.Time // when the look that is under way began
	auto    bool
	timer   int // numbers the timers, so that a superseded one is ignored

	view     int
	lists    [views]*list
	filtered [views]string // the query that each list shows
	filter   input
	trail    []place // where following waits came from

	frame       int // in the selection's stack; negative for the first of its own code
	withRuntime bool
	zoomed      bool
	sources     map[sourceName]*source

	saving saving
	notice line // shown until the next key
}

// place is somewhere to go back to.
type place struct {
	view   int
	id     identity
	filter string
}

// looked and due carry their browser, since the user may have picked another process meanwhile.
type (
	looked struct {
		by    *browser
		scene *scene
		err   error
	}
	due struct {
		by    *browser
		timer int
	}
)

func newBrowser(ctx context.Context, target Target) *browser {
	b := &browser{ctx: ctx, target: target, keys: newKeymap(), frame: -1, sources: map[sourceName]*source{}}
	for i := range b.lists {
		b.lists[i] = newList()
	}
	b.setLive(target.Again != nil)
	return b
}

func (b *browser) setLive(live bool) {
	b.keys.refresh.SetEnabled(live)
	b.keys.auto.SetEnabled(live)
	b.auto = b.auto && live
}

func (b *browser) typing() bool { return b.filter.active || b.saving.active }
func (b *browser) busy() bool   { return !b.looking.IsZero() }
func (b *browser) list() *list  { return b.lists[b.view] }

func (b *browser) detail() detail {
	return b.scene.detail(b.list().selection().subject, b.frame, b.withRuntime)
}

// look starts a look, unless one is under way.
func (b *browser) look(look Look) tea.Cmd {
	if b.busy() {
		return nil
	}
	b.looking = time.Now()
	var before *history
	if b.scene != nil {
		before = b.scene.history
	}
	return func() tea.Msg {
		r, err := look(b.ctx)
		if err != nil {
			return looked{by: b, err: err}
		}
		return looked{by: b, scene: newScene(r, before)}
	}
}

func (b *browser) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case looked:
		if msg.by == b {
			return b.receive(msg)
		}
	case due:
		if msg == (due{b, b.timer}) && b.auto {
			return b.look(b.target.Again)
		}
	case *source:
		b.sources[msg.name] = msg
	case saved:
		b.notice = b.saving.finish(msg)
	case tea.KeyPressMsg, tea.PasteMsg:
		if b.scene != nil {
			return b.handle(msg)
		}
	}
	return nil
}

func (b *browser) receive(msg looked) tea.Cmd {
	b.looking, b.failure = time.Time{}, msg.err
	if errors.Is(msg.err, ErrExited) {
		b.setLive(false)
	}
	if msg.scene != nil {
		isFirst := b.scene == nil
		b.scene = msg.scene
		for i, l := range b.lists {
			l.replace(b.scene.roots[i], b.scene.matcher(b.filtered[i]))
		}
		if isFirst {
			b.lists[findingsView].reveal(func(n *node) bool { return n.link != nil })
		}
	}
	if !b.auto {
		return nil
	}
	b.timer++
	next := due{b, b.timer}
	return tea.Tick(interval, func(time.Time) tea.Msg { return next })
}

// handle takes what the user types.
func (b *browser) handle(msg tea.Msg) tea.Cmd {
	b.notice = nil
	was := b.list().selection().node
	var cmd tea.Cmd
	press, isPress := msg.(tea.KeyPressMsg)
	switch {
	case b.saving.active:
		cmd = b.saving.update(msg, b.scene.original)
	case b.filter.active:
		if b.filter.update(msg) == ignored && isPress {
			b.list().press(press, b.keys)
		}
	case isPress:
		cmd = b.press(press)
	}
	b.applyFilter()
	if b.list().selection().node != was {
		b.frame = -1
	}
	return cmd
}

// applyFilter brings the list that shows up to date. The others catch up when they show.
func (b *browser) applyFilter() {
	if query := b.filter.query(); query != b.filtered[b.view] {
		b.filtered[b.view] = query
		b.list().filter(b.scene.matcher(query))
	}
}

func (b *browser) press(msg tea.KeyPressMsg) tea.Cmd {
	switch k := b.keys; {
	case key.Matches(msg, k.refresh):
		return b.look(b.target.Again)
	case key.Matches(msg, k.auto):
		if b.auto = !b.auto; b.auto {
			return b.look(b.target.Again)
		}
	case key.Matches(msg, k.saveJSON):
		b.saving.begin(b.scene, ".json")
	case key.Matches(msg, k.saveText):
		b.saving.begin(b.scene, ".txt")
	case key.Matches(msg, k.copy):
		return b.copy()
	case !b.pressInDetail(msg):
		b.navigate(msg)
	}
	return nil
}

// pressInDetail reports whether the key was one for the detail pane.
func (b *browser) pressInDetail(msg tea.KeyPressMsg) bool {
	step := func(by int) {
		d := b.detail()
		b.frame = max(min(d.frame()+by, d.frames-1), 0)
	}
	const page, all = 10, 1 << 30
	switch k := b.keys; {
	case key.Matches(msg, k.outer), b.zoomed && key.Matches(msg, k.down):
		step(1)
	case key.Matches(msg, k.inner), b.zoomed && key.Matches(msg, k.up):
		step(-1)
	case key.Matches(msg, k.runtime):
		b.withRuntime, b.frame = !b.withRuntime, -1
	case key.Matches(msg, k.zoom), b.zoomed && key.Matches(msg, k.escape):
		b.zoomed = !b.zoomed
	case !b.zoomed:
		return false
	case key.Matches(msg, k.pageDown):
		step(page)
	case key.Matches(msg, k.pageUp):
		step(-page)
	case key.Matches(msg, k.bottom):
		step(all)
	case key.Matches(msg, k.top):
		step(-all)
	default:
		return false
	}
	return true
}

func (b *browser) navigate(msg tea.KeyPressMsg) {
	switch k := b.keys; {
	case key.Matches(msg, k.view):
		b.view, b.zoomed = int(msg.String()[0]-'1'), false
	case key.Matches(msg, k.nextView):
		b.view, b.zoomed = (b.view+1)%views, false
	case key.Matches(msg, k.previousView):
		b.view, b.zoomed = (b.view+views-1)%views, false
	case key.Matches(msg, k.filter):
		b.filter.active, b.zoomed = true, false
	case key.Matches(msg, k.escape) && b.filter.text != "":
		b.filter = input{}
	case key.Matches(msg, k.back, k.escape):
		b.back()
	case key.Matches(msg, k.follow):
		b.follow()
	default:
		b.list().press(msg, k)
	}
}

// follow selects the holder of what the selection waits for: in this view if it is there, else among the threads.
func (b *browser) follow() {
	from := b.list().selection()
	holder := b.scene.lead(from.subject)
	switch {
	case from.id.tid == 0 && from.resource == nil || holder == nil && len(from.children) > 0:
		b.list().setOpen(!from.open)
		return
	case holder == nil:
		b.notice = say(report.Doubtful, "There is no holder to follow.")
		return
	case !b.scene.IsPresent(holder):
		b.notice = words(b.scene.HolderName(*holder), say(report.Doubtful, "is the holder, but is not in this report."))
		return
	}
	b.trail = append(b.trail, place{b.view, from.id, b.filter.text})
	b.filter = input{}
	b.applyFilter()
	isHolder := func(n *node) bool { return n.isThread(holder.TID) }
	isNear := func(n *node) bool { return isHolder(n) && n.id.scope == from.id.scope }
	if !b.list().reveal(isNear) && !b.list().reveal(isHolder) {
		b.view = threadsView
		b.applyFilter()
		b.list().reveal(isHolder)
	}
}

func (b *browser) back() {
	if len(b.trail) == 0 {
		return
	}
	to := b.trail[len(b.trail)-1]
	b.trail, b.view, b.filter = b.trail[:len(b.trail)-1], to.view, input{text: to.filter}
	b.applyFilter()
	b.list().goTo(to.id)
}

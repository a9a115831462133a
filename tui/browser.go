package tui

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"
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

	view      int
	lists     [views]*list
	shown     [views]content
	filter    input
	backStack []place  // where following waits came from
	loading   *loading // nil unless a holder's process is being loaded

	frame        int // in the selection's stack; negative for the first of its own code
	withRuntime  bool
	zoomed       bool
	detailKey    detailKey
	cachedDetail detail
	sources      map[sourceName]*source

	saving saving
	notice line // shown until the next key
}

// content is what a list has been given to show. Lists that are out of sight fall behind.
type content struct {
	scene *scene
	query string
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
	b := &browser{ctx: ctx, target: target, keys: newKeymap(), auto: target.KeepLooking, frame: -1, sources: map[sourceName]*source{}}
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

// detail describes the selection. It is kept, because a stack may have thousands of frames.
func (b *browser) detail() detail {
	if of := (detailKey{b.list().selection().node, b.withRuntime}); of != b.detailKey {
		b.detailKey, b.cachedDetail = of, b.scene.detail(of.node.subject, of.withRuntime)
	}
	return b.cachedDetail.withFrame(b.frame)
}

type detailKey struct {
	node        *node
	withRuntime bool
}

// syncList brings the list that shows up to date with the report and the filter.
func (b *browser) syncList() {
	was, is := b.shown[b.view], content{b.scene, b.filter.query()}
	b.shown[b.view] = is
	if was.scene != is.scene {
		b.list().replace(b.scene.roots[b.view](), b.scene.matcher(was.query))
	}
	if was.scene == nil && b.view == findingsView {
		b.list().reveal(b.scene.canBeFirstSelection)
	}
	if was.query != is.query {
		b.list().filter(b.scene.matcher(is.query))
	}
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
		s := newScene(r, before, readCommands(b.target.Commands, r.Processes))
		if before != nil {
			s.complete()
		}
		return looked{by: b, scene: s}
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
	b.looking = time.Time{}
	if b.loading == nil || !b.loading.begun { // a process that cannot be added does not make the report stale
		b.failure = msg.err
	}
	if errors.Is(msg.err, ErrExited) {
		b.setLive(false)
	}
	if msg.scene != nil {
		b.scene, b.failure = msg.scene, nil
		b.syncList()
	}
	if b.loading != nil && !b.loading.begun {
		return b.load()
	} else if b.loading != nil {
		b.finishLoading(msg.err)
	}
	if !b.auto {
		return nil
	}
	b.timer++
	next := due{b, b.timer}
	return tea.Tick(interval, func(time.Time) tea.Msg { return next })
}

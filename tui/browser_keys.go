package tui

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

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
	b.syncList()
	if b.list().selection().node != was {
		b.frame = -1
	}
	if b.loading != nil && (b.list().selection().node != was || b.typing()) {
		b.loading.left = true
	}
	return cmd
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
		return b.navigate(msg)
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

func (b *browser) navigate(msg tea.KeyPressMsg) tea.Cmd {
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
		return b.follow()
	default:
		b.list().press(msg, k)
	}
	return nil
}

package tui

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"lockspy/model"
	"lockspy/report"
)

// From this width the detail pane stands beside the list, not below it.
const wideScreen = 150

func (b *browser) draw(s screen) []line {
	if b.scene == nil {
		waiting := words(say(accent, s.spinner), say(report.Prose, "Reading "+model.Plain(b.target.Name)), b.elapsed())
		return append(exactly(indent(1, []line{nil, waiting}), s.height-1), b.keys.footer(s.width))
	}
	top := slices.Concat(b.header(s.width, s.height/6+1), b.command(s.width), []line{b.tabs(s)})
	if s.height >= 30 {
		top = stacked(top[:len(top)-1], top[len(top)-1:])
	}
	bottom := b.footer(s.width)
	return slices.Concat(top, b.panes(s.width, s.height-len(top)-len(bottom)), bottom)
}

// elapsed tells how long a slow look has taken so far.
func (b *browser) elapsed() line {
	if taken := time.Since(b.looking); taken >= time.Second {
		return say(report.Aside, duration(taken.Truncate(time.Second)))
	}
	return nil
}

// header is the verdict, and under it whatever qualifies it.
func (b *browser) header(width, most int) []line {
	badge := calmBadge
	switch {
	case b.scene.Verdict.Compare(model.Potential) < 0:
		badge = alarmBadge
	case b.scene.Verdict != model.Clear || len(b.scene.caveats) > 0:
		badge = warningBadge
	}
	answer := strings.TrimPrefix(b.scene.answer, "in ")
	lines := atMost(hanging(slices.Concat(say(badge, " "+b.scene.word+" "), spaces(1)), say(heading, answer), width), 2)
	warn := func(label line, text string) {
		lines = append(lines, atMost(hanging(slices.Concat(label, spaces(1)), say(report.Doubtful, text), width), 2)...)
	}
	switch {
	case errors.Is(b.failure, ErrExited):
		warn(say(warningBadge, " EXITED "), "The target is gone. This is the last report of it.")
	case b.failure != nil:
		warn(say(warningBadge, " STALE "), "The last look failed: "+plainError(b.failure))
	}
	if len(b.scene.caveats) > 0 {
		warn(say(report.Doubtful, " Note:"), strings.Join(b.scene.caveats, "; "))
	}
	return atMost(lines, most)
}

// command is the command line of the selection's process. Its row stays when it is empty, so that nothing jumps.
func (b *browser) command(width int) []line {
	if len(b.scene.commands) == 0 {
		return nil
	}
	process := b.scene.Processes[0].ID()
	switch at := b.list().selection(); {
	case len(at.threads) > 0 && b.scene.summarise(at.threads).sharesProcess:
		process = at.threads[0].Process()
	case b.scene.SpansProcesses():
		return []line{nil}
	}
	if b.scene.commands[process] == "" {
		return []line{nil}
	}
	return []line{b.scene.names.cut(words(say(report.Aside, " $"), say(commandLine, b.scene.commands[process])), width-1)}
}

func plainError(err error) string {
	return model.Plain(strings.Join(strings.Fields(err.Error()), " "))
}

func (b *browser) tabs(s screen) line {
	var tabs line
	for i, name := range [views]string{"Findings", "Waits", b.scene.actorsTab, "Locks"} {
		number := strconv.Itoa(i + 1)
		switch {
		case i == b.view:
			tabs = slices.Concat(tabs, say(activeTab, " "+number+" "+name+" "))
		case s.width < 64:
			tabs = slices.Concat(tabs, say(accent, " "+number+" "))
		default:
			tabs = slices.Concat(tabs, say(accent, " "+number), say(report.Prose, " "+name+" "))
		}
	}
	var filter line
	if b.filter.text != "" {
		filter = cut(say(report.Doubtful, "/"+b.filter.text), 16)
	}
	status := cut(report.Joined("  ", filter, b.status(s.spinner)), s.width-widthOf(tabs)-2)
	return spread(tabs, slices.Concat(status, spaces(1)), s.width)
}

// status tells how old the report is, and whether another is coming.
func (b *browser) status(spinner string) line {
	taken := b.scene.Taken.Local()
	switch {
	case b.busy():
		return words(say(accent, spinner), say(report.Aside, "looking"), b.elapsed())
	case b.auto:
		return words(say(calm, "live"), say(report.Aside, taken.Format(time.TimeOnly)))
	case taken.IsZero():
		return nil
	case b.target.Again != nil:
		return say(report.Aside, "as of "+taken.Format(time.TimeOnly))
	default:
		return say(report.Aside, taken.Format(time.DateTime))
	}
}

func (b *browser) panes(width, height int) []line {
	d := b.detail()
	src := b.sources[d.sourceName()]
	empty := [views]string{"The report has no threads.", "Nothing waits for anything else.", "The report has no threads.", "No wait for a lock was found."}[b.view]
	if b.filter.query() != "" {
		empty = "Nothing here matches " + b.filter.text + ". Esc clears the filter."
	}
	list := func(width, height int) []line {
		return append([]line{rule(nil, nil, width)}, b.list().draw(width, height-1, empty)...)
	}
	switch {
	case b.zoomed:
		return d.draw(src, width, height)
	case width >= wideScreen:
		left := max(width*11/20, min(width-58, 100)) // 100 is enough for a diagram with boxes and ages
		divider := slices.Repeat([]line{say(border, "│ ")}, height)
		divider[0] = say(border, "┬─")
		return beside(list(left, height), left, nil, beside(divider, 2, nil, d.draw(src, width-left-2, height)))
	case height < 14:
		return list(width, height)
	default:
		low := max(height*2/5-1, 7)
		return append(list(width, height-low), d.draw(src, width, low)...)
	}
}

func (b *browser) footer(width int) []line {
	var lines []line
	if b.notice != nil {
		lines = indent(1, atMost(wrap(b.notice, width-2), 2))
	}
	switch {
	case b.saving.active:
		return append(lines, b.saving.draw("Save as", "enter saves, esc cancels", width))
	case b.filter.active:
		return append(lines, b.filter.draw("/", "name, function or lock; enter keeps, esc clears", width))
	case lines != nil:
		return lines
	default:
		return []line{b.keys.footer(width, b.hints()...)}
	}
}

// hints are the keys that apply to the selection, the most useful first.
func (b *browser) hints() []line {
	k, at := b.keys, b.list().selection()
	var hints []line
	offer := func(applies bool, hint line) {
		if applies {
			hints = append(hints, hint)
		}
	}
	either := func(first bool, this, that string) string {
		if first {
			return this
		}
		return that
	}
	offer(b.zoomed, words(say(accent, "↑↓"), say(report.Aside, "frame")))
	offer(b.zoomed, hint(k.zoom, "unzoom"))
	offer(b.zoomed, hint(k.runtime, either(b.withRuntime, "fold libc", "show libc")))
	if holder := b.scene.lead(at.subject); at.id.isActor() || at.resource != nil {
		offer(b.scene.IsPresent(holder), hint(k.follow, "holder"))
		offer(b.canLoad(holder), hint(k.follow, "load holder"))
	}
	offer(len(b.backStack) > 0, hint(k.back, "back"))
	offer(at.canUnfold() && !b.zoomed, hint(k.toggle, either(at.open, "fold", "unfold")))
	offer(b.filter.text != "", hint(k.escape, "unfilter"))
	offer(!b.zoomed, hint(k.filter, "filter"))
	offer(true, hint(k.refresh, "refresh"))
	offer(true, hint(k.auto, either(b.auto, "pause", "auto")))
	offer(!b.zoomed, hint(k.zoom, "zoom"))
	offer(true, hint(k.saveJSON, "save"))
	offer(true, hint(k.copy, "copy"))
	offer(!b.zoomed, words(say(accent, "[ ]"), say(report.Aside, "frame")))
	offer(!b.zoomed, hint(k.runtime, either(b.withRuntime, "fold libc", "show libc")))
	offer(true, hint(k.nextView, "next view"))
	offer(true, hint(k.pick, "processes"))
	return hints
}

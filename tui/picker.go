package tui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"lockspy/model"
	"lockspy/report"
)

// Process is a process to choose from.
type Process struct {
	PID     int
	Name    string
	User    string
	Threads int
}

// Choices is where the picker's processes come from.
type Choices struct {
	List func() ([]Process, error)
	// Commands returns command lines by PID, and never blocks for long.
	Commands func(pids []int) map[int]string
	// Survey looks for hangs among processes, without stopping any.
	Survey func(ctx context.Context, pids []int) (*model.Report, error)
	// Open returns the target for the process that was chosen.
	Open func(Process) Target
}

// picker is the page that lists processes, the hung ones first.
type picker struct {
	ctx     context.Context
	choices Choices
	keys    *keymap

	processes map[int]Process
	commands  map[int]string         // by PID
	hangs     map[int]*model.Finding // by PID
	survey    model.Survey
	working   bool
	failure   error

	list        *list
	filter      input
	cursorMoved bool // the user has moved the cursor, so that it stays where it is
}

type (
	listed struct {
		processes []Process
		err       error
	}
	commandsRead map[int]string
	surveyed     struct {
		index *report.View
		err   error
	}
	picked Target
)

func newPicker(ctx context.Context, choices Choices) *picker {
	return &picker{ctx: ctx, choices: choices, keys: newKeymap(), list: newList()}
}

func (p *picker) typing() bool { return p.filter.active }
func (p *picker) busy() bool   { return p.working }

// reload lists the processes. Their command lines and the survey follow once they show.
func (p *picker) reload() tea.Cmd {
	if p.working {
		return nil
	}
	p.working = true
	return func() tea.Msg {
		processes, err := p.choices.List()
		return listed{processes, err}
	}
}

func (p *picker) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case listed:
		return p.receiveList(msg)
	case commandsRead:
		p.commands = msg
		p.arrange()
	case surveyed:
		p.receiveSurvey(msg)
	case tea.KeyPressMsg, tea.PasteMsg:
		p.failure = nil
		return p.handle(msg)
	}
	return nil
}

func (p *picker) receiveList(msg listed) tea.Cmd {
	if msg.err != nil {
		p.working, p.failure = false, msg.err
		return nil
	}
	p.processes = map[int]Process{}
	var pids []int
	for _, process := range msg.processes {
		process.Name, process.User = model.Plain(process.Name), model.Plain(process.User)
		p.processes[process.PID], pids = process, append(pids, process.PID)
	}
	p.arrange()
	read := func() tea.Msg {
		commands := p.choices.Commands(pids)
		for pid, command := range commands {
			commands[pid] = model.Plain(command)
		}
		return commandsRead(commands)
	}
	return tea.Batch(read, func() tea.Msg {
		r, err := p.choices.Survey(p.ctx, pids)
		if err != nil {
			return surveyed{err: err}
		}
		return surveyed{index: report.NewView(r)}
	})
}

func (p *picker) receiveSurvey(msg surveyed) {
	if p.working = false; msg.err != nil {
		p.failure = msg.err
		return
	}
	p.hangs, p.survey = map[int]*model.Finding{}, *cmp.Or(msg.index.Survey, &model.Survey{})
	for _, t := range msg.index.AllActors() {
		if finding := msg.index.FindingOf(t); msg.index.IsCause(t.ID()) || finding != nil && p.hangs[t.PID] == nil {
			p.hangs[t.PID] = finding
		}
	}
	p.arrange()
}

// arrange puts the hung processes first, and then those with the most threads.
func (p *picker) arrange() {
	rank := func(process Process) int {
		if p.hangs[process.PID] != nil {
			return 0
		}
		return 1
	}
	var all []string
	for _, process := range p.processes {
		all = append(all, p.command(process))
	}
	columns := newNames(func() []string { return all }).table("      PID", "USER", "THREADS", "HANG", "COMMAND")
	var nodes []*node
	for _, process := range slices.SortedFunc(maps.Values(p.processes), func(a, b Process) int {
		return cmp.Or(rank(a)-rank(b), b.Threads-a.Threads, b.PID-a.PID)
	}) {
		nodes = append(nodes, &node{
			id: identity{actor: model.ID{TID: process.PID}}, table: columns, cells: func() []cell { return p.cells(process) },
			searchable: searchable{text: strings.ToLower(p.command(process) + "\n" + process.User + "\n" + strconv.Itoa(process.PID))},
		})
	}
	p.list.replace(nodes, p.matcher())
	if !p.cursorMoved {
		p.list.move(-len(nodes))
	}
}

// command is a process's command line, after its name if it does not have it.
func (p *picker) command(process Process) string {
	switch command := p.commands[process.PID]; {
	case command == "":
		return process.Name
	case strings.Contains(command, process.Name):
		return command
	default:
		return process.Name + ": " + command
	}
}

func (p *picker) cells(process Process) []cell {
	var hang cell
	if f := p.hangs[process.PID]; f != nil {
		word := say(report.Alarm, report.FindingWord(f))
		hang = cell{full: words(word, say(report.Prose, report.Tally(*f))), short: word}
	}
	return []cell{
		{full: say(report.Aside, fmt.Sprintf("%7d", process.PID))},
		{full: say(report.Prose, process.User)},
		{full: say(report.Prose, fmt.Sprintf("%7d", process.Threads))},
		hang,
		{full: say(commandLine, p.command(process))},
	}
}

func (p *picker) matcher() func(*node) bool {
	query := p.filter.query()
	if query == "" {
		return nil
	}
	return func(n *node) bool { return strings.Contains(n.text, query) }
}

func (p *picker) handle(msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	if p.filter.active {
		if outcome := p.filter.update(msg); outcome == edited || outcome == cancelled {
			p.list.filter(p.matcher())
			return nil
		}
	}
	switch {
	case key.Matches(press, p.keys.choose):
		if process, isListed := p.processes[p.list.selection().id.actor.TID]; isListed {
			p.cursorMoved = true
			return func() tea.Msg { return picked(p.choices.Open(process)) }
		}
	case key.Matches(press, p.keys.filter):
		p.filter.active = true
	case key.Matches(press, p.keys.escape):
		p.filter = input{}
		p.list.filter(nil)
	case key.Matches(press, p.keys.refresh):
		return p.reload()
	default:
		p.cursorMoved = true
		p.list.press(press, p.keys)
	}
	return nil
}

func (p *picker) draw(s screen) []line {
	status := say(calm, "no hang found")
	switch {
	case p.working:
		status = words(say(accent, s.spinner), say(report.Aside, "looking for hangs, stopping nothing"))
	case p.hangs == nil:
		status = nil
	case len(p.hangs) > 0:
		status = say(report.Alarm, strconv.Itoa(len(p.hangs))+" hung")
	}
	if !p.working && p.survey.Unreadable > 0 {
		status = report.Joined(", ", status, say(report.Doubtful, strconv.Itoa(p.survey.Unreadable)+" could not be read"))
	}
	title := words(say(activeTab, " lockspy "), say(heading, "Pick one of "+model.Count(len(p.processes), "process")))
	top := []line{spread(title, slices.Concat(status, spaces(1)), s.width), rule(nil, nil, s.width)}

	var bottom []line
	if p.failure != nil {
		bottom = indent(1, atMost(paragraph(report.Alarm, plainError(p.failure), s.width-2), s.height/3))
	} else if at := p.list.selection(); at.table != nil && s.height >= 20 {
		const height = 2
		command := at.table.names.shorten(p.command(p.processes[at.id.actor.TID]), height*(s.width-2))
		bottom = []line{rule(nil, nil, s.width)}
		for piece := range strings.SplitSeq(ansi.Hardwrap(command, s.width-2, true), "\n") {
			bottom = append(bottom, say(commandLine, " "+piece))
		}
		bottom = exactly(bottom, 1+height)
	}
	empty, clear := "", line(nil)
	if p.filter.query() != "" {
		empty, clear = "No process matches "+p.filter.text+".", hint(p.keys.escape, "clear /"+p.filter.text)
	}
	if p.filter.active {
		bottom = append(bottom, p.filter.draw("/", "command, PID or user; enter opens, esc clears", s.width))
	} else {
		bottom = append(bottom, p.keys.footer(s.width, hint(p.keys.choose, "open"), hint(p.keys.filter, "search"), clear, hint(p.keys.refresh, "refresh")))
	}
	return slices.Concat(top, p.list.draw(s.width, s.height-len(top)-len(bottom), empty), bottom)
}

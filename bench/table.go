package main

import (
	"fmt"
	"strings"
	"time"
)

type table struct {
	title  string
	beside string // what the third column holds
	rows   []row
}

// row is one kind of work. It may give several lines, one for each peer.
type row struct {
	name       string
	measure    func() []line
	debugFiles bool // whether the system's debug files stay visible
}

// line compares lockspy with one other result.
type line struct {
	ours, other result
	goals       []goal
	share       bool // ours is a part of the other, not its rival
}

type goal struct {
	text string
	met  func(ours, other result) bool
}

func compare(ours, other result, goals ...goal) line {
	return line{ours: ours, other: other, goals: goals}
}

func faster(times float64) goal {
	return goal{fmt.Sprintf("%gx faster", times), func(ours, other result) bool { return ratio(other, ours) >= times }}
}

func atMost(times float64) goal {
	return goal{fmt.Sprintf("at most %gx the time", times), func(ours, other result) bool { return ratio(ours, other) <= times }}
}

func memoryAtMost(times float64) goal {
	return goal{fmt.Sprintf("at most %gx the memory", times), func(ours, other result) bool { return ours.mb <= times*other.mb }}
}

func within(margin time.Duration) goal {
	return goal{"within " + duration(margin), func(ours, other result) bool { return ours.time <= other.time+margin }}
}

func under(limit time.Duration) goal {
	return goal{"under " + duration(limit), func(ours, _ result) bool { return ours.time < limit }}
}

func underMB(limit float64) goal {
	return goal{fmt.Sprintf("under %g MB", limit), func(ours, _ result) bool { return ours.mb < limit }}
}

func ratio(a, b result) float64 { return a.time.Seconds() / b.time.Seconds() }

func (t table) heading() string {
	return fmt.Sprintf("\n## %s\n\n| work | lockspy | %s | ratio | goal |\n|---|---|---|---|---|\n", t.title, t.beside)
}

func printLines(work string, lines []line) {
	for _, l := range lines {
		var goals []string
		for _, g := range l.goals {
			if !g.met(l.ours, l.other) {
				g.text = "**missed: " + g.text + "**"
			}
			goals = append(goals, g.text)
		}
		other := strings.TrimPrefix(l.other.name+": "+l.other.String(), ": ")
		fmt.Printf("| %s | %s | %s | %s | %s |\n", work, l.ours, other, l.ratio(), strings.Join(goals, ", "))
		work = ""
	}
}

func (l line) ratio() string {
	if l.share {
		return fmt.Sprintf("%.2f%%", 100*ratio(l.ours, l.other))
	}
	if r := ratio(l.ours, l.other); r >= 1 {
		return fmt.Sprintf("%.3gx the time", r)
	}
	return fmt.Sprintf("%.1fx faster", ratio(l.other, l.ours))
}

func (r result) String() string {
	if r.mb == 0 {
		return duration(r.time)
	}
	return fmt.Sprintf("%s, %.0f MB", duration(r.time), r.mb)
}

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
}

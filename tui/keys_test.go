package tui

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// mash presses keys at random in windows of any size. Every screen must fit, and hold only plain text and colours.
func mash(t *testing.T, r *model.Report, seed uint64) {
	t.Helper()
	keys := strings.Fields("j j j j k g G h l space enter enter enter b esc tab 1 2 3 4 / o 7 backspace ] [ x z y ? pgdown pgup")
	random := rand.New(rand.NewPCG(seed, 1))
	a := offline(r, 80, 24)
	code := &source{lines: slices.Repeat([]string{"\t\t" + reporttest.Headline(r) + "\x1b[2J\r"}, 70)}
	for range 60 {
		switch random.IntN(20) {
		case 0:
			a.Update(tea.WindowSizeMsg{Width: 30 + random.IntN(190), Height: 8 + random.IntN(60)})
		case 1:
			a.Update(a.browser.look(always(r))())
		default:
			a.Update(keyPress(keys[random.IntN(len(keys))]))
		}
		a.browser.sources[a.browser.detail().sourceName()] = code
		lines := strings.Split(a.View().Content, "\n")
		if fills := a.width >= leastWidth && a.height >= leastHeight; fills && len(lines) != a.height {
			t.Fatalf("seed %d: %d lines in a window of %d", seed, len(lines), a.height)
		}
		for _, l := range lines {
			if text := colours.ReplaceAllString(l, ""); ansi.StringWidth(l) > a.width || model.Plain(text) != text {
				t.Fatalf("seed %d: in a window of %d: %q", seed, a.width, l)
			}
		}
	}
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestAnyKeysOnAnyReport(t *testing.T) {
	for seed := range uint64(24) {
		mash(t, reporttest.Random(seed), seed)
	}
	for _, r := range reporttest.Samples() {
		mash(t, r, 0)
	}
	for _, r := range []*model.Report{reporttest.Goroutines(100), reporttest.Hosts(), reporttest.Stalled(), reporttest.Suspicious(), reporttest.Bystander(), {}} {
		mash(t, r, 0)
	}
}

func FuzzBrowse(f *testing.F) {
	for _, seed := range reporttest.Seeds(f) {
		f.Add(seed, uint64(1))
	}
	f.Fuzz(func(t *testing.T, saved []byte, seed uint64) {
		if r, err := model.Read(bytes.NewReader(saved)); err == nil {
			mash(t, r, seed)
		}
	})
}

func largeReports() map[string]*model.Report {
	return map[string]*model.Report{
		"crowd": reporttest.Crowd(10000), "ring": reporttest.Rings(1, 10000), "pairs": reporttest.Rings(5000, 2),
		"tasks": reporttest.Goroutines(100000),
	}
}

// BenchmarkKey draws the screen after each key of a tour through every view of 10,000 threads, or 100,000 tasks.
// It reports the mean and the slowest key, each key at its best of all tours.
func BenchmarkKey(b *testing.B) {
	const inEachView = "j j space pgdown G k g l j enter enter b b / l i n k - 9 backspace backspace backspace backspace backspace backspace c 1 backspace backspace g o r 7 backspace backspace backspace backspace 1 enter j esc z x z tab "
	tour := strings.Fields(strings.Repeat(inEachView, views))
	for name, r := range largeReports() {
		b.Run(name, func(b *testing.B) {
			a := offline(r, 200, 60)
			a.browser.scene.complete()
			best := slices.Repeat([]time.Duration{time.Hour}, len(tour))
			for b.Loop() {
				for i, name := range tour {
					began := time.Now()
					a.Update(keyPress(name))
					a.View()
					best[i] = min(best[i], time.Since(began))
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(tour)), "ms/key")
			b.ReportMetric(slices.Max(best).Seconds()*1000, "ms/slowest-key")
		})
	}
}

func BenchmarkFirstScreen(b *testing.B) {
	for name, r := range largeReports() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				offline(r, 200, 60).View()
			}
		})
	}
}

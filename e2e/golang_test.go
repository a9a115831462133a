package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

// buildGo builds a program under testdata/golang, with this Go or else with a release that .ci/prepare has installed.
func buildGo(t *testing.T, release, program string, flags ...string) string {
	t.Helper()
	tool, binary, cgo := "go", filepath.Join(t.TempDir(), program), "CGO_ENABLED=0"
	if release != "" {
		tool = filepath.Join(fixture.Prepared(t, "go-"+release), "bin", "go")
	}
	if program == "cgo" {
		cgo = "CGO_ENABLED=1"
	}
	build := []string{"env", "-u", "GOROOT", "-C", fixture.Path("golang"), cgo, tool, "build", "-buildvcs=false", "-o", binary}
	fixture.Run(t, slices.Concat(build, flags, []string{"./" + program})...)
	return binary
}

// goFunction returns the outermost function of a goroutine, without its package.
func goFunction(x *model.Index, a *model.Actor) string {
	for _, frame := range slices.Backward(x.Stacks[a.Stack]) {
		if name, ok := strings.CutPrefix(frame.Function, "main."); ok && !frame.Creator {
			return name
		}
	}
	return a.Name
}

// goFunctions returns the goFunction of each of some goroutines, in one line.
func goFunctions(x *model.Index, ids []model.ID) string {
	functions := list.Map(x.ActorsOf(ids), func(a *model.Actor) string { return goFunction(x, a) })
	return strings.Join(slices.Sorted(slices.Values(functions)), " ")
}

// goFindings returns a line for each finding, with its kind and the functions that it blames.
func goFindings(r *model.Report) []string {
	x := model.NewIndex(r)
	return slices.Sorted(slices.Values(list.Map(r.Findings, func(f model.Finding) string { return string(f.Kind) + " " + goFunctions(x, f.Actors) })))
}

func unconfirmedGoCycles(r *model.Report) []string {
	x, cycles := model.NewIndex(r), list.Filter(r.Suspects, func(s model.Suspect) bool { return s.Kind == model.UnconfirmedCycle })
	return slices.Sorted(slices.Values(list.Map(cycles, func(s model.Suspect) string { return goFunctions(x, s.Actors) })))
}

func expectGoFindings(t *testing.T, r *model.Report, want ...string) {
	t.Helper()
	got := goFindings(r)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("findings:\n%s\nwant:\n%s\nnotes: %q", strings.Join(got, "\n"), strings.Join(want, "\n"), r.Sentences())
	}
}

func expectGoHangs(t *testing.T, r *model.Report) {
	t.Helper()
	expectGoFindings(t, r, list.Map([]string{
		"(*account).transfer (*account).transfer", "link link", "bill ship", "lockAll lockAll", "visit visit", "nest nest",
		"(*shardedMap).move (*shardedMap).move", "(*cache[...]).trim", "(*table).report (*table).truncate", "(*table).fill",
		"(*table).copyTo (*table).copyTo", "configure", "(*hub).publish (*hub).tally", "(*hub).dispatch (*hub).offer",
		"(*service).loop (*service).stop", "(*service).handle (*service).shutDown", "(*service).awaitChange (*service).change",
		"exchange exchange", "compute gather", "crawl",
	}, func(functions string) string { return "deadlock " + functions })...)
	if slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Certainty != likely }) {
		t.Error("a finding is proven, though any goroutine may unlock")
	}
}

func expectGoNames(t *testing.T, r *model.Report, want ...string) {
	t.Helper()
	address := regexp.MustCompile(`0x[0-9a-f]+`)
	names := list.Map(r.Resources, func(res model.Resource) string { return address.ReplaceAllString(res.Name, "*") })
	for _, name := range want {
		if !slices.Contains(names, name) {
			t.Errorf("nothing is named %s among %q", name, names)
		}
	}
}

// expectOwnDump compares every parked goroutine's frames with what the runtime prints, which leaves out its own.
func expectOwnDump(t *testing.T, p *fixture.Process, r *model.Report) {
	t.Helper()
	dump, err := strconv.Unquote(p.Ask(""))
	if err != nil {
		t.Fatal(err)
	}
	x, compared := model.NewIndex(r), 0
	call := regexp.MustCompile(`(?m)^(created by \S+|\S+)(?:\(.*\)| in goroutine \d+)?\n\t(\S+)`)
	arguments := regexp.MustCompile(`\([^()]*\)\n`)
	for goroutine := range strings.SplitSeq(dump, "\n\n") {
		number := strings.Fields(goroutine)[1]
		if number == "1" || strings.Contains(goroutine, "main.addBystanders") || strings.Contains(goroutine, "os/signal") {
			continue
		}
		var got, want []string
		for _, match := range call.FindAllStringSubmatch(arguments.ReplaceAllString(goroutine, "\n"), -1) {
			want = append(want, match[1]+" "+match[2])
		}
		for _, f := range x.Stacks[x.Actor(model.ID{Task: fmt.Sprintf("%d/g%s", p.PID, number)}).Stack] {
			if !strings.HasPrefix(f.Function, "runtime.") {
				got = append(got, fmt.Sprintf("%s %s:%d", f.Name(), f.File, f.Line))
			}
		}
		if compared++; !slices.Equal(got, want) {
			t.Errorf("goroutine %s has %q, and by its own dump %q", number, got, want)
		}
	}
	if compared == 0 {
		t.Errorf("no goroutine in the dump: %s", dump)
	}
}

func TestGoReleases(t *testing.T) {
	t.Parallel()
	const stripped = "-ldflags=-s -w"
	for _, build := range []struct {
		release string
		flags   []string
	}{
		{"", nil},
		{"", []string{stripped, "-buildmode=pie", "-trimpath"}},
		{"1.20.14", []string{stripped}},
		{"1.22.12", []string{stripped}},
		{"1.24.9", []string{stripped}},
	} {
		t.Run(build.release+strings.Join(build.flags, " "), func(t *testing.T) {
			t.Parallel()
			binary := buildGo(t, build.release, "scenes", build.flags...)
			hung := fixture.Start(t, binary, "hangs")
			r := fixture.Snapshot(t, hung.Arg())
			expectGoHangs(t, r)
			expectOwnDump(t, hung, r)
			expectGoNames(t, r, "main.hub(*).mu", "main.hub(*).events", "main.service.changed", "main.service.workers", "main.node(*).guard")
			if build.flags == nil {
				expectGoNames(t, r, "main.depot.mu", "main.office.drawer", "main.configured", "main.account(*).mu", "heap mutex *")
			}

			r = fixture.Snapshot(t, fixture.Start(t, binary, "healthy").Arg())
			if expectGoFindings(t, r); r.Verdict != contended {
				t.Errorf("the look-alikes are %s, want contended", r.Verdict)
			}
		})
	}
}

func TestGoService(t *testing.T) {
	t.Parallel()
	binary := buildGo(t, "", "scenes")
	t.Run("core", func(t *testing.T) {
		expectGoHangs(t, fixture.Snapshot(t, fixture.Gcore(t, fixture.Start(t, binary, "hangs").PID)))
	})
	t.Run("stalls", func(t *testing.T) {
		r := fixture.Snapshot(t, "--stalled-after", "200ms", fixture.Start(t, binary, "stalls").Arg())
		expectGoFindings(t, r, "stalled (*account).settle", "stalled awaitLeaked")
	})
	t.Run("busy", func(t *testing.T) {
		p := fixture.Start(t, binary, "busy")
		for range 10 {
			expectGoFindings(t, fixture.Snapshot(t, p.Arg()))
		}
	})
	t.Run("crowd", func(t *testing.T) {
		const sessions = 3000
		r := fixture.Snapshot(t, fixture.Start(t, binary, "crowd", strconv.Itoa(sessions)).Arg())
		x := model.NewIndex(r)
		served := list.Filter(r.Tasks, func(a model.Actor) bool { return goFunction(x, &a) == "(*session).serve" })
		if r.Verdict != healthy || len(served) != sessions || len(r.Resources) > sessions/4 {
			t.Errorf("%s with %d sessions and %d resources", r.Verdict, len(served), len(r.Resources))
		}
	})
	t.Run("unknown release", func(t *testing.T) {
		program, err := os.ReadFile(binary)
		if err != nil {
			t.Fatal(err)
		}
		info := bytes.Index(program, []byte("\xff Go buildinf:"))
		copy(program[info+bytes.Index(program[info:], []byte("go1.")):], "go1.99")
		future := fixture.WriteProgram(t, filepath.Join(t.TempDir(), "future"), program)
		r := fixture.Snapshot(t, fixture.Start(t, future, "hangs").Arg())
		if expectNote(t, r, "Go 1.99"); len(r.Tasks) > 0 || len(r.Findings) > 0 {
			t.Errorf("%d tasks and %d findings, want none", len(r.Tasks), len(r.Findings))
		}
	})
}

// awaitGoFindings looks until a program has got to its hang.
func awaitGoFindings(t *testing.T, p *fixture.Process) (r *model.Report) {
	t.Helper()
	fixture.Until(t, "there is a finding", func() bool {
		r = fixture.Snapshot(t, p.Arg())
		return len(r.Findings) > 0
	})
	return r
}

func TestGoWithC(t *testing.T) {
	t.Parallel()
	binary := buildGo(t, "", "cgo")
	r := awaitGoFindings(t, fixture.Start(t, binary))
	expectGoFindings(t, r, "deadlock main.func1 update")
	expectGoNames(t, r, "engine", "main.state")
	expectGoFindings(t, awaitGoFindings(t, fixture.Start(t, binary, "alone")), "stuck main")
}

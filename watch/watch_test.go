package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// stuck is threads of a process that wait for a lock whose holder is gone.
type stuck struct {
	pid, lock int
	tids      []int
}

var clock int64

func reportOf(hangs ...stuck) *model.Report {
	clock++
	r := &model.Report{Verdict: model.Clear, Observation: model.Observation{Taken: time.Unix(clock, 0), Survey: &model.Survey{Read: 9, Unreadable: 2}}}
	for i, h := range hangs {
		r.Verdict = model.Stuck
		if !slices.ContainsFunc(r.Processes, func(p model.Process) bool { return p.PID == h.pid }) {
			r.Processes = append(r.Processes, model.Process{PID: h.pid, Name: "a\"$(>x)\\\n\xff", Unit: "a.service"})
		}
		id := fmt.Sprint("r", i)
		r.Resources = append(r.Resources, model.Resource{ID: id, Kind: model.Mutex, Key: model.Key{Kind: model.Mutex, Address: model.Address(h.lock)}})
		r.Stacks = append(r.Stacks, model.Stack{{Function: fmt.Sprint("in", h.pid)}})
		r.Findings = append(r.Findings, model.Finding{Kind: model.Stuck, Certainty: model.Proven, Actors: reporttest.IDs(h.tids...)})
		for _, tid := range h.tids {
			r.Threads = append(r.Threads, model.Actor{PID: h.pid, TID: tid, Stack: i, Wait: &model.Wait{Resource: id}})
		}
	}
	return r
}

type look func() (*model.Report, error)

func sees(hangs ...stuck) look {
	return func() (*model.Report, error) { return reportOf(hangs...), nil }
}

// play watches through some looks, and returns the hangs that were shown and the log.
func play(t *testing.T, options Options, looks ...look) (shown []*model.Report, log string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer out.Close()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.CommandTimeout == 0 {
		options.CommandTimeout = time.Minute
	}
	options.Every, options.Log = 2*time.Millisecond, out
	options.Show = func(r *model.Report) error { shown = append(shown, r); return nil }
	options.Look = func(context.Context, []int) (*model.Report, error) {
		if len(looks) == 0 {
			cancel()
			return nil, ctx.Err()
		}
		next := looks[0]
		looks = looks[1:]
		return next()
	}
	_, err = Run(ctx, options)
	must(t, err)
	return shown, contents(t, out.Name())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// sleeper starts a process, and returns its PID and a function that ends it.
func sleeper(t *testing.T) (int, func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sleep", "1000")
	must(t, cmd.Start())
	end := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(end)
	return cmd.Process.Pid, end
}

func TestOnceForEachHang(t *testing.T) {
	a, _ := sleeper(t)
	b, _ := sleeper(t)
	one, nothing := stuck{a, 0x10, []int{1}}, sees()
	timedOut := func() (*model.Report, error) {
		return &model.Report{Verdict: model.Clear, Observation: model.Observation{TimedOut: true}}, nil
	}
	failed := func() (*model.Report, error) { return nil, errors.New("no") }
	for name, c := range map[string]struct {
		looks []look
		want  int
	}{
		"lasting":                 {[]look{nothing, sees(one), sees(one), sees(one), sees(one), sees(one)}, 1},
		"piling up":               {[]look{sees(one), sees(stuck{a, 0x10, []int{2, 1}}), sees(one, stuck{a, 0x10, []int{3}})}, 1},
		"missed":                  {[]look{sees(one), nothing, nothing, sees(one), nothing, sees(one)}, 1},
		"bad looks":               {[]look{sees(one), timedOut, timedOut, timedOut, failed, failed, failed, sees(one)}, 1},
		"over and back":           {[]look{sees(one), nothing, nothing, nothing, sees(one)}, 2},
		"two at once":             {[]look{sees(one, stuck{a, 0x20, []int{2}})}, 1},
		"a second later":          {[]look{sees(one), sees(one, stuck{a, 0x20, []int{2}})}, 2},
		"same lock, two programs": {[]look{sees(one, stuck{b, 0x10, []int{2}})}, 2},
	} {
		dir := t.TempDir()
		shown, _ := play(t, Options{Dir: dir}, c.looks...)
		if saved, _ := os.ReadDir(dir); len(shown) != c.want || len(saved) != c.want {
			t.Errorf("%s: %d shown and %d saved, want %d", name, len(shown), len(saved), c.want)
		}
	}
}

func TestOnlyAHangThatLastsIsActedOn(t *testing.T) {
	pid, _ := sleeper(t)
	one, other, nothing := sees(stuck{pid, 0x10, []int{1}}), sees(stuck{pid, 0x10, []int{2}}), sees()
	// The looks are a second apart.
	for name, c := range map[string]struct {
		looks []look
		runs  int
	}{
		"brief":           {[]look{one, one, nothing}, 0},
		"again and again": {[]look{one, one, nothing, one, one, nothing, one, one}, 0},
		"in turns":        {[]look{one, one, other, other, one, one}, 0},
		"lasting":         {[]look{one, one, one}, 1},
		"lasting longer":  {[]look{one, one, one, one, nothing, one, one, one, one}, 1},
	} {
		dir := t.TempDir()
		// The end of the watch cuts the command short, so it is counted by either of its outcomes.
		shown, log := play(t, Options{Dir: dir, Grace: 2 * time.Second, Command: "exit 3"}, c.looks...)
		if saved, _ := os.ReadDir(dir); len(shown) != 1 || len(saved) != 1 || strings.Count(log, "the command for") != c.runs {
			t.Errorf("%s: %d shown and %d saved; want one of each, and %d commands in: %s", name, len(shown), len(saved), c.runs, log)
		}
	}
}

func TestProvenLeavesOutLikelyFindings(t *testing.T) {
	hang := stuck{os.Getpid(), 0x10, []int{1}}
	likely := func() (*model.Report, error) {
		r := reportOf(hang)
		r.Findings[0].Certainty = model.Likely
		return r, nil
	}
	if shown, _ := play(t, Options{Proven: true}, likely, likely, sees(hang)); len(shown) != 1 || shown[0].Findings[0].Certainty != model.Proven {
		t.Errorf("shown: %+v", shown)
	}
}

func TestSavedReportIsPrivateAndOfOneProcess(t *testing.T) {
	a, _ := sleeper(t)
	b, _ := sleeper(t)
	dir := filepath.Join(t.TempDir(), "new")
	play(t, Options{Dir: dir}, sees(stuck{a, 0x10, []int{1}}, stuck{b, 0x10, []int{2}}))
	paths, _ := filepath.Glob(fmt.Sprintf("%s/*-%d.json", dir, b))
	r, err := model.Read(strings.NewReader(contents(t, paths[0])))
	must(t, err)
	if len(r.Processes) != 1 || len(r.Threads) != 1 || len(r.Resources) != 1 || len(r.Stacks) != 1 || r.Stacks[0][0].Function != fmt.Sprint("in", b) {
		t.Errorf("%+v", r)
	}
	for _, path := range []string{dir, paths[0]} {
		if info, _ := os.Stat(path); info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestCommandGetsFactsAsText(t *testing.T) {
	t.Chdir(t.TempDir())
	pid := os.Getpid()
	command := `echo "$LOCKSPY_PID $LOCKSPY_VERDICT $LOCKSPY_CERTAINTY $LOCKSPY_UNIT" $LOCKSPY_NAME; cmp - "$LOCKSPY_REPORT" && exit 3`
	_, log := play(t, Options{Command: command, Once: true}, sees(stuck{pid, 0x10, []int{1}}))
	if !strings.Contains(log, fmt.Sprint(pid, ` stuck proven a.service a"$(>x)`)) || !strings.Contains(log, "exit status 3") {
		t.Errorf("log: %s", log)
	}
	if _, err := os.Stat("x"); err == nil {
		t.Error("the process's name was run")
	}
}

func TestCommandThatHangsIsEndedWithItsChildren(t *testing.T) {
	t.Chdir(t.TempDir())
	a, _ := sleeper(t)
	b, _ := sleeper(t)
	child := ""
	started := func() (*model.Report, error) {
		fixture.Until(t, "the command runs", func() bool {
			text, _ := os.ReadFile(fmt.Sprint(a))
			child = string(bytes.TrimSpace(text))
			return child != ""
		})
		return reportOf(stuck{b, 0x10, []int{2}}), nil
	}
	command := `trap "" TERM; sleep 1000 & echo $! >$LOCKSPY_PID; wait`
	shown, log := play(t, Options{Command: command}, sees(stuck{a, 0x10, []int{1}}), started)
	if len(shown) != 2 || !strings.Contains(log, "was ended") {
		t.Errorf("%d shown; log: %s", len(shown), log)
	}
	fixture.Until(t, "the command's child has ended", func() bool {
		status, err := os.ReadFile("/proc/" + child + "/status")
		return err != nil || bytes.Contains(status, []byte("State:\tZ"))
	})

	_, log = play(t, Options{Command: "sleep 1000", CommandTimeout: 50 * time.Millisecond, Once: true}, sees(stuck{a, 0x10, []int{1}}))
	if !strings.Contains(log, "was ended") {
		t.Errorf("log: %s", log)
	}
}

func TestUnsavedReportIsNotLost(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "reports")
	hang := stuck{os.Getpid(), 0x10, []int{1}}
	blocked := func() (*model.Report, error) {
		return reportOf(hang), errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600))
	}
	freed := func() (*model.Report, error) { return reportOf(), os.Remove(dir) }
	play(t, Options{Dir: dir}, blocked, sees(hang), freed)
	if saved, _ := os.ReadDir(dir); len(saved) != 1 {
		t.Errorf("saved once there was room: %v", saved)
	}

	_, log := play(t, Options{Dir: dir, Once: true, Command: `echo "ran with [$LOCKSPY_REPORT]"`}, blocked)
	if !strings.Contains(log, "ran with []") || !strings.Contains(log, `"verdict":"stuck"`) {
		t.Errorf("log: %s", log)
	}
}

func TestMetrics(t *testing.T) {
	pid, end := sleeper(t)
	path := filepath.Join(t.TempDir(), "lockspy.prom")
	var during string
	ended := func() (*model.Report, error) {
		during = contents(t, path)
		end()
		return reportOf(), nil
	}
	play(t, Options{Metrics: path}, sees(stuck{pid, 0x10, []int{1, 2}}), sees(), ended)
	labels := fmt.Sprintf(`pid="%d",name="a\"$(>x)\\\\n\\xff",container="",unit="a.service",verdict="stuck",certainty="proven"`, pid)
	for text, wants := range map[string][]string{
		during:            {"lockspy_hung_processes 1", "lockspy_hung_threads{" + labels + "} 2", "lockspy_processes_unreadable 2"},
		contents(t, path): {"lockspy_hung_processes 0", `lockspy_hangs_total{verdict="stuck"} 1`, `lockspy_hangs_total{verdict="deadlock"} 0`},
	} {
		for _, want := range wants {
			if !strings.Contains(text, "\n"+want+"\n") {
				t.Errorf("no line %s in\n%s", want, text)
			}
		}
	}
}

func TestAHangThatEndsDuringALookIsNotNew(t *testing.T) {
	pid, end := sleeper(t)
	other, _ := sleeper(t)
	one, another := stuck{pid, 0x10, []int{1}}, stuck{other, 0x10, []int{2}}
	ends := func() (*model.Report, error) { end(); return reportOf(one, another), nil }
	shown, log := play(t, Options{Command: "exit 3"}, sees(one), ends, sees(another))
	if len(shown) != 2 || shown[1].Processes[0].PID != other || strings.Count(log, "the command for") != 2 {
		t.Errorf("%d shown, want one for each process; log: %s", len(shown), log)
	}
}

func TestEndsWithItsTargets(t *testing.T) {
	pid, end := sleeper(t)
	ends := func() (*model.Report, error) { end(); return reportOf(), nil }
	if shown, log := play(t, Options{PIDs: []int{pid}}, sees(), ends, sees(stuck{pid, 0x10, []int{1}})); len(shown) > 0 || !strings.Contains(log, "has ended") {
		t.Errorf("%d shown; log: %s", len(shown), log)
	}
}

func TestWrongPlacesAreRefusedAtOnce(t *testing.T) {
	for want, options := range map[string]Options{
		"--dir":        {Dir: os.DevNull},
		"--metrics":    {Dir: t.TempDir(), Metrics: "/no/such/folder/lockspy.prom"},
		"regular file": {Dir: t.TempDir(), Metrics: t.TempDir()},
	} {
		if _, err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package watch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lockspy/model"

	"golang.org/x/sys/unix"
)

// metrics keeps a file for the textfile collector of Prometheus's node exporter.
type metrics struct {
	path     string
	hangs    map[model.Verdict]int
	failures int
	survey   model.Survey
	lastLook time.Time
	took     time.Duration
}

func newMetrics(path string) *metrics { return &metrics{path: path, hangs: map[model.Verdict]int{}} }

func (m *metrics) check() error {
	if m.path == "" {
		return nil
	}
	// The file is replaced, which must not happen to /dev/null or a link to it.
	if info, err := os.Lstat(m.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--metrics %s is not a regular file; name one, such as lockspy.prom in the node exporter's textfile directory", m.path)
	}
	if err := unix.Faccessat(unix.AT_FDCWD, filepath.Dir(m.path), unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("cannot write metrics to %s: %w; choose another --metrics", filepath.Dir(m.path), err)
	}
	return nil
}

func (m *metrics) looked(r *model.Report, err error, started time.Time) {
	m.lastLook, m.took = started, time.Since(started)
	if err != nil || r.TimedOut {
		m.failures++
	}
	if r != nil && r.Survey != nil {
		m.survey = *r.Survey
	}
}

func (m *metrics) write(hung map[int]*hungProcess) error {
	if m.path == "" {
		return nil
	}
	var page textfile
	page.single("hung_processes", "gauge", "Processes that cause a hang now.", len(hung))
	page.family("hung_threads", "gauge", "Threads of such a process that cause a hang or are blocked behind one.")
	for _, pid := range slices.Sorted(maps.Keys(hung)) {
		p := hung[pid]
		page.sample(p.threads, "pid", strconv.Itoa(pid), "name", p.described.Name, "container", p.described.Container,
			"unit", p.described.Unit, "verdict", string(p.worst.Kind), "certainty", string(p.worst.Certainty))
	}
	page.family("hangs_total", "counter", "Hangs found since the watch began.")
	for _, verdict := range []model.Verdict{model.Deadlock, model.Stuck, model.Stalled} {
		page.sample(m.hangs[verdict], "verdict", string(verdict))
	}
	page.single("processes_read", "gauge", "Processes that the last look read.", m.survey.Read)
	page.single("processes_unreadable", "gauge", "Processes that the last look could not read.", m.survey.Unreadable)
	page.single("look_failures_total", "counter", "Looks that failed or timed out.", m.failures)
	page.single("look_duration_seconds", "gauge", "How long the last look took.", m.took.Seconds())
	page.single("last_look_timestamp_seconds", "gauge", "When the last look began.", m.lastLook.Unix())
	return replaceFile(m.path, page.Bytes(), 0o644, false) // the exporter runs as another user
}

// textfile writes Prometheus's text format.
type textfile struct {
	bytes.Buffer
	name string // of the current family
}

func (t *textfile) family(name, kind, help string) {
	t.name = "lockspy_" + name
	fmt.Fprintf(t, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", t.name, help, kind)
}

func (t *textfile) single(name, kind, help string, value any) {
	t.family(name, kind, help)
	t.sample(value)
}

// sample takes labels as names and values in turn. The values must be model.Plain.
func (t *textfile) sample(value any, labels ...string) {
	escapes := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	t.WriteString(t.name)
	opening := "{"
	for label := range slices.Chunk(labels, 2) {
		fmt.Fprintf(t, `%s%s="%s"`, opening, label[0], escapes.Replace(label[1]))
		opening = ","
	}
	if len(labels) > 0 {
		t.WriteString("}")
	}
	fmt.Fprintln(t, "", value)
}

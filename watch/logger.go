package watch

import (
	"fmt"
	"io"
	"time"

	"lockspy/model"
)

// logger writes the log. Only printf may be called from several goroutines.
type logger struct {
	out     io.Writer
	failing map[string]bool
}

func newLogger(out io.Writer) *logger { return &logger{out: out, failing: map[string]bool{}} }

func (j *logger) printf(format string, args ...any) {
	fmt.Fprintf(j.out, "lockspy: %s %s\n", time.Now().Format(time.RFC3339), model.Plain(fmt.Sprintf(format, args...)))
}

// noteOutcome logs when a task starts and stops failing, not in every round between.
func (j *logger) noteOutcome(task string, err error) {
	switch {
	case err != nil && !j.failing[task]:
		j.printf("%s failed: %v", task, err)
	case err == nil && j.failing[task]:
		j.printf("%s works again", task)
	}
	j.failing[task] = err != nil
}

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

func (l *logger) printf(format string, args ...any) {
	fmt.Fprintf(l.out, "lockspy: %s %s\n", time.Now().Format(time.RFC3339), model.Plain(fmt.Sprintf(format, args...)))
}

// noteOutcome logs when a task starts and stops failing, not in every round between.
func (l *logger) noteOutcome(task string, err error) {
	switch {
	case err != nil && !l.failing[task]:
		l.printf("%s failed: %v", task, err)
	case err == nil && l.failing[task]:
		l.printf("%s works again", task)
	}
	l.failing[task] = err != nil
}

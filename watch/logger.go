package watch

import (
	"fmt"
	"io"
	"time"

	"lockspy/model"
)

// journal is the log. Only say may be called from several goroutines.
type journal struct {
	out     io.Writer
	failing map[string]bool
}

func newJournal(out io.Writer) *journal { return &journal{out: out, failing: map[string]bool{}} }

func (j *journal) say(format string, args ...any) {
	fmt.Fprintf(j.out, "lockspy: %s %s\n", time.Now().Format(time.RFC3339), model.Plain(fmt.Sprintf(format, args...)))
}

// trouble logs when a task starts and stops failing, not in every round between.
func (j *journal) trouble(task string, err error) {
	switch {
	case err != nil && !j.failing[task]:
		j.say("%s failed: %v", task, err)
	case err == nil && j.failing[task]:
		j.say("%s works again", task)
	}
	j.failing[task] = err != nil
}

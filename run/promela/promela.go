// Package promela writes predicted deadlocks as models for the model checker spin.
//
// A model replays the recorded steps of a deadlock's threads, and of those that they depend on,
// with locks, semaphores and condition variables as variables. It knows nothing of clocks or
// cycles, so spin's search of its schedules is a check on the prediction.
package promela

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"lockspy/run/predict"
)

// Names gives the comments and identifiers of a model. What it returns need not be safe.
type Names interface {
	Object(p *predict.Process, address uint64) string
	Line(stack uint64) string
}

const preface = `/* Potential deadlocks that lockspy predicted: %d.
 *
 *     spin -DFINDING=1 -run -E FILE    "assertion violated" means that the deadlock is reachable
 *     spin -DFINDING=1 -t -p FILE      then prints a schedule that reaches it
 */
#ifndef FINDING
#define FINDING 1
#endif

typedef Lock { bool taken; byte readers; byte queued }

inline lock(l)   { l.queued++; atomic { !l.taken && l.readers == 0 -> l.taken = true; l.queued-- } }
inline mutex(l)  { atomic { !l.taken -> l.taken = true } }
inline unlock(l) { l.taken = false }
inline read(l)   { atomic { !l.taken -> l.readers++ } }
inline read_after_writers(l) { atomic { !l.taken && l.queued == 0 -> l.readers++ } }
inline unread(l) { l.readers-- }
inline sem_wait(s) { atomic { s > 0 -> s-- } }
`

// Write writes one file with a model of each deadlock, of which the macro FINDING picks one.
func Write(w io.Writer, deadlocks []*predict.Deadlock, names Names) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, preface, len(deadlocks))
	for i, d := range deadlocks {
		fmt.Fprintf(out, "\n#if FINDING == %d\n", i+1)
		newModel(d, names).write(out)
		fmt.Fprintln(out, "#endif")
	}
	if len(deadlocks) == 0 {
		fmt.Fprintln(out, "\ninit { skip }")
	}
	return out.Flush()
}

func (m *model) write(out io.Writer) {
	if m.deadlock.Steps == nil {
		fmt.Fprintln(out, "/* The run was too long to keep whole, so this has only the last steps into the deadlock. */")
	}
	for _, declaration := range m.declarations {
		fmt.Fprintf(out, "%s;\n", declaration)
	}
	var stuck []string
	for _, t := range m.threads {
		fmt.Fprintf(out, "\nactive proctype %s() {\n", t.name)
		for _, statement := range t.statements {
			fmt.Fprintf(out, "    %s\n", statement)
		}
		fmt.Fprintln(out, "}")
		if t.party != nil {
			stuck = append(stuck, t.name+"_waits")
		}
	}
	fmt.Fprintf(out, "\n/* timeout: no thread can move. */\nactive proctype deadlock() {\n    timeout -> assert(!(%s))\n}\n", strings.Join(stuck, " && "))
}

// clean keeps a name of the program's from being read as code: it leaves letters, digits and the allowed.
func clean(text, allowed string) string {
	const maxLength = 48
	return strings.Map(func(c rune) rune {
		if c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) || strings.ContainsRune(allowed, c) {
			return c
		}
		return '_'
	}, text[max(len(text)-maxLength, 0):])
}

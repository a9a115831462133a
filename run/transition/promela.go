package transition

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"lockspy/internal/list"
)

const promelaPreface = `/* Deadlocks that lockspy found or predicted: %d.
 *
 *     spin -DFINDING=1 -run -E FILE    "assertion violated" means that the deadlock is reachable
 *     spin -DFINDING=1 -t -p FILE      then prints a schedule that reaches it
 */
#ifndef FINDING
#define FINDING 1
#endif
`

// WritePromela writes one file for spin, in which the macro FINDING picks a system.
func WritePromela(w io.Writer, systems []*System) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, promelaPreface, len(systems))
	for i, s := range systems {
		fmt.Fprintf(out, "\n#if FINDING == %d\n", i+1)
		s.writePromela(out)
		fmt.Fprintln(out, "#endif")
	}
	if len(systems) == 0 {
		fmt.Fprintln(out, "\ninit { skip }")
	}
	return out.Flush()
}

func (s *System) writePromela(out io.Writer) {
	if s.remark != "" {
		fmt.Fprintf(out, "/* %s */\n", s.remark)
	}
	for _, v := range s.variables {
		kind := "byte"
		if v.most() > math.MaxUint8 {
			kind = "int"
		}
		fmt.Fprintf(out, "%s %s = %d;\n", kind, v.name, v.first())
	}
	for _, t := range s.threads {
		fmt.Fprintf(out, "\nactive proctype %s() {\n", t.name)
		for _, step := range t.steps {
			fmt.Fprintf(out, "    %s\n", step.promela())
		}
		fmt.Fprintln(out, "    skip\n}")
	}
	fmt.Fprintf(out, "\n/* timeout: no thread can move. */\nactive proctype deadlock() {\n    timeout -> assert(!(%s))\n}\n", promelaCondition(s.goal))
}

func (s step) promela() string {
	text := s.moves[0].promela() + ";"
	if len(s.moves) > 1 {
		text = "if :: " + strings.Join(list.Map(s.moves, move.promela), " :: ") + " fi;"
	}
	if s.comment != "" {
		text += "  /* " + s.comment + " */"
	}
	return text
}

func (m move) promela() string {
	statements := list.Map(m.updates, func(u update) string {
		switch {
		case u.isFlag:
			return fmt.Sprint(u.name, " = ", u.value)
		case u.value > 0:
			return u.name + "++"
		default:
			return u.name + "--"
		}
	})
	if len(m.guard) > 0 || len(statements) == 0 {
		statements = append([]string{promelaCondition(m.guard)}, statements...)
	}
	if len(statements) == 1 {
		return statements[0]
	}
	return "atomic { " + strings.Join(statements, "; ") + " }"
}

func promelaCondition(conditions []condition) string {
	return conjunction(conditions, "==", " && ", "true")
}

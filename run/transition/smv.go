package transition

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
)

const smvPreface = `-- Deadlocks that lockspy found or predicted: %d.
--
--     NuSMV -coi -dynamic FILE    "is false" means that the deadlock is reachable, by the schedule that follows
--
-- The variable with a thread's name counts its steps. In each round, turn picks a thread and choice one way to take its step.
`

// WriteSMV writes one file for NuSMV, with a module for each system and the invariant that it does not deadlock.
func WriteSMV(w io.Writer, systems []*System) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, smvPreface, len(systems))
	fmt.Fprintln(out, "\nMODULE main")
	for i := range systems {
		fmt.Fprintf(out, "VAR finding%d : system%[1]d;\nINVARSPEC !finding%[1]d.deadlock;\n", i+1)
	}
	for i, s := range systems {
		fmt.Fprintf(out, "\nMODULE system%d\n", i+1)
		s.writeSMV(out)
	}
	return out.Flush()
}

func (s *System) writeSMV(out io.Writer) {
	if s.remark != "" {
		fmt.Fprintln(out, "--", s.remark)
	}
	choices := 1
	var definitions, counters strings.Builder
	cases, deadlock := map[*variable]string{}, smvCondition(s.goal)
	for turn, t := range s.threads {
		var enabled []string
		fmt.Fprintf(&counters, "  init(%s) := 0;\n  next(%[1]s) := case\n", t.name)
		for i, step := range t.steps {
			choices = max(choices, len(step.moves))
			for choice, m := range step.moves {
				name, taken := fmt.Sprintf("%s_step%d", t.name, i), fmt.Sprint("turn = ", turn+1)
				if len(step.moves) > 1 {
					name, taken = fmt.Sprint(name, "_", choice), fmt.Sprint(taken, " & choice = ", choice)
				}
				fmt.Fprintf(&definitions, "  %s := %s = %d & %s;%s\n", name, t.name, i, smvCondition(m.guard), smvComment(step.comment))
				fmt.Fprintf(&counters, "    %s & %s : %d;\n", taken, name, i+1)
				for _, u := range m.updates {
					cases[u.variable] += fmt.Sprintf("    %s & %s : %s;\n", taken, name, u.smv())
				}
				enabled = append(enabled, name)
			}
		}
		fmt.Fprintf(&definitions, "  %s_can_move := %s;\n", t.name, cmp.Or(strings.Join(enabled, " | "), "FALSE"))
		fmt.Fprintf(&counters, "    TRUE : %s;\n  esac;\n", t.name)
		deadlock += " & !" + t.name + "_can_move"
	}

	fmt.Fprintf(out, "IVAR\n  turn : 0..%d;\n  choice : 0..%d;\nVAR\n", len(s.threads), choices)
	for _, t := range s.threads {
		fmt.Fprintf(out, "  %s : 0..%d;\n", t.name, max(len(t.steps), 1))
	}
	for _, v := range s.variables {
		fmt.Fprintf(out, "  %s : 0..%d;\n", v.name, v.most())
	}
	fmt.Fprintf(out, "DEFINE\n%s  deadlock := %s;\nASSIGN\n%s", &definitions, deadlock, &counters)
	for _, v := range s.variables {
		fmt.Fprintf(out, "  init(%s) := %d;\n  next(%[1]s) := case\n%[3]s    TRUE : %[1]s;\n  esac;\n", v.name, v.first(), cases[v])
	}
}

// smv keeps a counter in its range. No run leaves that, but NuSMV checks the states that none reaches too.
func (u update) smv() string {
	switch {
	case u.isFlag:
		return fmt.Sprint(u.value)
	case u.value > 0:
		return fmt.Sprintf("min(%s + 1, %d)", u.name, u.most())
	default:
		return fmt.Sprintf("max(%s - 1, 0)", u.name)
	}
}

func smvCondition(conditions []condition) string { return conjunction(conditions, "=", " & ", "TRUE") }

func smvComment(comment string) string {
	if comment == "" {
		return ""
	}
	return "  -- " + comment
}

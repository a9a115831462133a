package forge

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"lockspy/mutexstate"
)

// Expect compares a decoder's answer with a summary of it, such as "not mine",
// "broken rwlock 0x10000" or "mutex 0x10000, held by 102".
func Expect(t testing.TB, got *mutexstate.Wait, want string) {
	t.Helper()
	if summary := summarise(got); summary != want {
		t.Errorf("got %q, want %q", summary, want)
	}
}

func summarise(w *mutexstate.Wait) string {
	if w == nil {
		return "not mine"
	}
	parts := []string{fmt.Sprintf("%s %s", w.Kind, cmp.Or(w.Name, fmt.Sprintf("%#x", w.At())))}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	if w.IsBroken() {
		parts[0] = "broken " + parts[0]
	}
	add(w.Timed, "timed")
	add(w.Mode != "", "to "+string(w.Mode))
	add(w.Fault != "", string(w.Fault))
	add(w.Ownerless, "ownerless")
	for _, need := range w.Needs {
		add(need.Anyone, "up to anyone")
		add(need.Open, "open")
		for _, h := range need.Holders {
			add(true, fmt.Sprintf("held by %d", cmp.Or(h.TID, h.PID)))
			add(h.Gone, "which is gone")
		}
	}
	return strings.Join(parts, ", ")
}

package ptrace

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEachRefusalNamesItsCause(t *testing.T) {
	const trace, search = 1 << unix.CAP_SYS_PTRACE, 1 << unix.CAP_DAC_READ_SEARCH
	for want, a := range map[string]access{
		"another user":                             {ownUID: 1000, uid: 1001, dumpable: true, yamaScope: 1},
		"not dumpable":                             {ownUID: 1000, uid: 1000},
		"ptrace_scope is 1":                        {ownUID: 1000, uid: 1000, dumpable: true, yamaScope: 1},
		"ptrace_scope is 2":                        {ownUID: 1000, uid: 1000, dumpable: true, yamaScope: 2},
		"ptrace_scope is 3":                        {ownCapabilities: trace | search, dumpable: true, yamaScope: 3},
		"lacks the capability CAP_SYS_PTRACE":      {uid: 1000, dumpable: true},
		"lacks the capability CAP_DAC_READ_SEARCH": {ownCapabilities: trace, uid: 1000, dumpable: true},
		"security module":                          {ownCapabilities: trace | search, dumpable: true},
		"capabilities that lockspy lacks":          {ownUID: 1000, uid: 1000, dumpable: true, capabilities: 1},
	} {
		if got := a.refusal().Error(); !strings.Contains(got, want) || !strings.Contains(got, "try: ") && !strings.Contains(got, "with: ") {
			t.Errorf("%+v: %q lacks %q or a command", a, got, want)
		}
	}
}

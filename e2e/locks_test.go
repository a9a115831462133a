package e2e

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// A build is one way to compile the fixtures.
type build struct {
	name, compiler string
	flags          []string
}

var builds = []build{
	{"optimised", "cc", nil},
	{"unoptimised", "cc", []string{"-O0"}},
	{"static stripped", "cc", []string{"-static", "-s"}},
	{"musl", "musl-gcc", nil},
	{"musl static", "musl-gcc", []string{"-static", "-fno-pie", "-no-pie"}},
}

// runAll runs those of the cases that exist in this build.
func (b build) runAll(t *testing.T, source string, cases []hangCase) {
	binary := fixture.BuildWith(t, b.compiler, source, b.flags...)
	isMusl, isStatic := b.compiler == "musl-gcc", slices.Contains(b.flags, "-static")
	for _, c := range cases {
		if isMusl && c.traits&glibcOnly != 0 || isStatic && c.traits&dynamicOnly != 0 {
			continue
		}
		if c.scenario == "spinning" && slices.Contains(b.flags, "-s") {
			continue // only its function's name tells a spinning thread from a busy one
		}
		if isMusl && c.traits&ownerOnGlibc != 0 {
			c.certainty = likely
		}
		t.Run(c.scenario, func(t *testing.T) {
			t.Parallel()
			c.run(t, !slices.Contains(b.flags, "-s"), binary)
		})
	}
}

func TestMutexes(t *testing.T) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) { b.runAll(t, "locks/mutexes.c", mutexCases) })
	}
}

func TestWaits(t *testing.T) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) { b.runAll(t, "locks/waits.c", waitCases) })
	}
}

func TestWaitsAcrossProcesses(t *testing.T) { builds[0].runAll(t, "locks/processes.c", processCases) }

func TestLockInheritedThroughFork(t *testing.T) {
	binary := fixture.Build(t, "locks/processes.c")

	inherited := hangCase{"forked_while_locked", stuck, proven, [][]string{{"child"}}, nil, []wantedWait{{"child", model.Mutex, "private_lock", "gone", ""}}, 0}
	r := fixture.Snapshot(t, "--tree", inherited.start(t, binary).Arg())
	inherited.check(t, r, true)
	if text := reporttest.Text(r, false); !strings.Contains(text, "holder of parent process") {
		t.Errorf("the parent's thread is not named:\n%s", text)
	}

	kept := hangCase{"forked_by_holder", contended, "", nil, nil, []wantedWait{{"waiter", model.Mutex, "private_lock", "child", ""}}, 0}
	kept.check(t, fixture.Snapshot(t, "--tree", kept.start(t, binary).Arg()), true)
}

// Package alarms tests that lockspy raises no false alarm, and misses no true one. For a long run:
//
//	go test ./e2e/alarms -timeout 0 -v -programs 1000 -seed 5000 -looks 10000
package alarms

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

var (
	programs  = flag.Int("programs", 40, "how many random programs to try with each build")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random program")
)

var builds = []struct {
	name, compiler string
	flags          []string
	banned         trait
}{
	{"glibc", "cc", []string{"-O2"}, 0},
	{"static", "cc", []string{"-O0", "-static", "-s"}, 0},
	{"musl", "musl-gcc", []string{"-O2", "-s"}, glibc},
}

func TestRandomPrograms(t *testing.T) {
	for i, build := range builds {
		t.Run(build.name, func(t *testing.T) {
			var batch []*program
			source := `#include "alarms/random.h"` + "\n"
			for n := range *programs {
				batch = append(batch, newProgram(*firstSeed+uint64(i**programs+n), build.banned))
				source += batch[n].source()
			}
			binary := filepath.Join(t.TempDir(), "random")
			if err := os.WriteFile(binary+".c", []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
			fixture.Run(t, append([]string{build.compiler, "-pthread", "-I", fixture.Path(""), binary + ".c", "-o", binary}, build.flags...)...)
			for _, p := range batch {
				t.Run(p.name(), func(t *testing.T) { p.try(t, binary) })
			}
		})
	}
}

func (p *program) try(t *testing.T, binary string) {
	running := fixture.Start(t, binary, p.name()).Settle()
	if p.isBusy() {
		running.Ask("go")
	}
	const noStop = "without a stop"
	actors := map[int]int{}
	judge := func(how string, r *model.Report) {
		for _, thread := range r.Threads {
			if actor, err := strconv.Atoi(thread.Name); err == nil && !r.Processes[0].Core {
				actors[thread.TID] = actor
			}
		}
		if wrong := p.mistake(r, actors, how != noStop); wrong != "" {
			text := reporttest.Text(r, false)
			t.Fatalf("%s: %s\n%s\n%s", how, wrong, text, p.source())
		}
	}
	judge(noStop, fixture.SnapshotWithoutBPF(t, "--tree", "--no-stop", running.Arg()))
	judge("with stops", fixture.SnapshotWithoutBPF(t, "--tree", running.Arg()))
	judge("live", fixture.Snapshot(t, "--tree", running.Arg()))
	// A core has only one process, and the fixture needs a live leader to find it by.
	if p.kind == threads && p.actors[0].fate != exited {
		if !p.isBusy() {
			running.Settle()
		}
		judge("core", fixture.Snapshot(t, fixture.KernelCore(t, running.PID)))
	}
}

// mistake says what is wrong with a report on the program, given the actor that each TID plays.
func (p *program) mistake(r *model.Report, actors map[int]int, stopped bool) string {
	var cycles [][]int
	accused := map[int]bool{}
	for _, f := range r.Findings {
		var members []int
		for _, id := range f.Actors {
			members = append(members, actors[id.TID])
		}
		if slices.Sort(members); f.Kind == model.Deadlock {
			cycles = append(cycles, members)
			if f.Certainty != model.Proven && p.kind == threads && !p.needsInference() && len(members) > 1 && !slices.ContainsFunc(members, p.parks) && !slices.ContainsFunc(members, p.joins) {
				return fmt.Sprintf("the cycle %v is only %s", members, f.Certainty)
			}
		}
		if f.Certainty == model.Proven && slices.ContainsFunc(members, func(i int) bool { return p.actors[i].traits&rescued != 0 }) {
			return fmt.Sprintf("FALSE ALARM: %v is called proven, and another thread is going to end it", members)
		}
		for _, id := range slices.Concat(f.Actors, f.Blocked) {
			accused[actors[id.TID]] = true
		}
	}
	for _, i := range slices.Sorted(maps.Keys(accused)) {
		if a := p.actors[i]; a.fate == free || a.fate == idle && p.has(free) {
			return fmt.Sprintf("FALSE ALARM: actor %d can proceed", i)
		}
	}
	if p.needsInference() && !stopped { // a lock's address may be in a register that only a stop gives
		return ""
	}
	// A hand-off is no hang. It may be taken for a likely one only while the unlock that is to come is not seen.
	seen := slices.IndexFunc(p.actors, func(a actor) bool { return a.traits&handedOff != 0 })
	if accused[seen] {
		seen = -1
	}
	for i, a := range p.actors {
		if a.fate == hung && !accused[i] && !p.leadsTo(i, seen) {
			return fmt.Sprintf("actor %d hangs and is in no finding", i)
		}
	}
	want := slices.DeleteFunc(slices.Clone(p.cycles), func(cycle []int) bool { return cycle[0] == seen })
	if slices.SortFunc(cycles, slices.Compare); !slices.EqualFunc(cycles, want, slices.Equal) {
		return fmt.Sprintf("cycles %v, want %v", cycles, want)
	}
	if !p.has(free) && len(r.Findings) == 0 {
		return "nobody can proceed, and there is no finding"
	}
	return ""
}

// leadsTo reports whether an actor is another, or waits behind it.
func (p *program) leadsTo(actor, other int) bool {
	for step := 0; step < len(p.actors) && actor != other; step++ {
		actor = p.actors[actor].holder
	}
	return actor == other
}

// parks reports whether the kernel may refuse an actor's lock, so that its wait has to be inferred.
func (p *program) parks(actor int) bool { return strings.Contains(p.actors[actor].init, "INHERIT") }

// joins reports whether an actor waits in a join, which another thread could cancel.
func (p *program) joins(actor int) bool {
	return strings.Contains(p.actors[actor].wait, "pthread_join")
}

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

// runShapes checks that "left" is blamed in the scenarios where it holds the lock, and that nobody is where it only seems to.
func runShapes(t *testing.T, binary, holding, seeming string) {
	check := func(c hangCase) {
		t.Run(c.scenario, func(t *testing.T) { c.check(t, fixture.Snapshot(t, c.start(t, binary).Arg()), false) })
	}
	for scenario := range strings.FieldsSeq(holding) {
		c := hangCase{scenario: scenario, verdict: deadlock, certainty: likely, causes: pair}
		if scenario == "twice" {
			c.causes = leftOnly
		}
		check(c)
	}
	for scenario := range strings.FieldsSeq(seeming) {
		check(hangCase{scenario: scenario, verdict: contended})
	}
}

// forBuilds runs a test on a source as each of some command lines compiles it.
func forBuilds(t *testing.T, source string, test func(t *testing.T, binary string), commands ...string) {
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			argv := strings.Fields(command)
			test(t, fixture.BuildWith(t, argv[0], source, argv[1:]...))
		})
	}
}

func TestInferredHolders(t *testing.T) {
	const holding = `holds_by_name holds_by_argument holds_by_pointer holds_by_wrapper holds_by_blind_wrapper holds_by_index
		holds_for_good holds_again holds_past_callback holds_after_trying holds_in_loop holds_in_cold_part holds_in_switch
		holds_either chose_to_hold tried_and_got holds_past_callees_callback kept_for_caller twice`
	const seeming = `chose_not_to free_after_use free_by_name free_before_use free_by_wrapper free_by_callback free_by_other_name
		free_on_one_way free_between_rounds lent_by_callee left_by_callee has_another
		left_to_callback left_to_new_thread left_to_worker`
	forBuilds(t, "locks/holders.c", func(t *testing.T, binary string) { runShapes(t, binary, holding, seeming) },
		"cc -O0", "cc -O1 -fno-plt", "cc -O2 -s", "cc -O3 -fno-pie -no-pie", "cc -Os -fcf-protection -Wl,-z,now", "cc -O2 -static -s",
		"clang-14 -O0", "clang-14 -O2 -s", "clang-14 -O3 -fno-pie -no-pie",
		"musl-gcc -O0 -DPLAIN", "musl-gcc -O2 -DPLAIN", "musl-gcc -O2",
		"musl-gcc -O2 -DPLAIN -static -fno-pie -no-pie -s", "musl-gcc -O0 -DPLAIN -static -s", "musl-gcc -O2 -static -s")
}

func TestInferredHolderWithoutSectionHeaders(t *testing.T) {
	const offsetOfHeaders = 0x28
	binary := fixture.Build(t, "locks/holders.c")
	image, err := os.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	clear(image[offsetOfHeaders:][:8])
	runShapes(t, fixture.WriteProgram(t, binary, image), "holds_by_argument", "free_after_use")
}

func TestInferredHoldersInCPlusPlus(t *testing.T) {
	forBuilds(t, "locks/guards.cc", func(t *testing.T, binary string) {
		runShapes(t, binary, "guard returned_guard notifying_guard", "ended_guard unlocked_guard deferred_guard guard_unlocked_by_listener")
	}, "c++ -O0 -std=c++17", "c++ -O2 -std=c++17 -s", "clang++-14 -O0 -std=c++17", "clang++-14 -O2 -std=c++17")
}

func TestInferredHoldersInRust(t *testing.T) {
	const holding, seeming = "guard reader initialiser", "dropped_guard dropped_reader"
	for _, b := range []struct{ flags, holding, seeming string }{
		{"-Copt-level=0", holding, seeming},
		{"-Copt-level=1", holding, seeming},
		{"-Copt-level=3 -Cpanic=abort", holding, seeming},
		{"-Copt-level=3 -Cstrip=symbols", "guard", "dropped_guard"}, // without names only a Mutex is known for a lock
	} {
		t.Run(b.flags, func(t *testing.T) {
			t.Parallel()
			binary := filepath.Join(t.TempDir(), "guards")
			fixture.Run(t, append([]string{"rustc", "--edition", "2021", "-o", binary, fixture.Path("locks/guards.rs")}, strings.Fields(b.flags)...)...)
			runShapes(t, binary, b.holding, b.seeming)
		})
	}
}

func TestARustGuardThatLivesToTheEndOfItsStatement(t *testing.T) {
	for _, level := range []string{"0", "1", "3"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			binary := filepath.Join(t.TempDir(), "temporaries")
			fixture.Run(t, "rustc", "--edition", "2021", "-Copt-level="+level, "-o", binary, fixture.Path("locks/temporaries.rs"))
			for shape, want := range map[string]model.Verdict{"a": model.Deadlock, "b": model.Deadlock, "c": model.Deadlock, "d": model.Deadlock, "e": model.Contended} {
				target := fixture.Start(t, binary, shape)
				var r *model.Report
				fixture.Until(t, "it waits for a lock", func() bool { r = fixture.Snapshot(t, target.Arg()); return r.Verdict != model.Clear })
				if r.Verdict != want {
					t.Errorf("%s is %s, want %s", shape, r.Verdict, want)
				}
			}
		})
	}
}

package e2e

import (
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestRunSeesTheOrderThatDescriptorsForce(t *testing.T) {
	for _, b := range []build{{"plain", "cc", nil}, {"fortified", "cc", []string{"-O2", "-D_FORTIFY_SOURCE=2"}}, {"musl", "musl-gcc", nil}} {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			program := fixture.BuildWith(t, b.compiler, "run/streams.c", b.flags...)
			expect := func(bugs int, args string) {
				t.Run(args, func(t *testing.T) {
					expectPotential(t, underRun(t, append([]string{program}, strings.Fields(args)...)...), bugs, model.Likely)
				})
			}
			for _, how := range []string{
				"pipe read", "pipe vector", "pipe close", "pipe poll", "pipe select", "pipe epoll", "dup read", "eventfd read", "eventfd counter",
				"eventfd epoll", "socketpair message", "socketpair close", "tcp message", "tcp close", "reply read", "unix read", "udp message",
			} {
				expect(0, how+" after")
				expect(1, how+" before")
			}
			for _, args := range []string{
				"pipe read twice", "pipe poll twice", "socketpair message twice", "pipe read then-closes", "tcp read then-closes",
				"pipe read elsewhere", "eventfd read elsewhere", "tcp read elsewhere",
			} {
				expect(1, args)
			}
		})
	}
}

// Their read and write are not in libc.so, and must not be taken for a library's own.
func TestRunSeesDescriptorsThroughLibpthreadAndASanitizer(t *testing.T) {
	for _, flags := range [][]string{withGlibc(t, "2.28").flags, {"-fsanitize=address"}} {
		program := fixture.Build(t, "run/streams.c", flags...)
		expectPotential(t, underRun(t, program, "pipe", "read", "after"), 0, model.Likely)
		expectPotential(t, underRun(t, program, "pipe", "read", "before"), 1, model.Likely)
	}
}

func TestRunSeesTheOrderThatOpenMPForces(t *testing.T) {
	t.Parallel()
	program, loader := fixture.Build(t, "run/openmp.c", "-fopenmp"), fixture.Build(t, "run/loader.c")
	byClang := fixture.BuildWith(t, "clang-14", "run/openmp.c", "-fopenmp")
	for mode, bugs := range map[string]int{"barrier": 0, "same_phase": 1, "loop": 0, "nowait": 1, "regions": 0} {
		t.Run(mode, func(t *testing.T) {
			expectPotential(t, underRun(t, program, mode), bugs, model.Likely)
			expectPotential(t, underRun(t, byClang, mode), bugs, model.Likely)
			plugIn := fixture.Build(t, "run/openmp.c", "-fopenmp", "-shared", "-fPIC", "-DLIBRARY="+mode)
			expectPotential(t, underRun(t, loader, plugIn), bugs, model.Likely)
		})
	}
}

func TestRunLetsAReaperJoinUnderItsLock(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "run/reaper.c")
	expectPotential(t, underRun(t, program), 0, model.Likely)
	expectPotential(t, underRun(t, program, "careless"), 1, model.Likely)
}

func TestRunPredictsCyclesOfSpinlocks(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "run/spinlocks.c")
		for _, mode := range []string{"tried", "renewed"} {
			expectPotential(t, underRun(t, program, mode), 0, model.Likely)
		}
		for _, lock := range expectPotential(t, underRun(t, program, "inversion"), 1, model.Likely).Resources {
			if lock.Kind != model.Spinlock || lock.Name != "queue" && lock.Name != "stats" {
				t.Errorf("%+v", lock)
			}
		}
	}
}

func TestRunPredictsCyclesOfPythonLocks(t *testing.T) {
	t.Parallel()
	fixture.Need(t, "python3")
	python, program := strings.TrimSpace(fixture.Run(t, "python3", "-c", "import sys; print(sys.executable)")), fixture.Path("run/orders.py")
	for mode, bugs := range map[string]int{
		"plain": 1, "reentrant": 1, "event-too-early": 1, "tried": 0, "timed": 0, "event": 0, "event-set-already": 0,
		"queue": 0, "lock-as-signal": 0, "pipe": 0, "joined": 0, "reused": 0, "library": 0,
		"simple-queue": 0, "simple-queue-too-early": 1, "copied-pipe": 0,
	} {
		t.Run(mode, func(t *testing.T) {
			result := underRun(t, python, program, mode)
			r := expectPotential(t, result, bugs, model.Likely)
			if alone := fixture.Exec(t, python, program, mode); result.Stderr != alone.Stderr {
				t.Errorf("it prints %q, and alone %q", result.Stderr, alone.Stderr)
			}
			for _, f := range r.Findings {
				for _, order := range f.Orders {
					if site := r.Stacks[order.WantsAt].Site(); !strings.Contains(sourceLine(t, site), "# "+site.Function+" wants") {
						t.Errorf("it waits at %+v", site)
					}
				}
			}
		})
	}
}

func TestRunEndsACycleOfSpinlocksButNoContention(t *testing.T) {
	fixture.NeedRoot(t)
	program := fixture.Build(t, "run/spinlocks.c")
	expectOutput(t, underRun(t, "--timeout", "2m", program, "hung"), 1, `"verdict":"deadlock"`, "The command was ended")
	expectOutput(t, underRun(t, "--end-likely", "--timeout", "2s", program, "contended"), 124, `"findings":[]`)
}

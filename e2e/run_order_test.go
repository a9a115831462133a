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

func TestRunSeesTheOrderThatOpenMPForces(t *testing.T) {
	t.Parallel()
	program, loader := fixture.Build(t, "run/openmp.c", "-fopenmp"), fixture.Build(t, "run/loader.c")
	for mode, bugs := range map[string]int{"barrier": 0, "same_phase": 1, "loop": 0, "nowait": 1, "regions": 0} {
		t.Run(mode, func(t *testing.T) {
			expectPotential(t, underRun(t, program, mode), bugs, model.Likely)
			plugIn := fixture.Build(t, "run/openmp.c", "-fopenmp", "-shared", "-fPIC", "-DLIBRARY="+mode)
			expectPotential(t, underRun(t, loader, plugIn), bugs, model.Likely)
		})
	}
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

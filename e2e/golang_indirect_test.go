package e2e

import (
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestAPartnerBehindAnIndirectCallIsAWayOut(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"", "1.20.14"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			r := fixture.Snapshot(t, fixture.Start(t, buildGo(t, release, "indirect", "-ldflags=-s -w")).Arg())
			expectGoFindings(t, r, "deadlock (*outbox).deliver (*outbox).post", "deadlock answer answer")
			x := model.NewIndex(r)
			for _, f := range r.Findings {
				if goFunction(x, x.Actor(f.Actors[0])) == "answer" && !strings.Contains(f.Cause, "waits to receive") {
					t.Errorf("a cycle of receives has the cause %q", f.Cause)
				}
			}
		})
	}
}

func TestAPartnerThatIsYetToBeFetchedLeavesACycleUnconfirmed(t *testing.T) {
	t.Parallel()
	for release, flag := range map[string]string{"": "-buildmode=pie", "1.20.14": "-trimpath"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			binary := buildGo(t, release, "stored", "-ldflags=-s -w", flag)
			for scene, waker := range map[string]string{
				"interface": "(*outbox).Drain", "assertion": "(*outbox).Drain", "map": "(*registry).sweep",
				"closure": "setUp.func", "handler": "setUp.func", "argument": "setUp.func", "lookup": "setUp.func", "spawn": "", "deep": "(*outbox).flushOne",
				"beside": "", "successor": "takeOver", "helper": "",
			} {
				t.Run(scene, func(t *testing.T) {
					r := fixture.Snapshot(t, fixture.Start(t, binary, scene).Arg())
					expectGoFindings(t, r)
					expectHeadline(t, r, "call of main."+waker)
				})
			}
			for _, scene := range []string{"elsewhere", "newcomer", "address"} {
				t.Run(scene, func(t *testing.T) {
					expectGoFindings(t, fixture.Snapshot(t, fixture.Start(t, binary, scene).Arg()), "deadlock (*outbox).deliver (*outbox).post")
				})
			}
		})
	}
}

func TestAChannelThatASleeperWillFetchLeavesACycleUnconfirmed(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"", "1.20.14"} {
		binary := buildGo(t, release, "fetched", "-ldflags=-s -w")
		for _, way := range []string{
			"lookup", "range", "field", "assertion", "getter", "message", "receiver",
			"handler", "field handler", "range handler", "registry handler", "getter handler", "deep handler", "callback",
		} {
			t.Run(release+way, func(t *testing.T) {
				r := fixture.Snapshot(t, fixture.Start(t, binary, way).Arg())
				expectGoFindings(t, r)
				expectHeadline(t, r, "call of main.")
			})
		}
		for lookAlike, cycle := range map[string]string{"replies": "manage serve", "new": "manage serve", "new handler": "manage serve", "context": "collect offer"} {
			t.Run(release+lookAlike, func(t *testing.T) {
				expectGoFindings(t, fixture.Snapshot(t, fixture.Start(t, binary, lookAlike).Arg()), "deadlock "+cycle)
			})
		}
	}
}

func TestReflectionAndLargeHeapsAreADoubtOnlyWithCodeForAWayOut(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"", "1.20.14"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			// Code that is merely there counts in a large heap, so the large one without a way out has a build of its own.
			binary, plain := buildGo(t, release, "unseen", "-ldflags=-s -w", "-tags=ways"), buildGo(t, release, "unseen", "-ldflags=-s -w")
			expectGoFindings(t, fixture.Snapshot(t, fixture.Start(t, plain, "large").Arg()), "deadlock (*outbox).deliver (*outbox).post")
			for scene, waker := range map[string]string{
				"select": "selectLater", "receive": "receiveLater", "call": "(*outbox).Drain", "far closure": "", "far method": "",
				"other select": "none", "other call": "none",
			} {
				t.Run(scene, func(t *testing.T) {
					r := fixture.Snapshot(t, fixture.Start(t, binary, scene).Arg())
					if waker == "none" {
						expectGoFindings(t, r, "deadlock (*outbox).deliver (*outbox).post")
						return
					}
					expectGoFindings(t, r)
					expectHeadline(t, r, "call of main."+waker)
				})
			}
		})
	}
}

package report_test

import (
	"slices"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/report"
)

func TestWaitTreeHoldsEachWaiterOnceAndUnderItsHolder(t *testing.T) {
	for seed := range uint64(200) {
		r := reporttest.Random(seed)
		r.Findings = nil
		x, times := report.NewView(r), map[int]int{}
		var visit func(above, b *report.Branch)
		visit = func(above, b *report.Branch) {
			for _, thread := range b.Threads {
				times[thread.TID]++
				if above != nil && above.Threads != nil &&
					!slices.ContainsFunc(x.Blockers(thread), func(h model.Holder) bool { return h.TID == above.Threads[0].TID }) {
					t.Fatalf("seed %d: thread %d does not wait for the one above it", seed, thread.TID)
				}
			}
			for _, below := range b.Below {
				visit(b, below)
			}
		}
		for _, root := range x.WaitTree() {
			visit(nil, root)
		}
		for _, thread := range r.Threads {
			if n := times[thread.TID]; n > 1 || n == 0 && thread.Wait != nil {
				t.Fatalf("seed %d: thread %d is in the tree %d times", seed, thread.TID, n)
			}
		}
	}
}

func TestEachLinkOfAChainLeadsToTheNext(t *testing.T) {
	for seed := range uint64(200) {
		x := report.NewView(reporttest.Random(seed))
		chains := x.LongestChains()
		for i := range x.Findings {
			ofFinding, _ := x.ChainsOf(&x.Findings[i])
			chains = append(chains, ofFinding...)
		}
		for _, chain := range chains {
			for i, link := range chain.Links {
				next := chain.Links[(i+1)%len(chain.Links)]
				if (i < len(chain.Links)-1 || chain.Closed) && link.Holder.TID != next.Threads[0].TID {
					t.Fatalf("seed %d: link %d leads to thread %d, not %d", seed, i, link.Holder.TID, next.Threads[0].TID)
				}
			}
		}
	}
}

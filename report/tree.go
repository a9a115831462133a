package report

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
)

// Branch is a node of the wait tree: everything below it waits for it.
// It is a finding, a resource that no thread of the report holds, or some threads.
type Branch struct {
	Finding  *model.Finding
	Resource *model.Resource
	Threads  Group
	Below    []*Branch
	// Behind counts the threads below it.
	Behind int
}

// WaitTree arranges the threads by who blocks whom: findings first, then whatever blocks the most.
// A thread appears once, under the first of its holders; one that neither waits nor blocks is left out.
func (x *View) WaitTree() []*Branch {
	g := treeBuilder{x: x, placed: make(map[*model.Actor]bool, len(x.AllActors())), visited: map[*model.Resource]bool{}, hung: true}
	for _, a := range x.Hung() {
		g.placed[a] = x.IsCause(a.ID())
	}
	var findings, roots []*Branch
	for i := range x.Findings {
		if f := &x.Findings[i]; !f.Kind.IsFromRecording() {
			findings = append(findings, g.branch(&Branch{Finding: f}, x.ActorsOf(f.Actors)))
		}
	}

	g.hung, g.visited = false, map[*model.Resource]bool{}
	addRoot := func(t *model.Actor) {
		g.placed[t] = true
		roots = append(roots, g.branch(&Branch{Threads: Group{t}}, g.claimWaiters(t)))
	}
	for _, t := range x.AllActors() {
		if !g.placed[t] && t.Wait == nil && slices.ContainsFunc(x.Holdings(t), g.isAwaited) {
			addRoot(t)
		}
	}
	for _, r := range x.Awaited() {
		if !x.IsPresent(x.LeadOf(r.Holders, nil)) && g.isAwaited(r) {
			roots = append(roots, g.branch(&Branch{Resource: r}, g.claim(x.Waiters(r))))
		}
	}
	// What is left waits in cycles that are no deadlock, such as those of timed waits.
	for _, t := range x.AllActors() {
		if !g.placed[t] && t.Wait != nil {
			if first := x.chain(Group{t}).Links[0].Threads[0]; !g.placed[first] {
				addRoot(first)
			}
			if !g.placed[t] {
				addRoot(t)
			}
		}
	}
	slices.SortStableFunc(roots, func(a, b *Branch) int { return b.weight(x) - a.weight(x) })
	return append(findings, roots...)
}

// weight orders the roots. It puts contention before idle waits.
func (b *Branch) weight(x *View) int {
	if slices.ContainsFunc(b.Below, func(below *Branch) bool { return x.WaitsForLock(below.Threads[0]) }) {
		return len(x.AllActors()) + b.Behind
	}
	return b.Behind
}

// treeBuilder builds a wait tree, and remembers which actors have their place in it.
type treeBuilder struct {
	x       *View
	placed  map[*model.Actor]bool
	visited map[*model.Resource]bool
	hung    bool // whether the branches being built belong to findings
}

func (g *treeBuilder) isAwaited(r *model.Resource) bool {
	return !g.visited[r] && slices.ContainsFunc(g.x.Waiters(r), func(t *model.Actor) bool { return !g.placed[t] })
}

// claim returns those of some threads that have no place yet, and gives them one.
func (g *treeBuilder) claim(threads []*model.Actor) []*model.Actor {
	return list.Filter(threads, func(t *model.Actor) bool {
		free := !g.placed[t]
		g.placed[t] = true
		return free
	})
}

func (g *treeBuilder) claimWaiters(holder *model.Actor) []*model.Actor {
	waiters := g.claim(g.x.QueuedBehind(holder))
	for _, r := range g.x.Holdings(holder) {
		if !g.visited[r] {
			g.visited[r] = true
			waiters = append(waiters, g.claim(list.Filter(g.x.Waiters(r), func(t *model.Actor) bool {
				escapes := g.hung && r.Any && g.x.FindingOf(t) == nil
				return !t.IsQueued() && !escapes
			}))...)
		}
	}
	return waiters
}

// branch hangs threads below b, and their waiters below them. Threads that block nobody are grouped.
func (g *treeBuilder) branch(b *Branch, threads []*model.Actor) *Branch {
	var leaves []*model.Actor
	for _, t := range threads {
		if waiters := g.claimWaiters(t); len(waiters) > 0 {
			b.Below = append(b.Below, g.branch(&Branch{Threads: Group{t}}, waiters))
		} else {
			leaves = append(leaves, t)
		}
	}
	for _, group := range g.x.BySite(leaves) {
		b.Below = append(b.Below, &Branch{Threads: group})
	}
	for _, below := range b.Below {
		b.Behind += len(below.Threads) + below.Behind
	}
	return b
}

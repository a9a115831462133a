package model

import (
	"fmt"
	"slices"
)

// check finds the first thing that a report refers to and lacks, or in which it contradicts itself.
func (r *Report) check(format int) error {
	c := checker{report: r, actors: map[ID]bool{}, resources: map[string]bool{}}
	c.expect(format == Format, "its format is missing or %d", format)
	for i := range r.Resources {
		resource := &r.Resources[i]
		c.expect(!c.resources[resource.ID], "resource %q is listed twice", resource.ID)
		c.resources[resource.ID] = true
		c.holders(resource.Holders)
		for _, need := range resource.Needs {
			c.holders(need.Holders)
		}
	}
	for a := range r.Actors() {
		c.actor(a)
	}
	for _, finding := range r.Findings {
		c.finding(finding)
	}
	if r.Lint != nil {
		c.orders(r.Lint.Orders)
	}
	for _, suspect := range r.Suspects {
		c.expect(len(suspect.Actors) > 0, "a suspect of the kind %q has no threads", suspect.Kind)
		c.ids(suspect.Actors)
	}
	c.expect(r.Verdict.isKnown(), "%q is no verdict", r.Verdict)
	c.expect(r.Verdict.isFinding() == (len(r.Findings) > 0), "the verdict %q does not agree with its findings", r.Verdict)
	return c.err
}

type checker struct {
	report    *Report
	actors    map[ID]bool
	resources map[string]bool
	err       error
}

func (c *checker) expect(holds bool, format string, subject any) {
	if !holds && c.err == nil {
		c.err = fmt.Errorf(format, subject)
	}
}

func (c *checker) stack(i int) {
	c.expect(i >= 0 && i < len(c.report.Stacks), "stack %d is missing", i)
}

func (c *checker) resource(id string) { c.expect(c.resources[id], "resource %q is missing", id) }

func (c *checker) ids(ids []ID) {
	for _, id := range ids {
		c.expect(c.actors[id], "thread %v is missing", id)
	}
}

func (c *checker) holders(holders []Holder) {
	for _, holder := range holders {
		if holder.TakenAt != nil {
			c.stack(*holder.TakenAt)
		}
	}
}

func (c *checker) actor(a *Actor) {
	c.expect(!c.actors[a.ID()], "thread %v is listed twice", a.ID())
	c.actors[a.ID()] = true
	for _, sample := range a.Samples {
		c.stack(sample)
	}
	if c.stack(a.Stack); a.Wait != nil {
		for _, id := range a.Wait.Resources() {
			c.resource(id)
		}
	}
}

func (c *checker) orders(orders []Order) {
	for _, order := range orders {
		c.resource(order.Held)
		c.resource(order.Wants)
		c.stack(order.HeldAt)
		c.stack(order.WantsAt)
	}
}

func (c *checker) finding(f Finding) {
	c.expect(f.Kind.isFinding(), "%q is no kind of finding", f.Kind)
	c.expect(f.Certainty == Proven || f.Certainty == Likely, "%q is no certainty", f.Certainty)
	c.expect(len(f.Actors) > 0, "a %s finding has no threads", f.Kind)
	c.ids(slices.Concat(f.Actors, f.Blocked))
	c.orders(f.Orders)
	if c.expect((f.Kind == Race) == (f.Conflict != nil), "a %s finding does not agree with its conflict", f.Kind); f.Conflict != nil {
		for _, a := range f.Conflict.Accesses {
			c.ids([]ID{a.ID()})
			c.stack(a.Stack)
		}
		c.holders([]Holder{{TakenAt: f.Conflict.AllocatedAt}})
	}
	for _, step := range f.Schedule {
		if step.Resource != "" {
			c.resource(step.Resource)
		}
		c.stack(step.Stack)
	}
}

package static

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/objfile/symbolize"
)

// builder makes one report of the faults of several files.
type builder struct {
	*model.Report
	// reported has the places in the source of each finding so far. Inlining and shared libraries repeat them.
	reported map[string]bool

	// These belong to the file that is being added.
	*checker
	pid       int
	resources map[*object]string
}

func newBuilder() *builder {
	return &builder{Report: &model.Report{Verdict: model.Clear, Lint: &model.Lint{}}, reported: map[string]bool{}}
}

func (b *builder) add(c *checker, allOrders bool) {
	main := c.image.Main()
	b.checker, b.pid, b.resources = c, len(b.Processes)+1, map[*object]string{}
	b.Processes = append(b.Processes, model.Process{PID: b.pid, Name: path.Base(main.Path), Executable: main.Path, NotRun: true})
	for _, f := range c.check() {
		if key := b.keyOf(f); !b.reported[key] {
			b.reported[key], b.Findings = true, append(b.Findings, b.finding(f))
		}
	}
	if allOrders {
		for _, e := range c.lockGraph().edges {
			b.Lint.Orders = append(b.Lint.Orders, b.order(e.orders[0].party(e.orders[0].use)))
		}
	}
	b.addCoverage()
}

// keyOf tells a fault by the lines that take and ask for its locks.
func (b *builder) keyOf(f fault) string {
	places := list.Map(f.parties, func(p party) string {
		held, wanted := b.stackOf(p.heldAt), b.stackOf(p.wantsAt)
		if f.kind == model.LeakedLock { // one return may keep several locks
			return placeOf(wanted)
		}
		return fmt.Sprint(b.text(p.holds), placeOf(held), b.text(p.wants), placeOf(wanted))
	})
	slices.Sort(places)
	return string(f.kind) + strings.Join(places, "\n")
}

func nameOf(f model.Frame) string { return cmp.Or(f.Function, f.Place()) }

func placeOf(s model.Stack) string { return s.Site().Function + " " + s.Site().Place() }

func (b *builder) finding(f fault) model.Finding {
	wording := wordingOf(f.kind)
	finding := model.Finding{Kind: model.Potential, Certainty: model.Likely, Flaw: f.kind, Cause: wording.cause, Cure: wording.cure}
	for _, p := range f.parties {
		order := b.order(p)
		if order.Returns = f.kind == model.LeakedLock; p.heldAt == nil {
			order.Owes = wording.owes
		}
		// A call path stands in for the thread, and is named after its outermost function.
		stack := b.Stacks[order.WantsAt]
		outermost := stack[len(stack)-1]
		if own := stack.Folded(); len(own) > 0 {
			outermost = own[len(own)-1]
		}
		order.Task = fmt.Sprintf("path %d", len(b.Tasks)+1)
		b.Tasks = append(b.Tasks, model.Actor{PID: b.pid, Task: order.Task, Name: nameOf(outermost), Stack: order.WantsAt, Doing: "could hang"})
		finding.Actors, finding.Orders = append(finding.Actors, order.ID()), append(finding.Orders, order)
	}
	return finding
}

func (b *builder) order(p party) model.Order {
	b.Stacks = append(b.Stacks, b.stackOf(p.heldAt), b.stackOf(p.wantsAt))
	return model.Order{Held: b.resource(p.holds), HeldAt: len(b.Stacks) - 2, Wants: b.resource(p.wants), WantsAt: len(b.Stacks) - 1}
}

func (b *builder) stackOf(calls []uint64) model.Stack {
	return symbolize.Path(list.Map(calls, func(pc uint64) symbolize.Call {
		module := b.image.ModuleAt(pc)
		return symbolize.Call{Binary: module.Binary, Address: pc - module.Bias}
	}))
}

func (b *builder) text(o *object) string {
	switch o = cmp.Or(o.same, o); {
	case o.sort == disasm.Thread:
		start := b.stackOf([]uint64{o.address})
		return "the thread that runs " + nameOf(start[len(start)-1])
	case o.address != 0:
		return b.names.globalText(o.address)
	case o.pointer != 0:
		return pointedTo(b.names.globalText(o.pointer), o.text)
	default:
		return o.text
	}
}

func (b *builder) resource(o *object) string {
	if o = cmp.Or(o.same, o); b.resources[o] == "" {
		kind := [...]model.Kind{
			disasm.Mutex: model.Mutex, disasm.RWLock: model.RWLock, disasm.Spinlock: model.Spinlock,
			disasm.Condvar: model.Condvar, disasm.Semaphore: model.Semaphore, disasm.Thread: model.Join,
		}[o.sort]
		r := model.Resource{ID: fmt.Sprintf("s%d", len(b.Resources)+1), Kind: kind, Name: b.text(o), PID: b.pid}
		r.Key = model.Key{Kind: kind, PID: b.pid, Variant: r.Name}
		if module := b.image.ModuleAt(o.address); module != nil && o.sort != disasm.Thread {
			if r.Address = model.Address(o.address - module.Bias); module.SymbolAt(uint64(r.Address)).Name == "" {
				r.Place = model.Place{BuildID: module.BuildID(), Offset: r.Address}
			}
		}
		b.resources[o], b.Resources = r.ID, append(b.Resources, r)
	}
	return b.resources[o]
}

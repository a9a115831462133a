package analysis

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/run/races"
	"lockspy/run/trace"
)

// mostPairs bounds what a damaged trace can make lockspy keep.
const mostPairs = 1 << 16

// search is what a recording says of data races.
type search struct {
	symbols *symbols
	sources *races.Sources
	pairs   []pair
	notes   []model.Note
	// The natures of instructions, which a trace keeps because the source may be gone.
	natures, savedNatures map[string]races.Nature
}

type pair struct {
	trace.Pair
	address uint64
}

func newSearch(symbols *symbols) *search {
	return &search{symbols: symbols, sources: races.NewSources(symbols.files), natures: map[string]races.Nature{}}
}

func (s *search) add(e *trace.Event) {
	var note model.Note
	switch e.Kind {
	case trace.Unordered:
		if p, ok := e.Pair(); ok && len(s.pairs) < mostPairs {
			s.pairs = append(s.pairs, pair{p, e.Object})
			for _, side := range p.Sides { // its file must stay open
				if m := s.symbols.modules[side.After.Module]; m != nil {
					s.symbols.space(m)
				}
			}
		}
	case trace.RaceSearch:
		if note.Kind = model.RacesChecked; e.Value != 0 {
			note.Kind = model.RacesSampled
		}
	case trace.Untranslated:
		note = model.Note{Kind: model.UncheckedFile, Subject: s.moduleName(e.Value), Cause: e.Text(0)}
	case trace.Unchecked:
		note = noteOfGap(trace.Gap(e.Value), cmp.Or(e.Text(0), "a process"))
	}
	if note.IsSet() && len(s.notes) < 100 && !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

func noteOfGap(gap trace.Gap, process string) model.Note {
	note := model.Note{Kind: model.ChecksEnded, Subject: process}
	switch gap {
	case trace.Generated:
		note.Kind = model.UncheckedGenerated
	case trace.Synchronising:
		note.Kind = model.ChecksPaused
	case trace.UnseenThread:
		note.Cause = "unchecked code started a thread"
	case trace.Confined:
		note.Cause = "it has a seccomp filter"
	case trace.UsesGS:
		note.Cause = "it uses the gs register"
	case trace.Rewritten:
		note.Cause = "it changes its own code"
	case trace.NoCopy:
		note.Kind, note.Subject, note.Cause = model.UncheckedFile, "Code of "+process, "the process could not map its translation, as happens under another user or root directory"
	default:
		note.Cause = "it ran out of memory, or outlived the recording"
	}
	return note
}

func (s *search) moduleName(id uint64) string {
	if m := s.symbols.modules[id]; m != nil {
		return path.Base(m.path)
	}
	return "unknown code"
}

func (s *search) natureOf(side *trace.Side) races.Nature {
	key := fmt.Sprintf("%x+%x", side.After.Module, side.After.Offset)
	nature, isKnown := s.natures[key]
	if !isKnown {
		if nature = s.savedNatures[key]; nature == races.Unknown && s.symbols.modules[side.After.Module] != nil {
			nature = s.sources.NatureAt(s.symbols.space(s.symbols.modules[side.After.Module]), moduleBias+side.After.Offset-1)
		}
		s.natures[key] = nature
	}
	return nature
}

func (s *search) judge(p *pair) races.Verdict {
	// These libraries synchronise by their own rules, and leave some of their data to races that do no harm.
	isRuntime := func(module uint64) bool {
		name, _, _ := strings.Cut(s.moduleName(module), ".")
		return slices.Contains([]string{"libstdc++", "libc++", "libc++abi", "libgomp", "libomp", "libatomic", "libjemalloc", "libtcmalloc", "libtcmalloc_minimal", "libmimalloc"}, name)
	}
	if p.Region == trace.InModule && (isRuntime(p.Object.Module) || strings.HasPrefix(s.variable(p.Object), "std::")) {
		return races.Synchronisation
	}
	a, b := p.Sides[0].After.Module, p.Sides[1].After.Module
	if a == b && isRuntime(a) && !strings.Contains(s.moduleName(a), "++") {
		return races.Synchronisation
	}
	if s.keepsVirtualTable(p) {
		return races.Synchronisation
	}
	return races.Judge(&p.Pair, s.natureOf)
}

// keepsVirtualTable reports whether the write is that of a destructor, of the table that its object has already.
func (s *search) keepsVirtualTable(p *pair) bool {
	if p.Constant.Module == 0 {
		return false
	}
	table, _, _ := strings.Cut(s.variable(p.Constant), "+0x")
	class, isTable := strings.CutPrefix(table, "vtable for ")
	return isTable && slices.ContainsFunc(p.Sides[:], func(side trace.Side) bool {
		return side.Writes() && side.Manner < trace.InLibrary && strings.HasPrefix(s.symbols.stack(s.stackOf(&side)).Site().Function, class+"::~")
	})
}

func (s *search) variable(at trace.Location) string {
	return cmp.Or(s.symbols.variable(at.Module, at.Offset), fmt.Sprintf("%s+%#x", s.moduleName(at.Module), at.Offset))
}

// stackOf returns the ID of a side's stack, which has the side's own place at its top.
func (s *search) stackOf(side *trace.Side) uint64 {
	id := ((side.Stack+1)*0x9e3779b97f4a7c15 ^ side.After.Module) + side.After.Offset*0xff51afd7ed558ccd
	callers := s.symbols.frames[side.Stack]
	s.symbols.frames[id] = append([]frame{{side.After.Module, side.After.Offset}}, callers[min(1, len(callers)):]...)
	return id
}

// Instruction is a memory access in a file's code.
type Instruction struct {
	// Module is the file's path, and Address the start of the instruction as the file's own headers count.
	Module  string
	Address uint64
}

// Racing returns the instructions of all the unordered pairs of accesses that a search for races has found, whether
// they are races, atomic operations or undecided. It leaves out the accesses that the C library makes for its callers.
func (f *Analysis) Racing() (instructions []Instruction) {
	for _, p := range f.search.pairs {
		for _, side := range p.Sides {
			if m := f.symbols.modules[side.After.Module]; m != nil && side.Manner < trace.InLibrary {
				instructions = append(instructions, Instruction{m.path, side.After.Offset - 1})
			}
		}
	}
	return list.Distinct(instructions)
}

// addRaces reports a pair unless an earlier one has the same lines of the program's own, or the same address.
func (b *builder) addRaces(s *search) {
	var found []*pair
	undecided, files := map[[2]trace.Location]bool{}, []string{}
	for i := range s.pairs {
		switch p := &s.pairs[i]; s.judge(p) {
		case races.Race:
			found = append(found, p)
		case races.Undecided:
			if one, other := p.Sides[0].After, p.Sides[1].After; !undecided[[2]trace.Location{other, one}] {
				undecided[[2]trace.Location{one, other}] = true
				files = append(files, s.moduleName(one.Module), s.moduleName(other.Module))
			}
		}
	}
	vagueness := func(p *pair) int {
		return len(list.Filter([]bool{p.Sides[0].IsMerged(), s.symbols.frames[p.Sides[0].Stack] == nil}, func(is bool) bool { return is }))
	}
	slices.SortStableFunc(found, func(a, b *pair) int { return vagueness(a) - vagueness(b) })

	told := map[any]bool{}
	for _, p := range found {
		lines := list.Map(p.Sides[:], func(side trace.Side) string { return s.symbols.stack(s.stackOf(&side)).OwnSite().Location() })
		slices.Sort(lines)
		var place any = [2]uint64{p.PID, p.address}
		switch p.Region {
		case trace.InModule:
			place = p.Object
		case trace.InHeap: // a block's address is soon another's
			place = [3]trace.Location{p.Object, p.Owner.After, {Module: p.Owner.Stack}}
		}
		if !told[[2]string(lines)] && !told[place] {
			b.Findings = append(b.Findings, b.race(s, p))
		}
		told[[2]string(lines)], told[place] = true, true
	}
	if files = list.Distinct(files); len(files) > 0 {
		b.Notes = append(b.Notes, model.Note{Kind: model.UndecidedPairs, Number: len(undecided), Subject: strings.Join(files[:min(len(files), 8)], ", ")})
	}
	b.Notes = append(b.Notes, s.notes...)
}

func (b *builder) race(s *search, p *pair) model.Finding {
	c := &model.Conflict{Region: model.Elsewhere, Address: model.Address(p.address)}
	switch p.Region {
	case trace.InModule:
		c.Region, c.Variable = model.InGlobals, s.variable(p.Object)
	case trace.InHeap:
		if c.Region, c.Size, c.Offset = model.InHeap, p.Object.Module, p.Object.Offset; p.Owner.After.Offset != 0 {
			c.AllocatedAt = new(b.stack(s.stackOf(&p.Owner)))
		}
	case trace.InDescriptors:
		c.Region, c.Address, c.Offset = model.InDescriptors, 0, p.Object.Offset
	case trace.InStack:
		c.Region, c.Owner = model.InStack, p.Owner.Thread.String()
	case trace.InThreadLocals:
		c.Region, c.Owner = model.InThreadLocals, p.Owner.Thread.String()
	}
	f := model.Finding{Kind: model.Race, Certainty: model.Proven, Conflict: c}
	for i := range p.Sides {
		side := &p.Sides[i]
		a := model.Access{TID: int(side.TID), Action: "reads", Atomic: races.IsLocked(side), Stack: b.stack(s.stackOf(side)), Nearby: side.IsMerged(), Locks: s.locksOf(p, side)}
		if c.Region == model.InDescriptors {
			a.Action = map[bool]string{false: "uses", true: "closes"}[side.Writes()]
		} else if side.Manner == trace.Freeing {
			a.Action = "frees"
		} else if side.Writes() {
			a.Action = "writes"
		}
		b.addThread(model.Process{PID: int(p.PID), Name: p.Process.String()}, model.Actor{TID: a.TID, Name: side.Thread.String(), Stack: a.Stack, Doing: "raced"})
		c.Accesses[i], f.Actors = a, append(f.Actors, a.ID())
	}
	f.Actors = list.Distinct(f.Actors)
	f.Cause, f.Cure = explainRace(c.Accesses[0], c.Accesses[1])
	return f
}

func (s *search) locksOf(p *pair, side *trace.Side) (names []string) {
	for _, lock := range side.Locks {
		switch inBlock := lock.Offset - (p.address - p.Object.Offset); {
		case lock.Module != 0:
			names = append(names, s.variable(lock))
		case lock.Offset == 1:
			names = append(names, "a lock")
		case p.Region == trace.InHeap && inBlock < p.Object.Module:
			names = append(names, fmt.Sprintf("the lock at byte %d of the block", inBlock))
		case lock.Offset != 0:
			names = append(names, fmt.Sprintf("the lock at %#x", lock.Offset))
		}
	}
	return names
}

func explainRace(a, b model.Access) (cause, cure string) {
	switch {
	case a.Action == "closes" || b.Action == "closes":
		return "One thread closes a descriptor that another uses, so that one could meet an error, or another file with the same number.", "Close it only after the other is done with it. To wake that thread, use shutdown or a pipe."
	case a.Action == "frees" || b.Action == "frees":
		return "One thread frees a block that another uses, and nothing orders the two.", "Free it only after a join, a lock or a count of references has shown that the other is done with it."
	case slices.ContainsFunc(a.Locks, func(lock string) bool { return lock != "a lock" && slices.Contains(b.Locks, lock) }):
		return "Both threads hold the same lock, but it lets them in together, as a read lock does.", "Take the lock for writing wherever the memory is written."
	case len(a.Locks) > 0 && len(b.Locks) > 0:
		return "The threads hold different locks, so neither keeps the other out.", "Guard the memory with one lock everywhere, or make it atomic."
	case len(a.Locks)+len(b.Locks) > 0:
		return "Only one of the threads holds a lock.", "Take " + slices.Concat(a.Locks, b.Locks)[0] + " for the other access too."
	case a.Atomic || b.Atomic:
		return "One access is atomic, but the other is not.", "Make every access to it atomic."
	default:
		return "Nothing orders the two accesses, so they could come at the same moment or the other way round.", "Guard the memory with a lock, make it atomic, or wait for the other thread first."
	}
}

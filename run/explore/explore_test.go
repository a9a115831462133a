package explore

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/model"
)

// A program has a line of words for each thread. A word is a verb and an object:
//
//	+a -a ?a ~a   lock, unlock, try, lock with a timeout; a and b are mutexes, r an rwlock, w one that prefers writers
//	<r            read-lock          +s -s ?s   a semaphore
//	%a /a         wait on a's condition variable, without and with a timeout      !a *a   signal and broadcast
//	=             a barrier for two          &1   join          z   sleep
//
// A thread that fails to take a lock skips its next unlock of it.
type program []string

// outcome runs a program. It tells what each thread saw, in which order each lock was written under, and who was left waiting.
func (p program) outcome(strategy Strategy) (string, *Machine) {
	m := NewMachine(1000)
	words, seen, skips := make([][]string, len(p)), make([]string, len(p)), make([]map[byte]bool, len(p))
	written, units := map[byte]string{}, uint32(0)
	ask := func(t *Thread) {
		for len(words[t.ID]) > 0 && words[t.ID][0][0] == '-' && skips[t.ID][words[t.ID][0][1]] {
			skips[t.ID][words[t.ID][0][1]], words[t.ID] = false, words[t.ID][1:]
		}
		if len(words[t.ID]) == 0 {
			m.Ask(t, Request{Op: End}, nil)
			return
		}
		word := words[t.ID][0] + " "
		r := request(word[0], word[1], units)
		if r.Op == Join {
			m.Ask(t, r, m.Threads[word[1]-'0'])
		} else {
			m.Ask(t, r, nil)
		}
	}
	for i, line := range p {
		words[i], skips[i] = strings.Fields(line), map[byte]bool{}
		m.Add(1, 0, false)
	}
	for _, t := range m.Threads {
		ask(t)
	}
	for enabled := m.Enabled(); len(enabled) > 0; enabled = m.Enabled() {
		t := strategy.Choose(m, enabled)
		answer, isLast := m.Take(t)
		switch s := m.Steps[len(m.Steps)-1]; {
		case s.GaveUp:
			if s.Op == Lock {
				skips[t.ID][byte(s.Object.Address)] = true
			}
		case s.Op == Lock:
			written[byte(s.Object.Address)] += fmt.Sprint(t.ID)
		case s.Op == ReadLock:
			seen[t.ID] += "(" + written[byte(s.Object.Address)] + ")"
		case s.Op == Take:
			units--
		case s.Op == Post:
			units++
		}
		if isLast && t.State != Ended {
			seen[t.ID] += fmt.Sprint(answer)
			words[t.ID] = words[t.ID][1:]
			ask(t)
		}
	}
	for _, t := range m.Live() {
		seen[t.ID] += " hangs"
	}
	return fmt.Sprint(seen, written), m
}

func request(verb, object byte, units uint32) Request {
	r := Request{Object: uint64(object), Sort: map[byte]Sort{'a': Mutex, 'b': Mutex, 'r': RWLock, 'w': RWLock, 's': Semaphore}[object], Stack: uint64(verb)<<8 | uint64(object)}
	r.Op = map[byte]Op{'+': Lock, '?': Lock, '~': Lock, '-': Unlock, '<': ReadLock, '%': Wait, '/': Wait, '!': Signal, '*': Broadcast, '=': Arrive, '&': Join, 'z': Nap}[verb]
	r.Flags, r.Timeout = map[byte]Flags{'?': Try, '~': Timed, '/': Timed, 'z': Timed}[verb], time.Millisecond
	switch {
	case object == 'w':
		r.Flags |= WritersFirst
	case object == 's':
		r.Op, r.Value = map[Op]Op{Lock: Take, Unlock: Post}[r.Op], units
	case r.Op == Wait || r.Op == Signal || r.Op == Broadcast:
		r.Sort, r.Mutex = Condition, r.Object
	case r.Op == Arrive:
		r.Sort, r.Value = Barrier, 2
	}
	return r
}

// everyOrder is the full search. It only takes steps without an object at once, since they do nothing here.
type everyOrder struct {
	path [][2]int
	at   int
}

func (e *everyOrder) Choose(_ *Machine, enabled []*Thread) *Thread {
	if i := slices.IndexFunc(enabled, func(t *Thread) bool { return t.Next().Object == nil || t.Next().Op == End }); i >= 0 {
		return enabled[i]
	}
	if e.at++; e.at > len(e.path) {
		e.path = append(e.path, [2]int{0, len(enabled)})
	}
	return enabled[e.path[e.at-1][0]]
}

// allOutcomes returns nil if there are too many orders, or if fairness keeps some out of reach.
func (p program) allOutcomes() map[string]bool {
	outcomes, search := map[string]bool{}, &everyOrder{}
	for range 2000 {
		outcome, m := p.outcome(search)
		if outcomes[outcome], search.at = true, 0; m.Cut || len(m.Steps) > 36 {
			return nil
		}
		for len(search.path) > 0 && search.path[len(search.path)-1][0]+1 == search.path[len(search.path)-1][1] {
			search.path = search.path[:len(search.path)-1]
		}
		if len(search.path) == 0 {
			return outcomes
		}
		search.path[len(search.path)-1][0]++
	}
	return nil
}

func (p program) reducedOutcomes() (map[string]bool, *Exhaustive) {
	outcomes, search := map[string]bool{}, &Exhaustive{}
	for !search.IsOver() {
		outcome, m := p.outcome(search)
		outcomes[outcome] = true
		search.Learn(m)
	}
	return outcomes, search
}

func randomProgram(random *rand.Rand) (p program) {
	families := [][]string{
		{"+a -a", "+b -b", "+a +b -b -a", "+b +a -a -b", "?a -a", "~b -b", "+a ?b -b -a", "+a", "z"},
		{"+a %a -a", "+a /a -a", "!a", "!a", "*a", "+a !a -a", "+a -a"},
		{"<r -r", "+r -r", "?r -r", "<r +a -a -r", "+a +r -r -a", "<r <r -r -r"},
		{"<w -w", "+w -w", "~w -w", "?w -w", "<w <w -w -w"},
		{"+s", "-s", "-s", "?s", "~s", "=", "=", "+a -a", "+a +s -a"},
	}
	parts := families[random.IntN(len(families))]
	if random.IntN(4) == 0 {
		parts = slices.Concat(families...)
	}
	for thread := range 2 + random.IntN(3) {
		line := ""
		for range 1 + random.IntN(2) {
			line += " " + parts[random.IntN(len(parts))]
		}
		if thread > 0 && random.IntN(6) == 0 {
			line = fmt.Sprintf("&%d %s", random.IntN(thread), line)
		}
		p = append(p, line)
	}
	return p
}

func TestReducedSearchReachesEveryOutcome(t *testing.T) {
	compared := 0
	for seed := range uint64(400) {
		p := randomProgram(rand.New(rand.NewPCG(seed, 0)))
		want := p.allOutcomes()
		if want == nil {
			continue
		}
		compared++
		if got, search := p.reducedOutcomes(); !search.Done || !maps.Equal(got, want) {
			t.Fatalf("seed %d, %q: got\n%s\nwant\n%s", seed, p, strings.Join(slices.Sorted(maps.Keys(got)), "\n"), strings.Join(slices.Sorted(maps.Keys(want)), "\n"))
		}
	}
	if t.Logf("compared %d programs", compared); compared < 250 {
		t.Error("too few programs were small enough")
	}
}

func TestDistinctSchedulesAreCountedOnce(t *testing.T) {
	for want, p := range map[int]program{
		1:  {"+a -a", "+b -b", "<r -r", "<r -r"},
		4:  {"<r -r", "<r -r", "+r -r"},
		6:  {"+a -a +a -a", "+a -a +a -a"},
		24: {"+a -a", "+a -a", "+a -a", "+a -a"},
	} {
		if _, search := p.reducedOutcomes(); search.Distinct != want {
			t.Errorf("%q has %d distinct schedules, want %d", p, search.Distinct, want)
		}
	}
}

func TestASignalWakesOneOfThoseWhoWaitedForIt(t *testing.T) {
	// The semaphore tells that both wait. The last thread comes too late for the signal.
	outcomes, _ := program{"+a -s %a -a", "+a -s %a -a", "+s +s +a !a -a", "&2 +a %a -a"}.reducedOutcomes()
	for outcome := range outcomes {
		if strings.Count(outcome, "hangs") != 2 || !strings.Contains(outcome, "hangs]") {
			t.Errorf("forbidden outcome %s", outcome)
		}
	}
	for _, woken := range []string{"[11 hangs 1111 ", "[1111 11 hangs "} {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(outcomes)), func(o string) bool { return strings.HasPrefix(o, woken) }) {
			t.Errorf("no outcome like %s in %v", woken, outcomes)
		}
	}
}

var inversion = program{"+r -r +r -r +a +b -b -a", "+r -r +r -r +b +a -a -b", "+r -r +r -r"}

func TestAimDeadlocksAtTheFirstAttempt(t *testing.T) {
	a, b := request('+', 'a', 0).Stack, request('+', 'b', 0).Stack
	if _, m := inversion.outcome(&Aim{Roles: []Role{{a, a, b}, {b, b, a}}}); !m.Deadlocked {
		t.Error("it did not deadlock")
	}
}

func TestRandomSchedulesShrinkAndReplay(t *testing.T) {
	found := 0
	for round := range 200 {
		want, m := inversion.outcome(randomStrategy(rand.New(rand.NewPCG(1, uint64(round))), round, 40, []kind{{12, true}}))
		if !m.Deadlocked {
			continue
		}
		found++
		replay := &Replay{Turns: TurnsOf(m.Steps)}
		if got, _ := inversion.outcome(replay); got != want || replay.Strayed {
			t.Fatalf("the replay gives %s, want %s", got, want)
		}
		turns := Shrink(TurnsOf(m.Steps), func(turns []model.Turn) ([]model.Turn, bool) {
			_, again := inversion.outcome(&Replay{Turns: turns})
			return TurnsOf(again.Steps), again.Deadlocked
		}, func() bool { return true })
		if len(turns) != 3 {
			t.Errorf("round %d: shrunk to %v, want a turn for each thread", round, turns)
		}
	}
	if found < 5 {
		t.Errorf("%d of 200 runs deadlocked", found)
	}
}

func TestFewestFindsTheFewestTurns(t *testing.T) {
	compared := 0
	for seed := range uint64(50) {
		p := randomProgram(rand.New(rand.NewPCG(seed, 1)))
		if p.allOutcomes() == nil {
			continue
		}
		want, m := p.outcome(randomStrategy(rand.New(rand.NewPCG(seed, 2)), 1, 20, nil))
		runs := 0
		got, proven := Fewest(TurnsOf(m.Steps), func(s Strategy) (*Machine, bool) {
			outcome, again := p.outcome(s)
			return again, outcome == want
		}, func() bool { runs++; return runs < 2000 })
		if outcome, _ := p.outcome(&Replay{Turns: got}); outcome != want {
			t.Fatalf("seed %d: %v gives %s, want %s", seed, got, outcome, want)
		}
		if !proven {
			continue
		}
		compared++
		for round := range 300 {
			outcome, other := p.outcome(randomStrategy(rand.New(rand.NewPCG(seed, uint64(round))), 3*round, len(m.Steps), nil))
			if turns := TurnsOf(other.Steps); outcome == want && len(turns) < len(got) {
				t.Fatalf("seed %d, %q: %v has fewer turns than %v", seed, p, turns, got)
			}
		}
	}
	if t.Logf("compared %d programs", compared); compared < 20 {
		t.Error("too few programs were small enough")
	}
}

func TestARoadblockKeepsAWindowOpen(t *testing.T) {
	p := slices.Repeat(program{"+a -a +b -b"}, 30)
	_, m := p.outcome(newRoadblock(rand.New(rand.NewPCG(1, 1)), 2, []kind{{7, true}}))
	isOf := func(address uint64) func(Step) bool {
		return func(s Step) bool { return s.Object != nil && s.Object.Address == address }
	}
	if slices.ContainsFunc(m.Steps[slices.IndexFunc(m.Steps, isOf('b')):], isOf('a')) {
		t.Error("a thread went past while another could go on")
	}
}

func TestALockThatIsAboutToBeTakenIsNotVacant(t *testing.T) {
	for state, wantReady := range map[State]bool{Running: false, Away: false, Ended: true} {
		m := NewMachine(1000)
		holder, other := m.Add(1, 0, false), m.Add(1, 0, false)
		lock := Request{Op: Lock, Sort: Mutex, Object: 'a', Flags: Vacant}
		m.Ask(holder, lock, nil)
		m.Take(holder)
		holder.State = state
		if m.Ask(other, lock, nil); other.IsReady() != wantReady {
			t.Errorf("with a holder in the state %d, ready is %v", state, !wantReady)
		}
	}
}

func TestAnExitBeforeOthersAreDoneIsInexact(t *testing.T) {
	m := NewMachine(1000)
	main, worker := m.Add(1, 0, false), m.Add(1, 0, false)
	m.Ask(main, Request{Op: Exit}, nil)
	for m.Ask(worker, Request{Op: Start}, nil); m.Enabled()[0] == worker; m.Ask(worker, Request{Op: Start}, nil) {
		m.Take(worker)
	}
	if !m.Inexact {
		t.Errorf("the process ends after %d steps, and all is taken to be known", len(m.Steps))
	}
}

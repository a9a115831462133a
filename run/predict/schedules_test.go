package predict

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/script"
)

var programs = flag.Int("programs", 600, "random programs to compare with a search of all their schedules")

// program has the steps of each thread, in the language of package script.
type program [][]string

// state is how many steps each thread has taken. All else follows from it.
type state [4]int

// randomProgram has nested locks, starts and joins, and a semaphore that is posted and taken once.
func randomProgram(random *rand.Rand) program {
	p := make(program, 3+random.IntN(2))
	var nest func(free string, depth int) []string
	nest = func(free string, depth int) (steps []string) {
		for range random.IntN(2) + min(depth, 1) {
			lock, verb := string(free[random.IntN(len(free))]), "+"
			if lock == "r" && random.IntN(2) == 0 {
				verb = "<"
			}
			if depth > 0 && len(steps) < 6 {
				steps = slices.Concat(steps, []string{verb + lock}, nest(strings.Replace(free, lock, "", 1), depth-1-random.IntN(2)), []string{"-" + lock})
			}
		}
		return steps
	}
	insert := func(thread, from int, step string) int {
		at := from + random.IntN(len(p[thread])-from+1)
		p[thread] = slices.Insert(p[thread], at, step)
		return at
	}
	for thread := range p {
		p[thread] = nest("abcdr", 2+random.IntN(2))
	}
	for thread := 1; thread < len(p); thread++ {
		started := 0
		if random.IntN(2) == 0 {
			started = 1 + insert(0, 0, fmt.Sprint("^", thread))
		}
		if random.IntN(3) == 0 {
			insert(0, started, fmt.Sprint("&", thread))
		}
	}
	if random.IntN(2) == 0 {
		threads := random.Perm(len(p))
		insert(threads[0], 0, "-o")
		insert(threads[1], 0, "+o")
	}
	return p
}

func (p program) canStep(s state, thread int) bool {
	if s[thread] == len(p[thread]) {
		return false
	}
	hasDone := func(step string) bool {
		for other, steps := range p {
			if slices.Contains(steps[s[other]:], step) {
				return false
			}
		}
		return true
	}
	step := p[thread][s[thread]]
	switch {
	case !hasDone(fmt.Sprint("^", thread)):
		return false
	case step[0] == '&':
		other := int(step[1] - '0')
		return s[other] == len(p[other])
	case step == "+o":
		return hasDone("-o")
	case step[0] != '+' && step[0] != '<':
		return true
	}
	for other, steps := range p {
		var last string
		for _, done := range steps[:s[other]] {
			if done[1] == step[1] {
				last = done
			}
		}
		if last == "+"+step[1:] || last == "<"+step[1:] && step[0] == '+' {
			return false
		}
	}
	return true
}

// explore tries every schedule. It returns a random one that ends, as a script, and whether any deadlocks.
func (p program) explore(random *rand.Rand) (lucky string, deadlocks bool) {
	seen := map[state]bool{}
	var visit func(s state, steps string)
	visit = func(s state, steps string) {
		if seen[s] {
			return
		}
		seen[s] = true
		stuck, ended := true, true
		for _, thread := range random.Perm(len(p)) {
			ended = ended && s[thread] == len(p[thread])
			if p.canStep(s, thread) {
				next := s
				next[thread]++
				stuck = false
				visit(next, fmt.Sprintf("%s %d: %s", steps, thread, p[thread][s[thread]]))
			}
		}
		if ended {
			lucky = steps
		}
		deadlocks = deadlocks || stuck && !ended
	}
	visit(state{}, "")
	return lucky, deadlocks
}

func TestAgreesWithSearchOfAllSchedules(t *testing.T) {
	binary := script.Build(t)
	outcomes := map[bool]int{}
	for seed := range uint64(*programs) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := randomProgram(random)
		if len(slices.Concat(p...)) > 64 {
			continue
		}
		lucky, want := p.explore(random)
		if lucky == "" {
			continue
		}
		outcomes[want]++
		if got := len(predictions(t, false, binary, lucky)) > 0; got != want {
			t.Errorf("seed %d: predicted %v, but the search says %v: %v\n%s", seed, got, want, p, lucky)
		}
	}
	if t.Log(outcomes); outcomes[true] < *programs/10 || outcomes[false] < *programs/10 {
		t.Errorf("the programs are too alike: %v", outcomes)
	}
}

package judge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
)

func TestVerdictsAndDoubts(t *testing.T) {
	gone := model.Need{Holders: []model.Holder{{TID: 199, Gone: true}}}
	for name, c := range map[string]struct {
		build   func(s *scenario)
		verdict model.Verdict
		doubt   model.NoteKind
	}{
		"a cycle of mutexes beside bystanders": {func(s *scenario) { s.thread(100, "epoll_wait"); s.crossed(); s.process(100).Handlers = true }, model.Deadlock, ""},
		"that cycle among fibers":              {func(s *scenario) { s.crossed(); s.Threads[0].Migrates = true }, model.Deadlock, model.LocksMigrate},
		"that cycle with a timeout":            {func(s *scenario) { s.crossed(); s.Threads[0].Wait.Timed = true }, model.Contended, ""},
		"that cycle on a guess":                {func(s *scenario) { s.crossed(); s.Resources[0].Needs[0].Holders[0].Evidence = model.Inferred }, model.Deadlock, model.InferredHolder},
		"a lone thread waits for itself":       {func(s *scenario) { s.waits(100, model.Mutex, heldBy(100)) }, model.Deadlock, ""},
		"a mutex as a signal":                  {func(s *scenario) { s.waits(100, model.Mutex, heldBy(100)); s.thread(101, "nanosleep") }, model.Deadlock, model.AnyoneMayUnlock},
		"a handler may unlock":                 {func(s *scenario) { s.waits(100, model.Mutex, gone); s.process(100).Handlers = true }, model.Stuck, model.AnyoneMayUnlock},
		"a holder is gone":                     {func(s *scenario) { s.waits(100, model.Mutex, gone) }, model.Stuck, ""},
		"an unread holder":                     {func(s *scenario) { s.waits(100, model.Mutex, heldBy(900)) }, model.Contended, ""},
		"nobody is left to signal":             {func(s *scenario) { s.waits(100, model.Condvar, anyone) }, model.Stuck, model.MayBeIdle},
		"somebody is":                          {func(s *scenario) { s.waits(100, model.Condvar, anyone); s.thread(101, "epoll_wait") }, model.Clear, ""},
		"only the runtime is":                  {func(s *scenario) { s.waits(100, model.Condvar, anyone); s.thread(101, "futex").Internal = true }, model.Stuck, model.MayBeIdle},
		"a join may be cancelled": {func(s *scenario) {
			s.thread(100, "pause")
			s.waits(101, model.Join, heldBy(102))
			s.waits(102, model.Mutex, heldBy(101))
		}, model.Deadlock, model.AnyoneMayUnlock},
		"a full pipe":                   {(*scenario).fullPipe, model.Deadlock, model.MayHaveAlarm},
		"a full pipe with a reader":     {func(s *scenario) { s.fullPipe(); s.thread(101, "nanosleep") }, model.Clear, ""},
		"a live parent of a hung child": {func(s *scenario) { s.parentOf(100); s.crossed(); s.thread(100, "epoll_wait") }, model.Deadlock, model.MayBeSupervising},
		"that child behind a shell": {func(s *scenario) {
			s.parentOf(300)
			s.waits(300, model.Child, upTo(100))
			s.crossed()
			s.process(100).Followed = true
		}, model.Deadlock, model.MayBeSupervising},
		"a live parent of an idle child": {func(s *scenario) { s.parentOf(100); s.waits(100, model.Condvar, anyone) }, model.Clear, ""},
		"a server with a hung client": {func(s *scenario) {
			s.crossed()
			s.waits(200, model.Socket, upTo(100))
			s.thread(201, "epoll_wait")
			s.process(100).Followed = true
		}, model.Clear, ""},
		"any descriptor ends a poll": {func(s *scenario) {
			s.fullPipe()
			s.Threads[1].Wait.Or = []string{s.resource(200, model.Pipe, upTo(900)).ID}
		}, model.Clear, ""},
		"an own pipe hides no cycle": {func(s *scenario) {
			s.fullPipe()
			s.Threads[1].Wait.Or = []string{s.resource(200, model.Pipe, anyone).ID}
		}, model.Deadlock, model.MayHaveAlarm},
		"a task is its thread's wait": {func(s *scenario) {
			s.crossed()
			s.Tasks = []model.Actor{{PID: 100, Task: "100/g1", Carrier: 102}}
			s.Resources[0].Needs[0].Holders[0] = model.Holder{PID: 100, Task: "100/g1"}
		}, model.Deadlock, ""},
	} {
		var s scenario
		c.build(&s)
		r := Judge(&s.Observation)
		if r.Verdict != c.verdict {
			t.Errorf("%s: %s, want %s", name, r.Verdict, c.verdict)
		}
		for _, f := range r.Findings {
			if f.Doubt.Kind != c.doubt || (f.Certainty == model.Proven) != (c.doubt == "") {
				t.Errorf("%s: %s with the doubt %q, want %q", name, f.Certainty, f.Doubt.Kind, c.doubt)
			}
		}
	}
}

func TestAProofRestsOnEveryThreadThatCouldUnlock(t *testing.T) {
	var s scenario
	s.waits(100, model.Mutex, heldBy(100))
	s.waits(101, model.Mutex, heldBy(101))
	claims, _, _ := Claims(&s.Observation)
	if len(claims) != 2 || len(claims[0].Support) != 2 || len(claims[0].Complete) != 1 {
		t.Errorf("%+v", claims)
	}
}

func TestStalls(t *testing.T) {
	behindSleeper := func(s *scenario) { s.thread(100, "recvfrom"); s.waits(101, model.Mutex, heldBy(100)) }
	for name, c := range map[string]struct {
		build   func(s *scenario)
		stalled bool
	}{
		"a holder that sleeps":    {behindSleeper, true},
		"a holder that has run":   {func(s *scenario) { behindSleeper(s); s.Threads[0].Asleep = 1 }, false},
		"a waiter that is new":    {func(s *scenario) { behindSleeper(s); s.Threads[1].Wait.Age = 1 }, false},
		"a waiter that is parked": {func(s *scenario) { behindSleeper(s); s.Threads[0].Call, s.Threads[1].Wait.Idle = "epoll_wait", true }, false},
		"parked behind a reply":   {func(s *scenario) { behindSleeper(s); s.Threads[1].Wait.Idle = true }, true},
		"a holder that was watched": {func(s *scenario) {
			behindSleeper(s)
			s.Threads[0].Asleep, s.Resources[0].Held = 0, model.Age(time.Minute)
		}, true},
		"an idle pool":            {func(s *scenario) { s.thread(100, "epoll_wait"); s.waits(101, model.Condvar, anyone) }, false},
		"an idle process":         {func(s *scenario) { s.waits(100, model.Condvar, anyone) }, false},
		"a likely self-deadlock":  {func(s *scenario) { s.waits(100, model.Mutex, heldBy(100)); s.thread(101, "nanosleep") }, true},
		"a cycle beside an idler": {func(s *scenario) { s.fullPipe(); s.thread(101, "epoll_wait") }, true},
		"a cycle beside a worker": {func(s *scenario) { s.fullPipe(); s.thread(101, "").State = model.Running }, false},
		"a stopped child":         {func(s *scenario) { s.waits(100, model.Child, upTo(200)); s.thread(200, "").State = model.Stopped }, true},
		"a child that sleeps":     {func(s *scenario) { s.waits(100, model.Child, upTo(200)); s.thread(200, "nanosleep") }, false},
		"a stopped client": {func(s *scenario) {
			server, _ := s.waits(100, model.Socket, upTo(200))
			server.Wait.Idle = true
			s.thread(200, "").State = model.Stopped
		}, false},
	} {
		for limit, want := range map[time.Duration]bool{30 * time.Second: c.stalled, time.Hour: false, 0: false} {
			var s scenario
			c.build(&s)
			s.StalledAfter = model.Age(limit)
			if got := slices.ContainsFunc(Judge(&s.Observation).Findings, func(f model.Finding) bool { return f.Stalled }); got != want {
				t.Errorf("%s, after %v: stalled is %t", name, limit, got)
			}
		}
	}
}

func TestSuspectsComeBestFirst(t *testing.T) {
	var s scenario
	s.thread(100, "epoll_wait")
	s.waits(101, model.Child, upTo(200))
	busy := s.thread(102, "")
	busy.State, busy.Samples = model.Running, []int{0}
	s.waits(103, model.Barrier, anyone)
	for tid := 104; tid < 108; tid++ {
		worker, _ := s.waits(tid, model.Condvar, anyone)
		worker.Stack = 4
	}
	got := list.Map(Judge(&s.Observation).Suspects, func(s model.Suspect) string { return fmt.Sprint(s.Kind, s.Actors) })
	if want := []string{"main-thread[100]", "busy-loop[102]", "old-wait[103]", "old-wait[101]"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestAWokenTaskIsNotGroupedWithWaiters(t *testing.T) {
	var s scenario
	s.thread(100, "epoll_wait")
	s.waits(101, model.Barrier, anyone)
	s.thread(102, "write").Stack = 1
	for _, suspect := range Judge(&s.Observation).Suspects {
		if len(suspect.Actors) != 1 {
			t.Errorf("%+v", suspect)
		}
	}
}

func randomScenario(random *rand.Rand) *scenario {
	s := &scenario{model.Observation{Taken: time.Unix(1e9, 0).UTC()}}
	processes, threads := 1+random.IntN(4), 1+random.IntN(3)
	somePID := func() int { return 100 * (1 + random.IntN(processes)) }
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	for pid := 100; pid <= 100*processes; pid += 100 {
		for tid := pid; tid < pid+threads; tid++ {
			switch random.IntN(8) {
			case 0:
				s.thread(tid, "epoll_wait")
			case 1:
				s.waits(tid, model.Condvar, model.Need{Anyone: true, Signal: oneIn(4)})
			case 2:
				s.waits(tid, model.Mutex, model.Need{Holders: []model.Holder{{TID: 99, Gone: true}}})
			case 3, 4:
				a, _ := s.waits(tid, model.Pipe, upTo(somePID()))
				if a.Wait.Mode = model.Writing; oneIn(2) {
					a.Wait.Mode, a.Wait.Or = model.Reading, []string{s.resource(pid, model.Socket, upTo(somePID())).ID}
				}
			default:
				a, r := s.waits(tid, model.Mutex, heldBy(somePID()+random.IntN(threads)))
				a.Wait.Timed, r.Needs[0].Holders[0].Evidence = oneIn(10), model.Evidence(oneIn(5))
			}
		}
		s.process(pid).Handlers = oneIn(3)
	}
	if oneIn(2) {
		s.StalledAfter = model.Age(time.Second)
	}
	return s
}

func TestSplitSavedAndJoinedGivesTheSameFindings(t *testing.T) {
	summary := func(r *model.Report) []string {
		sorted := func(ids []model.ID) []string { return slices.Sorted(slices.Values(list.Map(ids, model.ID.String))) }
		return slices.Sorted(slices.Values(list.Map(r.Findings, func(f model.Finding) string {
			return fmt.Sprint(f.Kind, f.Certainty, f.Stalled, f.Doubt, sorted(f.Actors), sorted(f.Blocked), f.Cause)
		})))
	}
	random, spanning := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 1000 {
		whole := Judge(&randomScenario(random).Observation)
		parts := list.Map(whole.Processes, func(p model.Process) *model.Report {
			var file bytes.Buffer
			if err := whole.Only(func(id model.ProcessID) bool { return id == p.ID() }).WriteJSON(&file); err != nil {
				t.Fatal(err)
			}
			part, err := model.Read(&file)
			if err != nil {
				t.Fatalf("round %d: %v", round, err)
			}
			return part
		})
		joined, err := Join(parts...)
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		if got, want := summary(joined), summary(whole); joined.Verdict != whole.Verdict || !slices.Equal(got, want) {
			t.Fatalf("round %d: joined %s %q, whole %s %q", round, joined.Verdict, got, whole.Verdict, want)
		}
		if slices.ContainsFunc(whole.Findings, func(f model.Finding) bool { return pidOf(f.Actors[0].TID) != pidOf(f.Actors[len(f.Actors)-1].TID) }) {
			spanning++
		}
	}
	if spanning < 50 {
		t.Errorf("only %d rounds had a hang that spans processes", spanning)
	}
}

func TestWorkersThatAllAwaitFuturesAreSuspectsUnlikeIdleOnes(t *testing.T) {
	for fault, want := range map[model.Fault]bool{model.BrokenPromise: true, "": false} {
		var s scenario
		s.thread(103, "epoll_wait")
		for _, tid := range []int{101, 102} {
			worker, resource := s.waits(tid, model.Futex, anyone)
			worker.Stack, resource.Fault = 1, fault
		}
		if suspects := Judge(&s.Observation).Suspects; (len(suspects) > 0) != want {
			t.Errorf("with the fault %q the suspects are %v", fault, suspects)
		}
	}
}

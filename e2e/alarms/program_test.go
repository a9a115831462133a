package alarms

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// trait says where a kind of link can be used.
type trait int

const (
	threads   trait = 1 << iota // between threads
	processes                   // between processes
	closes                      // as the link that closes a cycle: nothing detects it
	reflexive                   // from an actor to itself
	orphans                     // its waiter is left waiting when the holder exits
	exclusive                   // a holder has at most one such waiter
	timed
	glibc      // musl lacks it, or records no holder
	unrecorded // its holder has to be inferred
	rescued    // another thread is going to end the wait, by unlocking or by cancelling
	handedOff  // by unlocking
)

// link is a way for one actor to wait for another, as C: L is its own struct link, and H the holder's number.
type link struct {
	init, hold, wait string
	traits           trait
}

func mutexLink(attributes string, traits trait) link {
	return link{"init_mutex(&L.mutex, PTHREAD_MUTEX_" + attributes + ")", "pthread_mutex_lock(&L.mutex)", "pthread_mutex_lock(&L.mutex)", traits}
}

const childWait = "waitpid(stage->process[H], NULL, 0)"

// releases undo the holds that an actor may also have taken and let go earlier.
var releases = map[string]string{
	"pthread_mutex_lock(&L.mutex)":     "pthread_mutex_unlock(&L.mutex)",
	"pthread_rwlock_rdlock(&L.rwlock)": "pthread_rwlock_unlock(&L.rwlock)",
	"pthread_rwlock_wrlock(&L.rwlock)": "pthread_rwlock_unlock(&L.rwlock)",
}

var links = []link{
	{"", "pthread_rwlock_rdlock(&L.rwlock)", "pthread_rwlock_wrlock(&L.rwlock)", threads | closes | unrecorded},
	{"", "pthread_mutex_lock(&L.mutex)", "pthread_mutex_lock(&L.mutex)", threads | closes | unrecorded}, // with musl
	mutexLink("NORMAL, 0", threads|closes|reflexive|orphans|glibc),
	mutexLink("ADAPTIVE_NP, 0", threads|closes|reflexive|orphans|glibc),
	mutexLink("RECURSIVE, 0", threads|closes|orphans),
	mutexLink("ERRORCHECK, 0", threads|closes|orphans|glibc),
	mutexLink("NORMAL, ROBUST", threads|closes|reflexive),
	mutexLink("NORMAL, INHERIT", threads),
	mutexLink("NORMAL, SHARED", threads|processes|closes|reflexive|orphans|glibc),
	mutexLink("ERRORCHECK, SHARED | ROBUST", threads|processes|closes),
	{"", "pthread_mutex_lock(&L.mutex)", "pthread_mutex_timedlock(&L.mutex, much_later())", threads | closes | reflexive | orphans | timed},
	{"", "pthread_rwlock_wrlock(&L.rwlock)", "pthread_rwlock_wrlock(&L.rwlock)", threads | closes | orphans | glibc},
	{"", "pthread_rwlock_wrlock(&L.rwlock)", "pthread_rwlock_rdlock(&L.rwlock)", threads | closes | orphans | glibc},
	{"", "pthread_rwlock_wrlock(&L.rwlock)", "pthread_rwlock_timedrdlock(&L.rwlock, much_later())", threads | closes | orphans | timed},
	{`L.stream = fopen("/dev/null", "w")`, "flockfile(L.stream)", `fputs("ab", L.stream)`, threads | closes},
	{"", "", "pthread_join(stage->thread[H], NULL)", threads | exclusive},
	{"", "", childWait, processes | exclusive},
	{"check(pipe(L.ends))", "", "get(L.ends[0])", processes | closes},
	{"reversed_pipe(L.ends)", "", "check(write(L.ends[0], bulk, sizeof bulk))", processes | closes},
	{"check(socketpair(AF_UNIX, SOCK_STREAM, 0, L.ends))", "", "get(L.ends[0])", processes | closes},
	{"check(socketpair(AF_UNIX, SOCK_STREAM, 0, L.ends))", "", "check(write(L.ends[0], bulk, sizeof bulk))", processes | closes},
	{"tcp_pair(L.ends)", "", "get(L.ends[0])", processes | closes},
	{"", "flock(lock_file(&L), LOCK_SH)", "flock(lock_file(&L), LOCK_EX)", processes | closes | reflexive},
	{"", "lock_range(&L, F_OFD_SETLKW, F_WRLCK)", "lock_range(&L, F_OFD_SETLKW, F_RDLCK)", processes | closes | reflexive},
	{"", "lock_range(&L, F_SETLKW, F_RDLCK)", "lock_range(&L, F_SETLKW, F_WRLCK)", processes},
}

var (
	busyWait  = link{wait: "get_busy(&L.mutex)"}
	freeWaits = []link{
		{wait: "doze()"},
		{wait: "idle()"},
		{wait: "epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1)"},
		{wait: "sem_timedwait(&L.semaphore, much_later())", init: "sem_init(&L.semaphore, 0, 0)"},
		{wait: "pthread_cond_timedwait(&L.condvar, &L.mutex, much_later())", hold: "pthread_mutex_lock(&L.mutex)"},
	}
	// Any thread of the process that can proceed could end these.
	idleWaits = []link{
		{wait: "sem_wait(&L.semaphore)", init: "sem_init(&L.semaphore, 0, 0)"},
		{wait: "pthread_cond_wait(&L.condvar, &L.mutex)", hold: "pthread_mutex_lock(&L.mutex)"},
		{wait: "pthread_barrier_wait(&L.barrier)", init: "pthread_barrier_init(&L.barrier, NULL, 2)"},
	}
)

// fate is what becomes of an actor. One that waits for another without a timeout shares its fate.
type fate int

const (
	free   fate = iota
	hung        // in a cycle, behind one, or behind a holder that exited
	idle        // free if any actor is
	exited      // it is in no report
)

type actor struct {
	link
	holder    int // of its link, which may be itself
	fate      fate
	inHandler bool
	once      int  // the link whose lock it has held and let go
	stale     bool // it keeps a pointer to that lock
}

// program is a random program, built so that what hangs in it is known.
type program struct {
	seed   uint64
	kind   trait // threads or processes
	actors []actor
	cycles [][]int

	random *rand.Rand
	banned trait
}

func newProgram(seed uint64, banned trait) *program {
	p := &program{seed: seed, kind: threads, random: rand.New(rand.NewPCG(seed, 0)), banned: banned}
	if p.random.IntN(3) == 0 {
		p.kind = processes
	}
	if p.random.IntN(3) > 0 {
		p.banned |= unrecorded
	}
	for range 1 + p.random.IntN(3) {
		p.addRoot()
	}
	if p.kind == threads && p.random.IntN(2) == 0 {
		pick(p, []func(){p.addHandOff, p.addStalePointer, p.addCancellation})()
	}
	for range p.random.IntN(8) {
		p.addWaiter(p.random.IntN(len(p.actors)))
	}
	// A handler is a way out of an idle wait, so there may be one only where that changes nothing.
	for i := range p.actors {
		p.actors[i].inHandler = p.has(free) && p.actors[i].fate != exited && p.random.IntN(6) == 0
		if !p.actors[i].stale {
			p.actors[i].once = p.random.IntN(len(p.actors))
		}
	}
	return p
}

func pick[T any](p *program, from []T) T { return from[p.random.IntN(len(from))] }

func (p *program) pickLink(needed, banned trait) link {
	for {
		if l := pick(p, links); l.traits&(needed|p.kind) == needed|p.kind && l.traits&(banned|p.banned) == 0 {
			return l
		}
	}
}

func (p *program) add(l link, holder int, f fate) {
	p.actors = append(p.actors, actor{link: l, holder: holder, fate: f})
}

func (p *program) addRoot() {
	next := len(p.actors)
	switch choice := p.random.IntN(10); {
	case choice < 3:
		p.addCycle(1 + p.random.IntN(4))
	case choice < 4 && p.kind == threads:
		p.add(link{wait: "pthread_exit(NULL)"}, next, exited)
		p.addWaiter(next)
	case choice < 7 && p.kind == threads:
		p.add(pick(p, idleWaits), next, idle)
	case choice == 7 && !p.isBusy():
		p.add(busyWait, next, free)
	default:
		p.add(pick(p, freeWaits), next, free)
	}
}

func (p *program) addCycle(length int) {
	first, needed := len(p.actors), closes
	if length == 1 {
		needed |= reflexive
	}
	// The first actor waits for the last, and each other for the one before it.
	closing := p.pickLink(needed, 0)
	if closing.traits&timed != 0 {
		p.add(closing, first+length-1, free)
	} else {
		p.add(closing, first+length-1, hung)
		p.cycles = append(p.cycles, nil)
	}
	for i := first + 1; i < first+length; i++ {
		p.add(p.pickLink(0, timed|p.bannedFor(i-1)), i-1, p.actors[first].fate)
	}
	for i := first; i < first+length && p.actors[first].fate == hung; i++ {
		p.cycles[len(p.cycles)-1] = append(p.cycles[len(p.cycles)-1], i)
	}
}

// addHandOff adds a thread that uses a mutex as a signal, and the thread that will unlock it.
func (p *program) addHandOff() {
	waiter := len(p.actors)
	signal := link{"", "pthread_mutex_lock(&L.mutex)", "pthread_mutex_lock(&L.mutex)", rescued | handedOff}
	p.add(signal, waiter, hung)
	p.add(link{wait: fmt.Sprintf("sleep(100000), pthread_mutex_unlock(&stage->links[%d].mutex)", waiter)}, waiter+1, free)
	p.cycles = append(p.cycles, []int{waiter})
}

// addCancellation adds a cycle through a join, and the thread that will cancel the join.
func (p *program) addCancellation() {
	joiner := len(p.actors)
	p.add(link{"", "", "pthread_join(stage->thread[H], NULL)", exclusive | rescued}, joiner+1, hung)
	p.add(mutexLink("RECURSIVE, 0", 0), joiner, hung)
	p.add(link{wait: fmt.Sprintf("sleep(100000), pthread_cancel(stage->thread[%d])", joiner)}, joiner+2, free)
	p.cycles = append(p.cycles, []int{joiner, joiner + 1})
}

// addStalePointer adds a slow reader that leaves no trace, a writer that waits for it, and a former
// reader that waits for the writer. To take the last for the holder is to see a cycle.
func (p *program) addStalePointer() {
	reader := len(p.actors)
	p.add(pick(p, freeWaits), reader, free)
	p.add(link{"", "read_unseen(&L.rwlock)", "pthread_rwlock_wrlock(&L.rwlock)", 0}, reader, free)
	p.add(mutexLink("RECURSIVE, 0", 0), reader+1, free)
	p.actors[reader+2].once, p.actors[reader+2].stale = reader+1, true
}

func (p *program) addWaiter(holder int) {
	inherited, needed := p.actors[holder].fate, trait(0)
	if inherited == exited {
		inherited, needed = hung, orphans
	}
	l := p.pickLink(needed, p.bannedFor(holder))
	if l.traits&timed != 0 {
		inherited = free
	}
	p.add(l, holder, inherited)
}

// bannedFor keeps a holder from being joined twice, and the first process from being a child.
func (p *program) bannedFor(holder int) trait {
	if holder == 0 && p.kind == processes || slices.ContainsFunc(p.actors, func(a actor) bool { return a.holder == holder && a.traits&exclusive != 0 }) {
		return exclusive
	}
	return 0
}

func (p *program) has(f fate) bool {
	return slices.ContainsFunc(p.actors, func(a actor) bool { return a.fate == f })
}

func (p *program) isBusy() bool {
	return slices.ContainsFunc(p.actors, func(a actor) bool { return a.link == busyWait })
}

func (p *program) needsInference() bool {
	return slices.ContainsFunc(p.actors, func(a actor) bool { return a.traits&unrecorded != 0 })
}

func (p *program) name() string { return fmt.Sprint("program", p.seed) }

// parentOf returns the process that must fork an actor in order to wait for it.
func (p *program) parentOf(child int) int {
	return max(0, slices.IndexFunc(p.actors, func(a actor) bool { return a.holder == child && a.wait == childWait }))
}

// source returns the program as a SCENE for alarms/random.h.
func (p *program) source() string {
	var c strings.Builder
	statement := func(code string, i int) {
		if code != "" {
			own := fmt.Sprintf("stage->links[%d]", i)
			fmt.Fprintf(&c, "    %s;\n", strings.NewReplacer("L.", own+".", "&L,", "&"+own+",", "&L)", "&"+own+")", "[H]", fmt.Sprintf("[%d]", p.actors[i].holder)).Replace(code))
		}
	}
	function := func(i int) string { return fmt.Sprint(p.name(), "_actor", i) }
	for i := range p.actors {
		fmt.Fprintf(&c, "static void *%s(void *);\n", function(i))
	}
	for i, a := range p.actors {
		fmt.Fprintf(&c, "static void %s_waits(int signal) {\n", function(i))
		statement(a.wait, i)
		fmt.Fprintf(&c, "    overrun();\n}\nstatic void *%s(void *arg) {\n    enter(%d);\n", function(i), i)
		holding := 0
		for j := range p.actors {
			switch {
			case j > 0 && p.kind == threads && i == 0:
				statement(fmt.Sprintf(`start("", %s, NULL)`, function(j)), j)
			case j > 0 && p.kind == processes && p.parentOf(j) == i:
				statement("spawn("+function(j)+")", j)
			}
		}
		if a.stale {
			statement("pthread_rwlock_t *volatile kept = &L.rwlock", a.once)
			statement("pthread_rwlock_rdlock(kept), pthread_rwlock_unlock(kept)", a.once)
		} else if hold := p.actors[a.once].hold; releases[hold] != "" {
			statement(hold, a.once)
			statement(releases[hold], a.once)
		}
		statement("meet(-1)", i)
		for j, waiter := range p.actors {
			if waiter.holder == i {
				holding |= 1 << j
				statement(waiter.hold, j)
			}
		}
		if p.kind == processes {
			statement(fmt.Sprintf("keep_ends(%#x, %#x)", 1<<i, holding), i)
		}
		statement(fmt.Sprintf("meet(%d)", i), i)
		if a.inHandler {
			statement("in_handler("+function(i)+"_waits)", i)
		}
		statement(function(i)+"_waits(0)", i)
		for j, waiter := range p.actors {
			if waiter.holder == i {
				statement(releases[waiter.hold], j)
			}
		}
		c.WriteString("    return arg;\n}\n")
	}
	place := []string{"&in_data", "calloc(1, sizeof *stage)"}[p.seed%2]
	if p.kind == processes {
		place = "shared(sizeof *stage)"
	}
	fmt.Fprintf(&c, "SCENE(%s) {\n    set_stage(%s, %d);\n", p.name(), place, len(p.actors))
	for i, a := range p.actors {
		statement(a.init, i)
	}
	fmt.Fprintf(&c, "    %s(NULL);\n}\n", function(0))
	return c.String()
}

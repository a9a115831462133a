package e2e

import "lockspy/model"

// A hangCase is a scenario of a fixture, and what lockspy must say of it.
type hangCase struct {
	scenario  string
	verdict   model.Verdict
	certainty model.Certainty // of every finding
	// causes are the names of the threads of each finding, and blocked those behind any.
	causes  [][]string
	blocked []string
	waits   []wantedWait
	traits  trait
}

// wantedWait is what must be said of one thread. Empty fields may be anything.
type wantedWait struct {
	thread string
	kind   model.Kind
	name   string // part of the resource's
	holder string // a thread's name, or "gone"
	frame  string // part of a function's name
}

type trait uint8

const (
	restless     trait = 1 << iota // some thread never comes to rest
	glibcOnly                      // the scenario does not exist, or does not hang, with musl
	ownerOnGlibc                   // with musl its holders are inferred
	dynamicOnly                    // it needs a shared libc
	realTime                       // it needs the right to real-time priority
	liveOnly                       // a core file does not hold the answer
)

const (
	deadlock, stuck, contended, healthy = model.Deadlock, model.Stuck, model.Contended, model.Clear
	proven, likely                      = model.Proven, model.Likely
)

var (
	pair     = [][]string{{"left", "right"}}
	mainOnly = [][]string{{"main"}}
	leftOnly = [][]string{{"left"}}
	family   = [][]string{{"child", "main"}}

	crossedMutexes = []wantedWait{{"left", model.Mutex, "second", "right", "take_both"}, {"right", model.Mutex, "first", "left", "take_both"}}
)

// mutexCases are the scenarios of testdata/locks/mutexes.c.
var mutexCases = []hangCase{
	{"normal", deadlock, proven, pair, nil, crossedMutexes, ownerOnGlibc},
	{"recursive", deadlock, proven, pair, nil, crossedMutexes, 0},
	{"errorcheck", deadlock, proven, pair, nil, crossedMutexes, 0},
	{"robust", deadlock, proven, pair, nil, crossedMutexes, 0},
	{"inconsistent", deadlock, proven, pair, nil, crossedMutexes, 0},
	{"adaptive", deadlock, proven, pair, nil, crossedMutexes, glibcOnly},
	{"protect", deadlock, proven, pair, nil, crossedMutexes, glibcOnly | realTime},
	{"inherit", deadlock, likely, pair, nil, crossedMutexes, 0},
	{"no_leader", deadlock, proven, pair, nil, crossedMutexes, ownerOnGlibc | liveOnly},
	{"ring", deadlock, proven, [][]string{{"ring-0", "ring-1", "ring-2"}}, []string{"main", "queued"}, []wantedWait{
		{"ring-0", model.Mutex, "shelf.bins[1].lock", "ring-1", "take_both"},
		{"queued", model.Mutex, "shelf.bins[1].lock", "ring-1", "queue_up"},
		{"main", model.Join, "", "queued", ""},
	}, glibcOnly},
	{"two_cycles", deadlock, proven, [][]string{{"heap", "stack"}, {"left", "right"}}, nil, []wantedWait{
		{"heap", model.Mutex, "stack", "stack", ""}, {"stack", model.Mutex, "heap mutex", "heap", ""},
	}, glibcOnly},
	{"twice", deadlock, proven, mainOnly, nil, []wantedWait{{"main", model.Mutex, "first", "main", "queue_up"}}, glibcOnly},
	{"interrupted", deadlock, likely, mainOnly, nil, []wantedWait{{"main", model.Mutex, "first", "main", "interrupted"}}, ownerOnGlibc},
	{"relock", deadlock, proven, pair, nil, []wantedWait{{"left", model.Mutex, "second", "right", "await_change"}}, 0},
	{"exited", stuck, proven, leftOnly, nil, []wantedWait{{"left", model.Mutex, "first", "gone", "queue_up"}}, 0},
	{"slow_holder", contended, "", nil, nil, []wantedWait{{"left", model.Mutex, "first", "main", "queue_up"}}, 0},
	{"timed", contended, "", nil, nil, []wantedWait{{"right", model.Mutex, "first", "left", ""}}, 0},
}

// waitCases are the scenarios of testdata/locks/waits.c.
var waitCases = []hangCase{
	{"write_held", deadlock, proven, pair, nil, []wantedWait{{"right", model.RWLock, "table", "left", "write_held_right"}}, ownerOnGlibc},
	{"two_writers", deadlock, proven, pair, nil, []wantedWait{{"right", model.RWLock, "table", "left", ""}}, ownerOnGlibc},
	{"read_held", deadlock, likely, pair, nil, []wantedWait{{"right", model.RWLock, "table", "left", ""}}, 0},
	{"held_back", deadlock, likely, [][]string{{"left", "right", "writer"}}, nil, []wantedWait{{"right", model.RWLock, "table", "", ""}}, glibcOnly},
	{"upgrade", deadlock, likely, mainOnly, nil, []wantedWait{{"main", model.RWLock, "table", "main", ""}}, 0},
	{"stream", deadlock, proven, pair, nil, []wantedWait{{"right", model.Stdio, "stderr", "left", ""}}, 0},
	{"spinning", deadlock, likely, pair, nil, []wantedWait{{"right", model.Spinlock, "spinner", "left", ""}}, restless | liveOnly},
	{"loader", deadlock, proven, pair, nil, []wantedWait{{"right", model.Mutex, "loader", "left", ""}}, glibcOnly | dynamicOnly},
	{"join_holding", deadlock, proven, [][]string{{"left", "main"}}, nil, []wantedWait{{"main", model.Join, "", "left", ""}}, 0},
	{"join_by_state", deadlock, proven, [][]string{{"left", "main"}}, nil, []wantedWait{{"main", model.Join, "", "left", ""}}, glibcOnly},
	{"lost_wake_up", stuck, likely, leftOnly, []string{"main"}, []wantedWait{{"left", model.Condvar, "wake_up", "", "await_wake_up"}}, 0},
	{"no_ticket", stuck, likely, leftOnly, []string{"main"}, []wantedWait{{"left", model.Semaphore, "tickets", "", "await_ticket"}}, 0},
	{"one_short", stuck, likely, pair, []string{"main"}, []wantedWait{{"left", model.Barrier, "gate", "", ""}, {"right", model.Barrier, "gate", "", ""}}, 0},
	{"nested_monitor", stuck, likely, leftOnly, []string{"main"}, []wantedWait{{"main", model.RWLock, "table", "left", ""}}, glibcOnly},
	{"once_again", deadlock, likely, mainOnly, nil, []wantedWait{{"main", model.Once, "once", "main", "initialise"}}, glibcOnly},
	{"time_in_handler", deadlock, likely, mainOnly, nil, []wantedWait{{"main", model.Mutex, "time zone", "main", "tell_time"}}, glibcOnly | dynamicOnly},
	{"malloc_in_handler", deadlock, likely, mainOnly, nil, []wantedWait{{"main", model.Mutex, "malloc", "main", ""}}, glibcOnly | dynamicOnly},
	{"woken_by_handler", healthy, "", nil, nil, []wantedWait{{"left", model.Semaphore, "tickets", "", ""}}, liveOnly},
	{"idle_pool", healthy, "", nil, nil, []wantedWait{{"left", model.Condvar, "wake_up", "", ""}}, 0},
	{"hidden_reader", contended, "", nil, nil, []wantedWait{{"left", model.RWLock, "", "", ""}}, 0},
	{"slow_reader", contended, "", nil, nil, []wantedWait{{"left", model.RWLock, "", "reader", ""}}, 0},
}

// processCases are the scenarios of testdata/locks/processes.c. Only the parent is asked about.
var processCases = []hangCase{
	{"shared_mutexes", deadlock, proven, family, nil, []wantedWait{{"main", model.Mutex, "shared mutex", "child", ""}}, 0},
	{"flocks", deadlock, likely, family, nil, []wantedWait{{"main", model.FileLock, "b.lock", "child", ""}, {"child", model.FileLock, "a.lock", "main", ""}}, 0},
	{"ofd_locks", deadlock, likely, family, nil, []wantedWait{{"main", model.FileLock, "a.lock", "child", ""}}, 0},
	{"flock_twice", deadlock, proven, mainOnly, nil, []wantedWait{{"main", model.FileLock, "a.lock", "main", ""}}, 0},
	{"posix_lock_and_child", deadlock, likely, family, nil, []wantedWait{{"main", model.Child, "", "child", ""}, {"child", model.FileLock, "a.lock", "main", ""}}, 0},
	{"holder_died", stuck, likely, mainOnly, nil, []wantedWait{{"main", model.Mutex, "", "gone", ""}}, 0},
	{"full_pipe", deadlock, likely, family, nil, []wantedWait{{"child", model.Pipe, "pipe:", "main", ""}}, 0},
	{"own_write_end", stuck, likely, mainOnly, nil, []wantedWait{{"main", model.Pipe, "pipe:", "", ""}}, 0},
	{"both_read", deadlock, likely, family, nil, []wantedWait{{"main", model.Socket, "unix socket", "child", ""}}, 0},
	{"both_write", deadlock, likely, family, nil, []wantedWait{{"child", model.Socket, "unix socket", "main", ""}}, 0},
	{"both_read_tcp", deadlock, likely, family, nil, []wantedWait{{"main", model.Socket, "TCP 127.0.0.1:", "child", ""}}, 0},
	{"flocks_with_alarm", contended, "", nil, nil, []wantedWait{{"main", model.FileLock, "b.lock", "child", ""}}, 0},
	{"both_read_with_timeout", healthy, "", nil, nil, nil, 0},
	{"fed_by_child", healthy, "", nil, nil, []wantedWait{{"main", model.Semaphore, "", "", ""}}, 0},
	{"hung_client", healthy, "", nil, nil, []wantedWait{{"session", model.Pipe, "", "", ""}}, 0},
}

package disasm

import "strings"

// Operation is what a function of the thread library does to the object that it is given.
type Operation uint8

// The operations.
const (
	NoOperation Operation = iota
	Acquires              // waits for a lock without a time limit
	Attempts              // may come back without it
	Unlocks
	Waits // on a condition variable or a semaphore, without a time limit
	WaitsAWhile
	Signals
	Initialises
	Starts // a thread; its object is where the thread's ID is kept
	Joins
)

// Sort is a sort of object.
type Sort uint8

// The sorts.
const (
	Mutex Sort = iota
	RWLock
	Spinlock
	Condvar
	Semaphore
	Thread
)

// Action is a row of the table of the thread library's functions. The object is their first argument.
type Action struct {
	Operation Operation
	Sort      Sort
	Reads     bool
	// IsMethod is set for those of std::thread, which take the address of the ID.
	IsMethod bool
}

// ActionOf returns what a function does, by its raw name.
func ActionOf(name string) Action {
	switch strings.TrimLeft(name, "_") {
	case "pthread_mutex_lock", "mtx_lock", "g_mutex_lock", "uv_mutex_lock", "ZNSt3__15mutex4lockEv":
		return Action{Operation: Acquires}
	case "pthread_mutex_trylock", "pthread_mutex_timedlock", "pthread_mutex_clocklock", "mtx_trylock", "mtx_timedlock", "uv_mutex_trylock":
		return Action{Operation: Attempts}
	case "pthread_mutex_unlock", "mtx_unlock", "g_mutex_unlock", "uv_mutex_unlock", "ZNSt3__15mutex6unlockEv":
		return Action{Operation: Unlocks}
	case "pthread_mutex_init", "mtx_init":
		return Action{Operation: Initialises}
	case "pthread_rwlock_wrlock":
		return Action{Operation: Acquires, Sort: RWLock}
	case "pthread_rwlock_rdlock":
		return Action{Operation: Acquires, Sort: RWLock, Reads: true}
	case "pthread_rwlock_trywrlock", "pthread_rwlock_timedwrlock", "pthread_rwlock_clockwrlock":
		return Action{Operation: Attempts, Sort: RWLock}
	case "pthread_rwlock_tryrdlock", "pthread_rwlock_timedrdlock", "pthread_rwlock_clockrdlock":
		return Action{Operation: Attempts, Sort: RWLock, Reads: true}
	case "pthread_rwlock_unlock":
		return Action{Operation: Unlocks, Sort: RWLock}
	case "pthread_spin_lock":
		return Action{Operation: Acquires, Sort: Spinlock}
	case "pthread_spin_trylock":
		return Action{Operation: Attempts, Sort: Spinlock}
	case "pthread_spin_unlock":
		return Action{Operation: Unlocks, Sort: Spinlock}
	case "pthread_cond_wait", "cnd_wait", "g_cond_wait",
		"ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE", "ZNSt3__118condition_variable4waitERNS_11unique_lockINS_5mutexEEE":
		return Action{Operation: Waits, Sort: Condvar, IsMethod: strings.HasPrefix(name, "_Z")}
	case "pthread_cond_timedwait", "pthread_cond_clockwait", "cnd_timedwait", "g_cond_wait_until":
		return Action{Operation: WaitsAWhile, Sort: Condvar}
	case "pthread_cond_signal", "pthread_cond_broadcast", "cnd_signal", "cnd_broadcast", "g_cond_signal", "g_cond_broadcast",
		"ZNSt18condition_variable10notify_oneEv", "ZNSt18condition_variable10notify_allEv",
		"ZNSt3__118condition_variable10notify_oneEv", "ZNSt3__118condition_variable10notify_allEv",
		"ZSt25notify_all_at_thread_exitRSt18condition_variableSt11unique_lockISt5mutexE":
		return Action{Operation: Signals, Sort: Condvar}
	case "pthread_cond_init":
		return Action{Operation: Initialises, Sort: Condvar}
	case "sem_wait":
		return Action{Operation: Waits, Sort: Semaphore}
	case "sem_post":
		return Action{Operation: Signals, Sort: Semaphore}
	case "sem_init":
		return Action{Operation: Initialises, Sort: Semaphore}
	case "pthread_create":
		return Action{Operation: Starts, Sort: Thread}
	case "ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE":
		return Action{Operation: Starts, Sort: Thread, IsMethod: true}
	case "pthread_join":
		return Action{Operation: Joins, Sort: Thread}
	case "ZNSt6thread4joinEv", "ZNSt3__16thread4joinEv":
		return Action{Operation: Joins, Sort: Thread, IsMethod: true}
	default:
		return Action{}
	}
}

// IsThreadFunction reports whether a raw name is that of a function whose calls a Trace records.
func IsThreadFunction(name string) bool { return ActionOf(name).Operation != NoOperation }

// The scheduler is a library of its own, so that a recording pays nothing for it. It decides nothing:
// a thread posts what it is about to do on a board in shared memory, and parks until lockspy answers.
//
// A process is steered from its first pthread_create, or from its first fork if it shares objects. Until then,
// and once it has been set free, every hook calls libc.
#pragma once
#include "../real.h"
#include "../stack/stack.h"

// run/explore/request.go says what these mean.
enum op {
    START = 1, CREATE, END, JOIN, CANCEL, EXIT, CRASH,
    LOCK, READ_LOCK, UNLOCK, ONCE, TAKE, POST, WAIT, WAKE, SIGNAL, BROADCAST, ARRIVE, NAP, LOAD, STORE, PROBE,
};
enum sort { THREAD = 1, MUTEX, RWLOCK, SPINLOCK, ONCE_CONTROL, SEMAPHORE, CONDITION, FUTEX, BARRIER, MEMORY };
enum flag { TRY = 1, TIMED = 2, VACANT = 4, REENTRANT = 8, ROBUST = 16, WRITERS_FIRST = 32, CANCELLABLE = 64, INTERRUPTED = 128 };
enum answer { UNSTEERED, GO, REFUSED, CANCELLED, AGAIN };

struct request {
    uint8_t op, sort;
    uint16_t flags;
    uint32_t value;
    const void *object, *mutex;
    int64_t timeout;
    uint64_t stack;
};

enum { EINTR = 4, EAGAIN = 11, EBUSY = 16, ETIMEDOUT = 110, EOWNERDEAD = 130 };
enum { THRD_BUSY = 1, THRD_TIMEDOUT = 4 };

FROM_LIBC int *__errno_location(void);
INLINE int fail(int error) { return *__errno_location() = error, -1; }

struct sigaction {
    void (*handler)(int);
    uint64_t mask[16];
    uint32_t flags;
    void *restorer;
};
FROM_LIBC int sigaction(int signal, const struct sigaction *action, struct sigaction *old);

// The functions that this library hooks, and the recorder does not.
#define EXTRA_FUNCTIONS(X)                                    \
    X(pthread_spin_lock, void *)                             \
    X(pthread_spin_trylock, void *)                          \
    X(pthread_spin_unlock, void *)                           \
    X(pthread_cancel, uintptr_t)                             \
    X(pthread_sigmask, int, const uint64_t *, uint64_t *)    \
    X(sigprocmask, int, const uint64_t *, uint64_t *)        \
    X(sigaction, int, const struct sigaction *, struct sigaction *) \
    X(signal, int, void *)                                   \
    X(pthread_mutexattr_setpshared, void *, int)             \
    X(pthread_rwlockattr_setpshared, void *, int)            \
    X(pthread_barrierattr_setpshared, void *, int)           \
    X(sched_yield, void)                                     \
    X(clock_gettime, int, struct timespec *)                 \
    X(gettimeofday, long *, void *)                          \
    X(timerfd_settime, int, int, const struct timespec *, void *) \
    X(clock_nanosleep, int, int, deadline, struct timespec *)

extern struct extra {
#define FIELD(name, ...) int (*name)(__VA_ARGS__);
    EXTRA_FUNCTIONS(FIELD)
#undef FIELD
} extra;
void extra_resolve(void);
#define EXTRA(name) (likely(extra.name) ? extra.name : (extra_resolve(), extra.name ? extra.name : (__typeof__(extra.name))(void *)real_missing))

// Whether the calling thread is to ask. It is not while a signal handler has interrupted its asking.
bool is_steered(void);

// Parks until lockspy answers. A cancellation point passes CANCELLABLE, and acts on CANCELLED.
enum answer ask_at(struct request request, struct registers caller);
#define ask(...) ask_at((struct request){__VA_ARGS__}, CALLER)

// Whether a signal handler has run since the last call, while the thread was parked.
bool was_interrupted(void);
FROM_LIBC void pthread_testcancel(void);

// Starts to steer this process, and returns whether the calling thread is steered.
bool board_join(void);

// A new thread sits down in the seat that its creator has taken for it.
struct seat *seat_take(void *(*routine)(void *), void *argument);
void seat_set_apart(struct seat *seat);  // as the first of a process
uint32_t seat_number(const struct seat *seat);
uint32_t seat_own(void);  // 0 if the thread has none
void *seat_run(void *seat);

struct server {
    uint32_t wanted;  // the next process to start is to be the fork server
    int32_t spare;    // the PID of the copy that waits; 0 asks for another, and -1 says that there will be none
    int32_t cue;      // the PID of the copy whose run begins
};

// Returns only in a copy of the process, when that is to run.
void serve(struct server *server, bool is_alone);

// recorder/points.go says what these mean.
enum { MOST_POINTS = 255 };
struct points {
    uint32_t count, padding[11];
    struct point {
        uint64_t address;
        uint32_t image;
        int32_t displacement;
        int8_t base, index;
        uint8_t shift, size;
        bool reads, writes, thread_local;
        uint8_t length, code[24];
    } list[MOST_POINTS];
};

// These prepare the process and a new thread for breakpoints, and set them in the objects that are loaded by now.
void points_start(const struct points *points);
void points_admit_thread(void);
void points_arm(void);

// Whether all the processes that have a shared object are steered. lockspy then takes it to be one object in all
// of them, for the next request.
bool is_among_steered(const void *object);
void perhaps_shared(const void *object);  // for one that is steered in any case

// The handlers of fork.
void before_fork(void), after_fork_in_parent(void), after_fork_in_child(void);

// Forgets the parent's seats. With a seat, the process is steered from now on.
void board_enter_child(struct seat *seat);

// Tells lockspy of the locks that the first thread took before there was a second.
void locks_announce(void);
void locks_forget(void);

// What lockspy must know of a mutex, or false if it is shared with processes that are not steered.
bool mutex_flags(const void *mutex, uint16_t *flags);

// Clocks run ahead of the kernel's by the time that has been skipped.
extern struct clocks {
    int64_t skipped, start;
    // Each thread's readings since the start may be kept, and lent to a later run. That tells whether it fails by the times that it measures.
    enum { OWN_READINGS, KEEP_READINGS, LEND_READINGS } mode;
    int64_t readings[4096];
} *clocks;

struct timespec {
    long seconds, nanoseconds;
};
enum { SECOND = 1000000000 };
bool time_is_valid(deadline time);
int64_t time_of(deadline time);
int64_t time_now(int clock);
int64_t time_until(deadline until);  // negative once it has passed
void time_skip(int64_t nanoseconds);
deadline time_for_kernel(deadline until);
void timers_resolve(void);  // it may allocate, so no hook calls it

enum { REALTIME, MONOTONIC, PROCESS_TIME, THREAD_TIME, ABSOLUTE = 1 };
INLINE bool is_wall_clock(int clock) { return clock >= 0 && clock != PROCESS_TIME && clock != THREAD_TIME; }

// Returns the error, once the clocks show that the deadline has passed.
INLINE int timed_out(deadline until, int error) {
    if (until) time_skip(time_until(until));
    return error;
}

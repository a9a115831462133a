// Hangs on what is not a plain mutex, and programs that only look hung.
#include "scenario.h"

#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

static pthread_mutex_t mutex;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t wake_up = PTHREAD_COND_INITIALIZER;
static sem_t tickets;
static volatile int progress;

// An error-checking mutex records its owner in musl too.
__attribute__((constructor)) static void set_up(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutex, &attributes);
    sem_init(&tickets, 0, 0);
}

// Defines two threads: "left" does take and then wants the mutex; "right" has the mutex and then does want.
#define CROSS(name, take, release, want)                    \
    NOINLINE static void *name##_left(void *arg) {          \
        take;                                               \
        pass_gate();                                        \
        pthread_mutex_lock(&mutex);                         \
        release;                                            \
        return progress++, (void)arg, NULL;                 \
    }                                                       \
    NOINLINE static void *name##_right(void *arg) {         \
        pthread_mutex_lock(&mutex);                         \
        pass_gate();                                        \
        want;                                               \
        return progress++, (void)arg, NULL;                 \
    }                                                       \
    static void name(void) { run_pair(name##_left, name##_right, NULL); }

static pthread_spinlock_t spinner;
__attribute__((constructor)) static void set_up_spinner(void) { pthread_spin_init(&spinner, PTHREAD_PROCESS_PRIVATE); }

CROSS(write_held, pthread_rwlock_wrlock(&table), pthread_rwlock_unlock(&table), pthread_rwlock_rdlock(&table))
CROSS(two_writers, pthread_rwlock_wrlock(&table), pthread_rwlock_unlock(&table), pthread_rwlock_wrlock(&table))
CROSS(read_held, pthread_rwlock_rdlock(&table), pthread_rwlock_unlock(&table), pthread_rwlock_wrlock(&table))
CROSS(stream, flockfile(stderr), funlockfile(stderr), fputs("never\n", stderr))
CROSS(spinning, pthread_spin_lock(&spinner), pthread_spin_unlock(&spinner), pthread_spin_lock(&spinner))

#ifdef __GLIBC__
static int want_mutex_in_loader(struct dl_phdr_info *info, size_t size, void *arg) {
    pass_gate();
    pthread_mutex_lock(&mutex);
    return info && size && arg;
}
static void *walk_libraries(void *arg) { return (void *)(long)!dl_iterate_phdr(want_mutex_in_loader, arg); }
static void *walk_under_mutex(void *arg) {
    pthread_mutex_lock(&mutex);
    pass_gate();
    return walk_libraries(arg);
}
static void loader(void) { run_pair(walk_libraries, walk_under_mutex, NULL); }

static void *write_table(void *unused) { return pass_gate(), pthread_rwlock_wrlock(&table), progress++, unused; }
static void *read_under_mutex(void *unused) {
    pthread_mutex_lock(&mutex);
    pass_gate();
    while (pthread_rwlock_tryrdlock(&table) == 0) pthread_rwlock_unlock(&table); // until the writer has queued
    pthread_rwlock_rdlock(&table);
    return unused;
}
static void held_back(void) {
    table = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    expect_at_gate(3);
    start("left", read_held_left, NULL);
    start("writer", write_table, NULL);
    start("right", read_under_mutex, NULL);
    ready();
    idle();
}
#else
static void loader(void) { abort(); }
static void held_back(void) { abort(); }
#endif

static void upgrade(void) {
    pthread_rwlock_rdlock(&table);
    ready();
    pthread_rwlock_wrlock(&table), progress++;
}

static void *want_mutex(void *unused) { return pthread_mutex_lock(&mutex), progress++, unused; }

static void join_holding(void) {
    pthread_mutex_lock(&mutex);
    pthread_t left = start("left", want_mutex, NULL);
    ready();
    pthread_join(left, NULL);
}

// What pthread_join does from glibc 2.43: it waits on a state of 2 that lies further into the
// descriptor than the TID. The word is borrowed from the table of thread-specific data.
static void join_by_state(void) {
    pthread_mutex_lock(&mutex);
    int *state = (int *)((char *)start("left", want_mutex, NULL) + 808);
    *state = 2;
    ready();
    syscall(SYS_futex, state, 0x109, 2, NULL, NULL, ~0);
}

static void *await_wake_up(void *unused) {
    pthread_mutex_lock(&mutex);
    for (;;) pthread_cond_wait(&wake_up, &mutex);
    return unused;
}
static void *await_ticket(void *unused) {
    while (sem_wait(&tickets)) continue;
    return unused;
}
static void *await_others(void *unused) { return pass_gate(), progress++, unused; }

static void join_one(void *(*run)(void *)) {
    pthread_t left = start("left", run, NULL);
    ready();
    pthread_join(left, NULL);
}

static void lost_wake_up(void) { join_one(await_wake_up); }
static void no_ticket(void) { join_one(await_ticket); }
static void one_short(void) { expect_at_gate(3), start("right", await_others, NULL), join_one(await_others); }

static void *await_under_table(void *unused) { return pthread_rwlock_wrlock(&table), pass_gate(), await_wake_up(unused); }
static void nested_monitor(void) {
    expect_at_gate(2);
    start("left", await_under_table, NULL);
    pass_gate();
    ready();
    pthread_rwlock_wrlock(&table);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void initialise(void) { pthread_once(&once, initialise), progress++; }
static void once_again(void) { ready(), initialise(); }

// Within a few ticks a signal lands while the thread is inside the same libc call.
static void (*volatile reentered)(void);
static void on_tick(int number) { reentered(), (void)number; }
static void *stay_able(void *unused) { return idle(), unused; }
static void reenter(void (*call)(void)) {
    sigset_t alarm;
    sigemptyset(&alarm), sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    start("bystander", stay_able, NULL);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    (reentered = call)();
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    ready();
    for (;;) call();
}
static void tell_time(void) { progress += localtime_r(&(time_t){progress}, &(struct tm){0})->tm_sec; }
static void allocate(void) {
    void *volatile block = malloc(5000); // too large for the per-thread cache
    free(block);
}
static void time_in_handler(void) { reenter(tell_time); }
static void malloc_in_handler(void) { reenter(allocate); }

// The rest are healthy.

static void post_ticket(int number) { sem_post(&tickets), (void)number; }
static void woken_by_handler(void) { signal(SIGHUP, post_ticket), no_ticket(); }
static void idle_pool(void) { run_pair(await_wake_up, await_ticket, NULL); }

// The reader keeps no pointer to the lock, while main, which holds nothing, does.
static pthread_rwlock_t *volatile on_heap;
static void *read_slowly(void *unused) {
    pthread_rwlock_rdlock(on_heap);
    pass_gate();
    sleep(1000);
    pthread_rwlock_unlock(on_heap);
    return unused;
}
NOINLINE static void begin_reading(void) { pthread_rwlock_rdlock(on_heap), progress++; }
NOINLINE static void end_reading(void) { pthread_rwlock_unlock(on_heap), progress++; }
static void *read_through_helpers(void *unused) { return begin_reading(), pass_gate(), sleep(1000), end_reading(), unused; }
static void *write_heap(void *unused) { return pthread_rwlock_wrlock(on_heap), unused; }
static void write_behind(void *(*reader)(void *)) {
    pthread_rwlock_t *volatile kept = on_heap = calloc(1, sizeof *on_heap);
    expect_at_gate(2);
    start("reader", reader, NULL);
    pass_gate();
    join_one(write_heap);
    free(kept);
}
static void slow_reader(void) { write_behind(read_slowly); }
static void hidden_reader(void) { write_behind(read_through_helpers); }

SCENARIOS(S(write_held), S(two_writers), S(read_held), S(held_back), S(upgrade), S(stream), S(spinning), S(loader),
          S(join_holding), S(join_by_state), S(lost_wake_up), S(no_ticket), S(one_short), S(nested_monitor), S(once_again),
          S(time_in_handler), S(malloc_in_handler), S(woken_by_handler), S(idle_pool), S(slow_reader), S(hidden_reader))

// Programs that go wrong under a rare schedule, each with a healthy twin.
//
//     schedules MODE [fixed] [bystanders]
#include "fixture.h"
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table;
static pthread_spinlock_t spinner;
static pthread_barrier_t meeting;
static sem_t tokens;
static int fixed, state, ends[2];
static atomic_int flag;

#define LOCKED for (int once = !pthread_mutex_lock(&guard); once; once = pthread_mutex_unlock(&guard))
#define THREAD(name) static void *name(__attribute__((unused)) void *argument)
#define START(name) start(#name, name, NULL)

static void beside(void *(*other)(void *), void *(*own)(void *)) {
    pthread_t thread = start("other", other, NULL);
    usleep(30000);
    own(NULL);
    pthread_join(thread, NULL);
}

static struct timespec in_ms(long ms) {
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    long ns = t.tv_nsec + ms * 1000000;
    return (struct timespec){t.tv_sec + ns / 1000000000, ns % 1000000000};
}

THREAD(await_state) {
    int seen = 0;
    LOCKED seen = state;
    LOCKED if (fixed ? !state : !seen) pthread_cond_wait(&changed, &guard);  // sleeps for ever
    return NULL;
}

THREAD(set_state) {
    LOCKED state = 1, pthread_cond_signal(&changed);  // signals too early
    return NULL;
}

static void lost_wakeup(void) { beside(await_state, set_state); }

// Two wait for different things on one condition variable, and a signal may reach the wrong one.
static void *await_turn(void *turn) {
    LOCKED {
        sem_post(&tokens);
        while (state != (long)turn) pthread_cond_wait(&changed, &guard);
        state++;
        pthread_cond_broadcast(&changed);
    }
    return NULL;
}

static void wrong_waiter(void) {
    pthread_t first = start("first", await_turn, (void *)1);
    sem_wait(&tokens);
    pthread_t second = start("second", await_turn, (void *)2);
    sem_wait(&tokens);
    LOCKED state = 1, (fixed ? pthread_cond_broadcast : pthread_cond_signal)(&changed);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

THREAD(nest) {
    LOCKED state = 1;
    LOCKED pthread_mutex_lock(&inner), state = 2, pthread_mutex_unlock(&inner);
    return NULL;
}

THREAD(repair) {
    int halfway = 0;
    LOCKED halfway = state == 1;
    if (halfway && !fixed) {
        pthread_mutex_lock(&inner);
        LOCKED state = 0;
        pthread_mutex_unlock(&inner);
    }
    return NULL;
}

static void rare_branch(void) { beside(nest, repair); }

THREAD(read_twice) {
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
    pthread_rwlock_unlock(&table);
    return NULL;
}

THREAD(write_once) {
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
    return NULL;
}

static void writers_first(void) {
#ifdef __GLIBC__
    if (!fixed) table = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#endif
    beside(read_twice, write_once);
}

THREAD(take_if_there) {
    int value = 0;
    if (fixed) return sem_trywait(&tokens), NULL;
    sem_getvalue(&tokens, &value);
    if (value) sem_wait(&tokens);
    return NULL;
}

static void last_token(void) {
    sem_post(&tokens);
    beside(take_if_there, take_if_there);
}

THREAD(add_one) {
    pthread_spin_lock(&spinner);
    int seen = state;
    if (!fixed) pthread_spin_unlock(&spinner), pthread_spin_lock(&spinner);
    state = seen + 1;
    pthread_spin_unlock(&spinner);
    return NULL;
}

static void lost_update(void) {
    beside(add_one, add_one);
    in_ms(0);  // as a test runner does, to no effect
    fprintf(stderr, "the sum is %d\n", state);
    exit(state == 2 ? 0 : 3);
}

static int *volatile buffer = &state;

THREAD(use_buffer) {
    int usable = 0;
    LOCKED if ((usable = buffer != NULL) && fixed) *buffer = 1;
    if (usable && !fixed) *buffer = 1;  // crashes
    return NULL;
}

THREAD(drop_buffer) {
    LOCKED buffer = NULL;
    return NULL;
}

static void after_unlock(void) { beside(use_buffer, drop_buffer); }

static void count_once(void) {
    LOCKED state++;
}

THREAD(meet) {
    static pthread_once_t control = PTHREAD_ONCE_INIT;
    pthread_once(&control, count_once);
    if (pthread_barrier_wait(&meeting) == PTHREAD_BARRIER_SERIAL_THREAD) LOCKED state++;
    if (fixed) pthread_barrier_wait(&meeting);
    LOCKED assert(state == 2);
    return NULL;
}

static void barrier(void) { beside(meet, meet); }

THREAD(await_briefly) {
    struct timespec until = in_ms(fixed ? 60000 : 100);
    LOCKED while (!state) assert(!pthread_cond_timedwait(&changed, &guard, &until));
    return NULL;
}

static void timeout(void) { beside(await_briefly, set_state); }

// The rest is healthy, and does what a scheduler might trip over.

THREAD(relay) {
    char byte;
    flag = 1;
    assert(read(ends[0], &byte, 1) == 1);
    LOCKED state = 1;
    return NULL;
}

static void spin_and_read(void) {
    pthread_t thread = START(relay);
    while (!flag) continue;
    assert(write(ends[1], "", 1) == 1);
    for (int seen = 0; !seen;) LOCKED seen = state;
    pthread_join(thread, NULL);
}

static void polling(void) {
    pthread_t thread = START(set_state);
    int seen = 0;
    for (int tries = 0; !seen; tries++) {
        assert(tries < 20);
        while (pthread_mutex_trylock(&guard)) sched_yield();
        seen = state;
        pthread_mutex_unlock(&guard);
        usleep(1000);
    }
    pthread_join(thread, NULL);
}

THREAD(run_child) {
    assert(system("sleep 0.01") == 0);
    return set_state(NULL);
}

static void child(void) {
    fixed = 1;
    beside(run_child, await_briefly);
}

static void post(__attribute__((unused)) int signal) { sem_post(&tokens); }

static void alarm_posts(void) {
    struct timespec until = in_ms(60000);
    signal(SIGALRM, post);
    pthread_t thread = START(set_state);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 5000}}, NULL);
    while (sem_timedwait(&tokens, &until)) assert(errno == EINTR);
    pthread_join(thread, NULL);
}

static void unlock(void *mutex) { assert(!pthread_mutex_unlock(mutex)); }

THREAD(wait_for_ever) {
    pthread_mutex_lock(&guard);
    pthread_cleanup_push(unlock, &guard);
    for (;;) pthread_cond_wait(&changed, &guard);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void) {
    pthread_t thread = START(wait_for_ever);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    LOCKED state = 1;
}

THREAD(watchdog) {
    sleep(7200);
    abort();
}

static void long_sleep(void) {
    START(watchdog);
    time_t began = time(NULL);
    struct timespec until = in_ms(1800000);
    sleep(600);
    assert(sem_timedwait(&tokens, &until) && errno == ETIMEDOUT);
    assert(labs(time(NULL) - began - 1800) < 60);
}

THREAD(find_state) {
    LOCKED assert(state);
    return NULL;
}

static void held_early(void) {
    pthread_t thread = 0;
    LOCKED thread = START(find_state), usleep(1000), state = 1;
    pthread_join(thread, NULL);
}

static int jobs = 12, most;

THREAD(work) {
    for (int more = 1; more;) {
        LOCKED if ((more = jobs-- > 0) && ++state > most) most = state;
        if (more) usleep(10000);
        LOCKED state -= more;
    }
    return NULL;
}

// Its workers are all but sure to meet.
static void overlap(void) {
    pthread_t first = START(work), second = START(work);
    work(NULL);
    pthread_join(first, NULL), pthread_join(second, NULL);
    assert(most == 3);
}

THREAD(nap) { return usleep(1000000), NULL; }

// Threads that are held back take their naps one after the other.
static void stopwatch(void) {
    pthread_t first = START(nap);
    long began = in_ms(0).tv_sec;
    pthread_t second = START(nap), third = START(nap), fourth = START(nap);
    pthread_join(first, NULL), pthread_join(second, NULL), pthread_join(third, NULL), pthread_join(fourth, NULL);
    assert(in_ms(0).tv_sec - began < 3);
}

THREAD(leave_locked) { return pthread_mutex_lock(&guard), NULL; }

static void abandoned(void) { beside(set_state, set_state), pthread_join(START(leave_locked), NULL), set_state(NULL); }

static void always(void) {
    beside(set_state, set_state);
    exit(4);
}

// Only its first run passes.
static void leftover(void) {
    beside(set_state, set_state);
    exit(open(getenv("LEFTOVER"), O_CREAT | O_EXCL, 0600) < 0);
}

THREAD(tick) {
    for (;;) usleep(10000);
    return NULL;
}

THREAD(event_loop) {
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    return NULL;
}

int main(int argc, char **argv) {
#define MODE(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        MODE(lost_wakeup), MODE(wrong_waiter), MODE(rare_branch), MODE(writers_first), MODE(last_token), MODE(lost_update),
        MODE(after_unlock), MODE(barrier), MODE(timeout), MODE(spin_and_read), MODE(polling), MODE(child), MODE(alarm_posts),
        MODE(cancel), MODE(long_sleep), MODE(held_early), MODE(overlap), MODE(stopwatch), MODE(always), MODE(leftover),
        MODE(abandoned),
    };
    name_self("main");
    if (pipe(ends) || sem_init(&tokens, 0, 0) || pthread_spin_init(&spinner, 0) || pthread_barrier_init(&meeting, NULL, 2)) abort();
    for (int i = 2; i < argc; i++) {
        fixed |= !strcmp(argv[i], "fixed");
        if (!strcmp(argv[i], "bystanders")) START(tick), START(event_loop), signal(SIGTERM, post);
    }
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name)) return modes[i].run(), 0;
    abort();
}

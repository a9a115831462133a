// Hangs on pthread mutexes of every sort.
#include "scenario.h"

#include <signal.h>
#include <time.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static volatile int progress;

static void set_up(pthread_mutex_t *mutex, int type, int robust, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    if (pthread_mutex_init(mutex, &attributes)) abort();
}

static void set_up_both(int type, int robust, int protocol) {
    set_up(&first, type, robust, protocol);
    set_up(&second, type, robust, protocol);
}

NOINLINE static void take_both(pthread_mutex_t *outer, pthread_mutex_t *inner) {
    pthread_mutex_lock(outer);
    pass_gate();
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
    progress++;
}

static void *forwards(void *unused) { return take_both(&first, &second), unused; }
static void *backwards(void *unused) { return take_both(&second, &first), unused; }

NOINLINE static void *queue_up(void *mutex) {
    pthread_mutex_lock(mutex);
    progress++;
    return NULL;
}

static void normal(void) { run_pair(forwards, backwards, NULL); }
static void recursive(void) { set_up_both(PTHREAD_MUTEX_RECURSIVE, 0, 0), normal(); }
static void errorcheck(void) { set_up_both(PTHREAD_MUTEX_ERRORCHECK, 0, 0), normal(); }
static void robust(void) { set_up_both(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, 0), normal(); }
static void inherit(void) { set_up_both(PTHREAD_MUTEX_NORMAL, 0, PTHREAD_PRIO_INHERIT), normal(); }

#ifdef __GLIBC__
static void adaptive(void) { set_up_both(PTHREAD_MUTEX_ADAPTIVE_NP, 0, 0), normal(); }

// Taking one raises the thread to the ceiling, which needs a real-time policy and so privileges.
static void protect(void) {
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1})) abort();
    set_up_both(PTHREAD_MUTEX_NORMAL, 0, PTHREAD_PRIO_PROTECT), normal();
}
#else
static void adaptive(void) { abort(); }
static void protect(void) { abort(); }
#endif

// After its owner died, a robust mutex has "inconsistent" in its owner field.
static void inconsistent(void) {
    set_up_both(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, 0);
    pthread_join(start("dying", queue_up, &first), NULL);
    normal();
}

static struct shelf {
    int number;
    struct {
        long weight;
        pthread_mutex_t lock;
    } bins[3];
} shelf;

static void *move_stock(void *arg) {
    long from = (long)arg;
    take_both(&shelf.bins[from].lock, &shelf.bins[(from + 1) % 3].lock);
    return NULL;
}

static void ring(void) {
    expect_at_gate(4);
    for (long i = 0; i < 3; i++) start((const char *[]){"ring-0", "ring-1", "ring-2"}[i], move_stock, (void *)i);
    pass_gate();
    pthread_t queued = start("queued", queue_up, &shelf.bins[1].lock);
    ready();
    pthread_join(queued, NULL);
}

static void *from_heap(void *pair) { return take_both(((void **)pair)[0], ((void **)pair)[1]), NULL; }
static void *from_stack(void *pair) { return take_both(((void **)pair)[1], ((void **)pair)[0]), NULL; }

static void two_cycles(void) {
    pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
    void *pair[] = {calloc(1, sizeof local), &local};
    expect_at_gate(4);
    start("left", forwards, NULL);
    start("right", backwards, NULL);
    start("heap", from_heap, pair);
    start("stack", from_stack, pair);
    ready();
    idle();
}

static void twice(void) {
    set_up(&first, PTHREAD_MUTEX_NORMAL, 0, 0);
    pthread_mutex_lock(&first);
    ready();
    queue_up(&first);
}

static void on_signal(int number) { queue_up(&first), progress += number; }

NOINLINE static void interrupted(void) {
    signal(SIGUSR1, on_signal);
    pthread_mutex_lock(&first);
    ready();
    raise(SIGUSR1);
    pthread_mutex_unlock(&first);
    progress++;
}

static void exited(void) {
    set_up(&first, PTHREAD_MUTEX_ERRORCHECK, 0, 0);
    pthread_join(start("careless", queue_up, &first), NULL);
    start("left", queue_up, &first);
    ready();
    idle();
}

static void slow_holder(void) {
    set_up(&first, PTHREAD_MUTEX_ERRORCHECK, 0, 0);
    pthread_mutex_lock(&first);
    start("left", queue_up, &first);
    ready();
    for (;;) sleep(1000);
}

static void *backwards_with_deadline(void *unused) {
    pthread_mutex_lock(&second);
    pass_gate();
    pthread_mutex_timedlock(&first, &(struct timespec){.tv_sec = time(NULL) + 1000});
    return unused;
}

static void timed(void) { set_up_both(PTHREAD_MUTEX_ERRORCHECK, 0, 0), run_pair(forwards, backwards_with_deadline, NULL); }

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void *await_change(void *unused) {
    pthread_mutex_lock(&first);
    pthread_mutex_lock(&second);
    pass_gate();
    while (!progress) pthread_cond_wait(&changed, &second);
    return unused;
}

static void *announce_change(void *unused) {
    pass_gate();
    pthread_mutex_lock(&second);
    progress = 1;
    pthread_cond_signal(&changed);
    queue_up(&first);
    return unused;
}

static void relock(void) { set_up_both(PTHREAD_MUTEX_ERRORCHECK, 0, 0), run_pair(await_change, announce_change, NULL); }

static void no_leader(void) {
    expect_at_gate(2);
    start("left", forwards, NULL);
    start("right", backwards, NULL);
    ready();
    pthread_exit(NULL);
}

SCENARIOS(S(normal), S(recursive), S(errorcheck), S(robust), S(inherit), S(adaptive), S(protect), S(inconsistent), S(ring),
          S(two_cycles), S(twice), S(interrupted), S(exited), S(slow_holder), S(timed), S(relock), S(no_leader))

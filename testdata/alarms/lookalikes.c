// Healthy programs that look hung, and hangs that look healthy, where only the certainty tells them apart.
#include "scenario.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

static void *unlock_on_request(void *lock) {
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) pthread_mutex_unlock(lock);
    idle();
}

static void lock_twice(void) { pthread_mutex_lock(&first), ready(), pthread_mutex_lock(&first), idle(); }
static void as_signal(void) { start("unlocker", unlock_on_request, &first), lock_twice(); }

static void unlock_first(int signal) { (void)signal, pthread_mutex_unlock(&first); }
static void unlocked_by_handler(void) { signal(SIGUSR1, unlock_first), lock_twice(); }

// A recording sees two hand-offs, and then the main thread waits for a third.
static void *unlock_twice(void *unused) {
    for (int i = 0; i < 2; i++) pass_gate(), pthread_mutex_unlock(&first);
    return sleep(2), pthread_mutex_unlock(&first), unused;
}
static void handed_off(void) {
    expect_at_gate(2), start("unlocker", unlock_twice, NULL), pthread_mutex_lock(&first);
    for (int i = 0; i < 2; i++) pass_gate(), pthread_mutex_lock(&first);
    pthread_mutex_lock(&first);
}

static __thread pthread_mutex_t *order[2];
static void take_both(void) { pthread_mutex_lock(order[0]), pass_gate(), pthread_mutex_lock(order[1]), idle(); }

static void *take_in_fiber(pthread_mutex_t *held, pthread_mutex_t *wanted) {
    enum { SIZE = 1 << 16 };
    ucontext_t fiber;
    order[0] = held, order[1] = wanted;
    getcontext(&fiber), fiber.uc_stack = (stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE}, fiber.uc_link = NULL;
    makecontext(&fiber, take_both, 0), setcontext(&fiber);
    abort();
}
static void *left_fiber(void *unused) { return (void)unused, take_in_fiber(&first, &second); }
static void *right_fiber(void *unused) { return (void)unused, take_in_fiber(&second, &first); }
static void fibers(void) { run_pair(left_fiber, right_fiber, NULL); }

// Starts a thread on a stack that has no mapping of its own, as glibc 2.42 makes them.
static void start_merged(const char *name, void *(*run)(void *)) {
    enum { SIZE = 1 << 18 };
    static char *stacks;
    pthread_attr_t attributes;
    pthread_t thread;
    if (!stacks) stacks = mmap(NULL, 4 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    pthread_attr_init(&attributes), pthread_attr_setstack(&attributes, stacks, SIZE), stacks += SIZE;
    name_self(name), pthread_create(&thread, &attributes, run, NULL), name_self("main");
}

static void *rest(void *unused) { return idle(), unused; }
static void *relock_on_stack(void *unused) {
    pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
    return pthread_mutex_lock(&local), ready(), pthread_mutex_lock(&local), unused;
}
static void merged_stack_lock(void) { start_merged("below", rest), start_merged("owner", relock_on_stack), start_merged("above", rest), idle(); }

static void *hold_first(void *unused) { return pthread_mutex_lock(&first), pass_gate(), idle(), unused; }
static void *fork_and_lock(void *unused) {
    pass_gate();
    if (!fork()) allow_tracing(), name_self("child"), ready(), pthread_mutex_lock(&first);
    return idle(), unused;
}
static void merged_fork(void) { expect_at_gate(2), start_merged("holder", hold_first), start_merged("forker", fork_and_lock), idle(); }

// It sits out its child's work.
static void launcher(void) {
    sem_t never;
    if (!fork()) allow_tracing(), sleep(3600), _exit(0);
    sem_init(&never, 0, 0), ready(), sem_wait(&never);
}

SCENARIOS(S(lock_twice), S(as_signal), S(unlocked_by_handler), S(handed_off), S(fibers), S(merged_stack_lock), S(merged_fork), S(launcher))

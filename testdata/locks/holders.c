// Ways to hold a lock that records no holder, and ways to only seem to. In each, "left" ends up
// in block(), behind "right", which waits for the lock. Where left does not hold it, a thread
// that can proceed does, in a way that leaves no trace.
#include "scenario.h"

#ifdef PLAIN // musl's mutex records no owner either
#define LOCK pthread_mutex_t
#define TAKE pthread_mutex_lock
#define TRY pthread_mutex_trylock
#define WANT pthread_mutex_lock
#define RELEASE pthread_mutex_unlock
#else
#define LOCK pthread_rwlock_t
#define TAKE pthread_rwlock_rdlock
#define TRY pthread_rwlock_tryrdlock
#define WANT pthread_rwlock_wrlock
#define RELEASE pthread_rwlock_unlock
#endif

struct shelf {
    LOCK lock; // first, so that a pointer to the shelf is one to its lock
    long stock;
};

struct shelf global, spare, *current;
pthread_mutex_t door;
volatile int progress, yes = 1, no, choice = 3;

static void meet(void) { pass_gate(), pass_gate(); }

NOINLINE void block(void) { meet(), pthread_mutex_lock(&door), progress++; }
NOINLINE void take(struct shelf *s) { TAKE(&s->lock), progress++; }
NOINLINE void release(struct shelf *s) { progress++, RELEASE(&s->lock); }
NOINLINE void take_current(void) { TAKE(&current->lock); }
NOINLINE void release_current(void) { RELEASE(&current->lock); }
NOINLINE void nothing(struct shelf *s) { progress += !s; }
NOINLINE __attribute__((cold)) void complain(void) { progress--; }
void (*volatile harmless)(struct shelf *) = nothing, (*volatile take_unseen)(struct shelf *) = take, (*volatile release_unseen)(struct shelf *) = release;
int (*volatile want)(LOCK *) = WANT;

#define SHAPE(name) NOINLINE void name(struct shelf *s __attribute__((unused)))

SHAPE(holds_by_name) { TAKE(&global.lock), block(), RELEASE(&global.lock); }
SHAPE(holds_by_argument) { TAKE(&s->lock), block(), RELEASE(&s->lock); }
SHAPE(holds_by_pointer) { TAKE(&current->lock), block(), RELEASE(&current->lock); }
SHAPE(holds_by_wrapper) { take(s), block(), release(s); }
SHAPE(holds_by_blind_wrapper) { take_current(), block(), release_current(); }
SHAPE(holds_by_index) {
    int i = no;
    TAKE(&s[i].lock), block(), RELEASE(&s[i].lock);
}
SHAPE(holds_for_good) { TAKE(&s->lock), block(), progress++; }
SHAPE(holds_again) { TAKE(&s->lock), RELEASE(&s->lock), TAKE(&s->lock), block(), RELEASE(&s->lock); }
SHAPE(holds_past_callback) { TAKE(&s->lock), harmless(s), block(), RELEASE(&s->lock); }
SHAPE(holds_after_trying) {
    while (TRY(&s->lock)) progress++;
    block(), RELEASE(&s->lock);
}
SHAPE(holds_in_loop) {
    for (int i = 0; i < choice; i++) {
        TAKE(&s->lock);
        if (i == yes) block();
        RELEASE(&s->lock);
    }
}
SHAPE(holds_in_cold_part) {
    TAKE(&s->lock);
    if (__builtin_expect(yes, 0)) complain(), block(), complain();
    RELEASE(&s->lock);
}
SHAPE(holds_in_switch) {
    TAKE(&s->lock);
    switch (choice) {
    case 0: nothing(s); break;
    case 1: progress += 7; break;
    case 2: nothing(NULL), progress--; break;
    case 3: block(); break;
    case 4: progress *= 3; break;
    case 5: nothing(s + 1); break;
    }
    RELEASE(&s->lock);
}
SHAPE(holds_either) {
    if (yes) TAKE(&s->lock), progress++;
    else s = &spare, nothing(s), TAKE(&spare.lock);
    block(), RELEASE(&s->lock);
}

// Only the values in these two frames tell whether they hold the lock.
NOINLINE void lock_if(struct shelf *s, int wanted) {
    if (wanted) TAKE(&s->lock);
    block();
    if (wanted) RELEASE(&s->lock);
}
NOINLINE void lock_if_free(struct shelf *s, LOCK *lock) {
    int failed = TRY(lock);
    block();
    if (!failed) RELEASE(lock);
    s->stock++;
}
SHAPE(chose_to_hold) { lock_if(s, yes), progress++; }
SHAPE(chose_not_to) { lock_if(s, no), progress++; }
SHAPE(tried_and_got) { lock_if_free(s, &s->lock), progress++; }

SHAPE(free_after_use) { TAKE(&s->lock), RELEASE(&s->lock), block(), s->stock++; }
SHAPE(free_by_name) { TAKE(&global.lock), RELEASE(&global.lock), block(), TAKE(&global.lock), RELEASE(&global.lock); }
SHAPE(free_before_use) { block(), TAKE(&s->lock), RELEASE(&s->lock); }
SHAPE(free_by_wrapper) { TAKE(&s->lock), release(s), block(), s->stock++; }
SHAPE(free_by_callback) { TAKE(&s->lock), release_unseen(s), block(), s->stock++; }
SHAPE(free_by_other_name) { TAKE(&s->lock), release_current(), block(), s->stock++; }
SHAPE(free_on_one_way) {
    TAKE(&s->lock);
    if (yes) RELEASE(&s->lock);
    block(), s->stock++;
}
SHAPE(free_between_rounds) {
    for (int i = 0; i < choice; i++) {
        if (i == yes) block();
        TAKE(&s->lock), RELEASE(&s->lock);
    }
}
NOINLINE void step_outside(struct shelf *s) { RELEASE(&s->lock), block(), TAKE(&s->lock), progress++; }
NOINLINE void leave(struct shelf *s) { RELEASE(&s->lock), block(); }
SHAPE(lent_by_callee) { TAKE(&s->lock), step_outside(s), RELEASE(&s->lock); }
SHAPE(left_by_callee) { TAKE(&s->lock), leave(s), s->stock++; }

// Where the taker has no release ahead, a callback or another thread may have made it.
NOINLINE void call_back(void (*volatile *callback)(struct shelf *), struct shelf *s) { (*callback)(s), progress++; }
NOINLINE void take_and_block(struct shelf *s) { TAKE(&s->lock), call_back(&harmless, s), block(), progress++; }
static void *release_and_end(void *s) { return release_unseen(s), s; }
static pthread_barrier_t turn;
static void *release_in_turn(void *unused) {
    for (; yes; pthread_barrier_wait(&turn)) pthread_barrier_wait(&turn), RELEASE(&global.lock);
    return unused;
}
SHAPE(left_to_callback) { TAKE(&s->lock), call_back(&release_unseen, s), block(), s->stock++; }
SHAPE(left_to_new_thread) { TAKE(&s->lock), pthread_join(start("helper", release_and_end, s), NULL), block(), s->stock++; }
SHAPE(left_to_worker) {
    pthread_barrier_init(&turn, NULL, 2), start("helper", release_in_turn, NULL);
    TAKE(&global.lock), pthread_barrier_wait(&turn), pthread_barrier_wait(&turn), block(), progress++;
}
SHAPE(holds_past_callees_callback) {
    TAKE(&s->lock), call_back(&harmless, s), block();
    if (yes) RELEASE(&s->lock);
}
SHAPE(kept_for_caller) { take_and_block(s), RELEASE(&s->lock), progress++; }

SHAPE(has_another) { TAKE(&spare.lock), block(), RELEASE(&spare.lock), s->stock++; }

static void (*shape)(struct shelf *);
static void *left(void *s) { return shape(s), progress++, s; }
static void *right(void *s) { return pthread_mutex_lock(&door), meet(), WANT(&((struct shelf *)s)->lock), progress++, s; }

static void run(void (*chosen)(struct shelf *), struct shelf *s, int holds) {
    pthread_mutexattr_t checked; // so that musl records its owner
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&door, &checked);
    shape = chosen, current = s;
    expect_at_gate(3);
    start("left", left, s), start("right", right, s);
    pass_gate();
    if (!holds) take_unseen(s);
    pass_gate();
    ready();
    idle();
}

#define ON_HEAP calloc(1, sizeof(struct shelf))
#define ALL(X)                                                                                                  \
    X(holds_by_name, &global, 1) X(holds_by_argument, ON_HEAP, 1) X(holds_by_pointer, ON_HEAP, 1)               \
    X(holds_by_wrapper, ON_HEAP, 1) X(holds_by_blind_wrapper, ON_HEAP, 1) X(holds_by_index, ON_HEAP, 1)         \
    X(holds_for_good, ON_HEAP, 1) X(holds_again, ON_HEAP, 1) X(holds_past_callback, ON_HEAP, 1)                 \
    X(holds_after_trying, ON_HEAP, 1) X(holds_in_loop, ON_HEAP, 1) X(holds_in_cold_part, ON_HEAP, 1)            \
    X(holds_in_switch, ON_HEAP, 1) X(holds_either, ON_HEAP, 1) X(chose_to_hold, ON_HEAP, 1)                     \
    X(tried_and_got, ON_HEAP, 1) X(chose_not_to, ON_HEAP, 0) X(free_after_use, ON_HEAP, 0)                      \
    X(free_by_name, &global, 0) X(free_before_use, ON_HEAP, 0) X(free_by_wrapper, ON_HEAP, 0)                   \
    X(free_by_callback, ON_HEAP, 0) X(free_by_other_name, ON_HEAP, 0) X(free_on_one_way, ON_HEAP, 0)            \
    X(free_between_rounds, ON_HEAP, 0) X(lent_by_callee, ON_HEAP, 0) X(left_by_callee, ON_HEAP, 0)              \
    X(left_to_callback, ON_HEAP, 0) X(left_to_new_thread, ON_HEAP, 0) X(left_to_worker, &global, 0)             \
    X(holds_past_callees_callback, ON_HEAP, 1) X(kept_for_caller, ON_HEAP, 1) X(has_another, ON_HEAP, 0)

#define DEFINE(name, where, holds) static void run_##name(void) { run(name, where, holds); }
#define LIST(name, where, holds) {#name, run_##name},
ALL(DEFINE)

static void *take_twice(void *s) { return take(s), want(&((struct shelf *)s)->lock), release(s), s; }
static void twice(void) { start("left", take_twice, ON_HEAP), ready(), idle(); }

SCENARIOS(ALL(LIST) S(twice))

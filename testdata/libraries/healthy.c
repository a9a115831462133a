// Waits for locks that last for ever in a healthy program, and the stalls that look most like them.
#include <stdatomic.h>

#include "scenario.h"

static pthread_mutex_t parking = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static volatile long work;

static void *pass_through(void *arg) {
    while (!work) {
        pthread_mutex_lock(&parking);
        pthread_mutex_unlock(&parking);
    }
    return arg;
}

static void *count(void *arg) {
    for (;;) {
        pthread_mutex_lock(&parking);
        work++;
        pthread_mutex_unlock(&parking);
    }
    return arg;
}

static void *pass_once(void *arg) {
    pthread_mutex_lock(&parking);
    pthread_mutex_unlock(&parking);
    return arg;
}

static void keep_out(void *(*waiter)(void *)) {
    pthread_mutex_lock(&parking);
    start("left", waiter, NULL);
    ready();
    idle();
}

static void parked(void) { keep_out(pass_through); }
static void kept_from_work(void) { keep_out(count); }
static void kept_from_passing(void) { keep_out(pass_once); }

static atomic_int readers;

// A reader leaves only while two others stay.
static void *read_in_turns(void *arg) {
    for (;;) {
        pthread_rwlock_rdlock(&table);
        readers++;
        for (int all = 3; usleep(3000), !atomic_compare_exchange_strong(&readers, &all, 2);) all = 3;
        pthread_rwlock_unlock(&table);
    }
    return arg;
}

static void *read_for_good(void *arg) {
    pthread_rwlock_rdlock(&table);
    readers++;
    pause();
    pthread_rwlock_unlock(&table);
    return arg;
}

static void starve(void *(*reader)(void *)) {
    for (int i = 0; i < 3; i++) start("reader", reader, NULL);
    while (readers < 2) usleep(1000);
    ready();
    pthread_rwlock_wrlock(&table);
}

static void overlapping_readers(void) { starve(read_in_turns); }
static void lasting_readers(void) { starve(read_for_good); }

SCENARIOS(S(parked), S(kept_from_work), S(kept_from_passing), S(overlapping_readers), S(lasting_readers))

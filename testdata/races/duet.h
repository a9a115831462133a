// Each scenario has one race, unless the variable HEALTHY asks for its nearest healthy look-alike.
#pragma once
#include "scenario.h"
#include <stdbool.h>
#include <sys/resource.h>

static bool healthy;
__attribute__((constructor)) static void read_environment(void) { healthy = getenv("HEALTHY"); }

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(3)))

// The turn is kept in a limit of the process, where it orders nothing that a race detector can see.
static inline void set_turn(rlim_t turn) {
    struct rlimit limit;
    getrlimit(RLIMIT_RTTIME, &limit);
    limit.rlim_cur = 1000000000 + turn;
    EXPECT(!setrlimit(RLIMIT_RTTIME, &limit));
}

static inline void await_turn(rlim_t turn) {
    for (struct rlimit limit; !getrlimit(RLIMIT_RTTIME, &limit) && limit.rlim_cur != 1000000000 + turn;) usleep(200);
}

// It waits for its creator, which bears its name for a moment.
static inline void *play_first(void *part) {
    await_turn(3);
    ((void (*)(void))part)();
    set_turn(1);
    await_turn(2);
    return NULL;
}

static inline void *play_second(void *part) {
    await_turn(1);
    ((void (*)(void))part)();
    set_turn(2);
    return NULL;
}

// Runs one part after the other, in two threads that only the parts themselves can order.
static inline void duet(void (*first)(void), void (*second)(void)) {
    set_turn(0);
    pthread_t a = start("first", play_first, (void *)first), b = start("second", play_second, (void *)second);
    set_turn(3);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
}

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static inline void enter_if_healthy(void) { healthy && pthread_mutex_lock(&guard); }
static inline void leave_if_healthy(void) {
    healthy && pthread_mutex_unlock(&guard);
    __asm__ volatile("");  // so that no call before it is a tail call
}

#define GUARDED(statement) (enter_if_healthy(), (void)(statement), leave_if_healthy())

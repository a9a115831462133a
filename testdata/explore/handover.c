// Healthy programs in which a thread passes out of lockspy's hands: it exits, or its run is set free.
#include "scenario.h"
#include <assert.h>
#include <limits.h>

static pthread_key_t key;
static void (*last_words)(void);
static int ends[2];

// It puts itself off until libc's last round, which is after the thread's last step.
static void destroy(void *round) {
    if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(key, (char *)round + 1);
    else last_words();
}

static void *set_key(void *unused) { return pthread_setspecific(key, (void *)1), unused; }

static void join_after(void (*words)(void)) {
    last_words = words;
    pthread_key_create(&key, destroy);
    pthread_join(start("leaver", set_key, NULL), NULL);
}

// As on a busy machine, the thread neither sleeps nor gets any processor time.
static void linger(void) {
    if (!vfork()) usleep(60000), _exit(0);
}

static void slow_exit(void) { join_after(linger); }

static void await_byte(void) { assert(read(ends[0], &(char){0}, 1) == 1); }
static void *send_byte(void *unused) { return usleep(1000), assert(write(ends[1], "", 1) == 1), unused; }

static void blocked_exit(void) {
    assert(!pipe(ends));
    start("sender", send_byte, NULL);
    join_after(await_byte);
}

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long done;

static void *report(void *unused) {
    pthread_mutex_lock(&guard);
    done++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&guard);
    return unused;
}

// It starts more threads than a run has seats for.
static void many_threads(void) {
    for (long i = 1; i <= 7850; i++) {
        pthread_mutex_lock(&guard);
        pthread_t thread = start("reporter", report, NULL);
        while (done < i) pthread_cond_wait(&changed, &guard);
        pthread_mutex_unlock(&guard);
        pthread_join(thread, NULL);
    }
}

SCENARIOS(S(slow_exit), S(blocked_exit), S(many_threads))

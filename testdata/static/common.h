/* What the programs for lockspy lint share. They are built and never run.
 * A comment "finding: FLAW FUNCTION" announces one finding, and a function that it must name. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MUTEX(name) static pthread_mutex_t name = PTHREAD_MUTEX_INITIALIZER
#define LOCK(m) pthread_mutex_lock(&(m))
#define UNLOCK(m) pthread_mutex_unlock(&(m))
#define NESTED(first, second) (LOCK(first), LOCK(second), puts(#first #second), UNLOCK(second), UNLOCK(first))

struct launch {
    void *(*body)(void *);
    void *argument;
};

static inline void *trampoline(void *opaque) {
    struct launch *launch = (struct launch *)opaque;
    puts("started");
    return launch->body(launch->argument);
}

/* Starts a thread as many libraries do: through the heap and a function of their own. */
static inline pthread_t launch(void *(*body)(void *), void *argument) {
    struct launch *launch = (struct launch *)malloc(sizeof *launch);
    pthread_t id;
    if (!launch) abort();
    launch->body = body;
    launch->argument = argument;
    if (pthread_create(&id, NULL, trampoline, launch)) abort();
    return id;
}

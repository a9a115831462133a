// Another preloaded library: it counts some calls, and has an allocator that locks.
#include "fixture.h"
#include <dlfcn.h>

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;
static int timed_waits;

void *malloc(size_t size) {
    if (!pthread_mutex_trylock(&heap)) pthread_mutex_unlock(&heap);
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    pthread_mutex_lock(&heap);
    pthread_mutex_unlock(&heap);
    return __libc_calloc(count, size);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until) {
    __typeof__(pthread_cond_timedwait) *next = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
    timed_waits++;
    return next(condition, mutex, until);
}

__attribute__((destructor)) static void tell(void) {
    if (timed_waits) printf("the neighbour saw %d timed waits\n", timed_waits);
}

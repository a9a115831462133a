// Prints what depends on the functions that its references reach. With -DOLD they are those of x86-64's first glibc.
// It is a library, so that it can also be linked without libc, and then its references have no version.
#include "fixture.h"
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#ifdef OLD
#define FIRST(name) __asm__(".symver " #name ", " #name "@GLIBC_2.2.5");
FIRST(posix_spawn) FIRST(posix_spawnp) FIRST(pthread_cond_init) FIRST(pthread_cond_wait) FIRST(pthread_cond_timedwait)
FIRST(pthread_cond_signal) FIRST(pthread_cond_broadcast) FIRST(pthread_cond_destroy)
#endif

#define LATE(X) X(sem_clockwait) X(pthread_mutex_clocklock) X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) X(pthread_cond_clockwait) \
    X(pthread_clockjoin_np) X(mtx_lock) X(cnd_wait) X(call_once) X(thrd_create)
#define DECLARE(name) extern void weak_##name(void) __asm__(#name) __attribute__((weak));
LATE(DECLARE)

// The old layout is a pointer to a new one, and leaves the rest alone.
static union {
    pthread_cond_t condition;
    unsigned char bytes[sizeof(pthread_cond_t)];
} shared;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int signalled;

static void *wake(void *unused) {
    pthread_mutex_lock(&mutex);
    signalled = 1;
    pthread_cond_signal(&shared.condition);
    pthread_cond_broadcast(&shared.condition);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void use_condition(void) {
    memset(shared.bytes, 0x55, sizeof shared);
    pthread_cond_init(&shared.condition, NULL);
    pthread_mutex_lock(&mutex);
    printf("timed out: %d\n", pthread_cond_timedwait(&shared.condition, &mutex, &(struct timespec){1, 0}) == ETIMEDOUT);
    pthread_t waker = start("waker", wake, NULL);
    while (!signalled) pthread_cond_wait(&shared.condition, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(waker, NULL);
    size_t untouched = 0;
    for (size_t i = sizeof(void *); i < sizeof shared; i++) untouched += shared.bytes[i] == 0x55;
    printf("old layout: %d\n", untouched == sizeof shared - sizeof(void *));
    printf("destroyed: %d\n", pthread_cond_destroy(&shared.condition));
}

// Only the old posix_spawn gives a script without #! to the shell.
static void spawn(__typeof__(posix_spawn) *function, char *script) {
    pid_t child;
    int status = 0, error = function(&child, script, NULL, NULL, (char *[]){script, NULL}, environ);
    if (!error) waitpid(child, &status, 0);
    printf("spawned: %d, status %d\n", error, status);
}

__attribute__((constructor)) static void tell(void) {
#define PROBE(name) printf(#name ": weak %d, dlsym %d\n", weak_##name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL);
    LATE(PROBE)
    use_condition();
    spawn(posix_spawn, getenv("SCRIPT"));
    spawn(posix_spawnp, getenv("SCRIPT"));
    spawn(dlsym(RTLD_DEFAULT, "posix_spawn"), getenv("SCRIPT"));
}

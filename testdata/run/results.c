// Prints what the interposed calls return in their corner cases. The recorder must change none of it.
#include "turns.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#define SHOW(call) (errno = EDOM, result = (long)(call), printf("%s = %ld, errno %d\n", #call, result, errno))

static long result;
static pthread_mutex_t mutex, other;
static pthread_cond_t condition;
static sem_t alarms;
static pthread_key_t key;
static const struct timespec past = {0, 0};

static void with_kind(int type, int robust) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutex_init(&mutex, &attributes);
}

static void unlock(void *locked) { SHOW(pthread_mutex_unlock(locked)); }

static void *wait_until_cancelled(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    for (pass_turn();;) pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void lock_at_exit(void *unused) {
    (void)unused;
    SHOW(pthread_mutex_lock(&other) + pthread_mutex_unlock(&other));
}

static void *exit_holding(void *value) {
    pthread_setspecific(key, value);
    pthread_mutex_lock(&mutex);
    pthread_exit(value);
}

static void on_alarm(int signal) { (void)signal, sem_post(&alarms); }

static void kinds_of_mutex(void) {
    with_kind(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    with_kind(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    SHOW(pthread_mutex_lock(&mutex) + pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_unlock(&mutex) + pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_destroy(&mutex));
}

static void ends_of_threads(void) {
    void *value;
    with_kind(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    pthread_t waiter = start("waiter", wait_until_cancelled, NULL);
    await_turn(1);
    pthread_cancel(waiter);
    pthread_join(waiter, &value);
    SHOW(value == PTHREAD_CANCELED);

    with_kind(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    pthread_key_create(&key, lock_at_exit);
    pthread_join(start("leaver", exit_holding, (void *)42), &value);
    SHOW(value);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_consistent(&mutex) + pthread_mutex_unlock(&mutex));
}

static void others(void) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_rdlock(&rwlock) + pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    SHOW(pthread_rwlock_unlock(&rwlock) + pthread_rwlock_unlock(&rwlock) + pthread_rwlock_destroy(&rwlock));
    SHOW(sem_init(&alarms, 0, 0));
    SHOW(sem_trywait(&alarms));
    SHOW(sem_timedwait(&alarms, &past));
    SHOW(syscall(SYS_futex, &turn, 0, -1, NULL));
    SHOW(syscall(SYS_close, -1));
    SHOW(dlerror());
    SHOW(open("/dev/null", O_RDONLY));
}

// Handlers and forks land in the middle of the recorder's work.
static void *lock_new_mutexes(void *unused) {
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) == 1) {
        pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_lock(&local), pthread_mutex_unlock(&local), pthread_mutex_destroy(&local);
    }
    return unused;
}

static void interruptions(void) {
    int failures = 0, status;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    pthread_t busy = start("busy", lock_new_mutexes, NULL);
    for (int i = 0; i < 20; i++) {
        while (sem_wait(&alarms)) continue;
        if (!fork()) {
            pthread_mutex_t locals[200] = {PTHREAD_MUTEX_INITIALIZER};
            for (int j = 0; j < 200; j++) status = pthread_mutex_lock(&locals[j]);
            _exit(status);
        }
        failures += wait(&status) < 0 || status;
    }
    pass_turn();
    pthread_join(busy, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    SHOW(failures);
}

int main(void) {
    kinds_of_mutex();
    ends_of_threads();
    others();
    interruptions();
    return 0;
}

// Two processes that share locks, with bugs that need a rare schedule, each with a healthy twin.
//
//     processes MODE [fixed] [named | late]
//
// With named, the memory is a file's, and with late the locks are made after the fork. Neither can be steered.
#include "fixture.h"
#include <assert.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

static struct {
    pthread_mutex_t guard, inner;
    pthread_cond_t changed;
    pthread_barrier_t meeting;
    sem_t token;
    int state;
    _Atomic int is_ready;
} *shared;
static int fixed, named, late;

#define LOCKED for (int once = !pthread_mutex_lock(&shared->guard); once; once = pthread_mutex_unlock(&shared->guard))

static void lost_wakeup(int is_child) {
    int seen = 0;
    if (is_child) {
        LOCKED seen = shared->state;
        LOCKED if (fixed ? !shared->state : !seen) pthread_cond_wait(&shared->changed, &shared->guard);
    } else {
        usleep(3000);
        LOCKED shared->state = 1, pthread_cond_signal(&shared->changed);
    }
}

static void inversion(int is_child) {
    if (!is_child) usleep(3000);
    pthread_mutex_t *first = is_child || fixed ? &shared->guard : &shared->inner, *second = is_child || fixed ? &shared->inner : &shared->guard;
    pthread_mutex_lock(first), pthread_mutex_lock(second);
    pthread_mutex_unlock(second), pthread_mutex_unlock(first);
}

static void lost_update(int is_child) {
    if (!is_child) usleep(3000);
    sem_wait(&shared->token);
    int seen = shared->state;
    if (!fixed) sem_post(&shared->token), sem_wait(&shared->token);
    shared->state = seen + 1;
    sem_post(&shared->token);
    pthread_barrier_wait(&shared->meeting);
    assert(shared->state == 2);
}

static void make_locks(void) {
    pthread_mutexattr_t mutex;
    pthread_condattr_t condition;
    pthread_barrierattr_t barrier;
    pthread_mutexattr_init(&mutex), pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_condattr_init(&condition), pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    pthread_barrierattr_init(&barrier), pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->guard, &mutex), pthread_mutex_init(&shared->inner, &mutex);
    pthread_cond_init(&shared->changed, &condition), pthread_barrier_init(&shared->meeting, &barrier, 2);
    sem_init(&shared->token, 1, 1);
    shared->is_ready = 1;
}

static void *stand_by(void *unused) {
    return idle(), unused;
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) fixed |= !strcmp(argv[i], "fixed"), named |= !strcmp(argv[i], "named"), late |= !strcmp(argv[i], "late");
    int file = named ? fileno(tmpfile()) : -1, status;
    assert(!named || !ftruncate(file, sizeof *shared));
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | (named ? 0 : MAP_ANONYMOUS), file, 0);
    if (!late) make_locks();
    int is_child = !fork();
    name_self(is_child ? "child" : "parent");
    if (late && is_child) start("idle", stand_by, NULL), make_locks();
    while (!shared->is_ready) usleep(100);
    (!strcmp(argv[1], "lost_wakeup") ? lost_wakeup : !strcmp(argv[1], "inversion") ? inversion : lost_update)(is_child);
    if (is_child) _exit(0);
    return wait(&status) < 0 || status;
}

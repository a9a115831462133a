// A pool whose one condition variable serves for "work", "stop" and "done", and whose threads are joined under its lock.
// With the argument "careless" a worker takes the lock once more after it has said that it is done.
#include "fixture.h"

#include <signal.h>
#include <sys/epoll.h>

enum { WORKERS = 3, JOBS = 20 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int jobs, stop, done, careless, waiting, gone;

static void *work(void *unused) {
    pthread_mutex_lock(&lock);
    for (__atomic_add_fetch(&waiting, 1, __ATOMIC_SEQ_CST); jobs || !stop;) {
        if (!jobs) pthread_cond_wait(&changed, &lock);
        else jobs--, pthread_cond_broadcast(&changed);
    }
    done++;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (careless) pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock);
    __atomic_add_fetch(&gone, 1, __ATOMIC_SEQ_CST);
    return unused;
}

// Picks the schedule in which the reaper never has to wait. The recorder takes that for chance.
static void let_all(int *count) {
    while (__atomic_load_n(count, __ATOMIC_SEQ_CST) < WORKERS) sched_yield();
}

static void *serve(void *unused) { return epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, -1), unused; }

int main(int argc, char **argv) {
    pthread_t workers[WORKERS];
    careless = argc > 1 && !strcmp(argv[1], "careless");
    signal(SIGTERM, _exit), start("loop", serve, NULL);
    for (int i = 0; i < WORKERS; i++) workers[i] = start("worker", work, NULL);
    let_all(&waiting);

    pthread_mutex_lock(&lock);
    jobs = JOBS, stop = 1;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    let_all(&gone);

    pthread_mutex_lock(&lock);
    while (done < WORKERS) pthread_cond_wait(&changed, &lock);
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
    pthread_mutex_unlock(&lock);
}

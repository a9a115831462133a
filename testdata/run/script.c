// Acts out a script of threads and locks, one step at a time. internal/testkit/script has the language.
// Turns are passed through pipes that the recorder does not see being made, so it takes the order for chance.
//
//     script SCRIPT [FILE]    If FILE can be created the script's order is kept; else threads run freely.
#include "fixture.h"
#include <fcntl.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>

enum { THREADS = 10, STEPS = 64 };

static struct step {
    int thread;
    char verb, object;
} steps[STEPS];
static int count, in_order = 1, turns[THREADS][2], started_by_script[THREADS];
static pthread_t threads[THREADS];

static pthread_mutex_t mutexes['m' - 'a' + 1];  // m is recursive
static pthread_cond_t conditions['m' - 'a' + 1];
static int signalled['m' - 'a' + 1];
static sem_t semaphores[3];          // n starts at 1, o and p at 0
static pthread_rwlock_t rwlocks[3];  // q and r prefer readers, s writers
static pthread_barrier_t barrier;

static void pass_turn(int after) {
    if (in_order && after + 1 < count && write(turns[steps[after + 1].thread][1], "", 1) != 1) abort();
}

static void *act(void *thread);

static inline __attribute__((always_inline)) void perform(int index) {
    char verb = steps[index].verb, name = steps[index].object;
    int other = name - '0', is_mutex = name <= 'm', is_rwlock = name >= 'q';
    pthread_mutex_t *mutex = mutexes + (name - 'a');
    sem_t *semaphore = semaphores + (name - 'n');
    pthread_rwlock_t *rwlock = rwlocks + (name - 'q');
    struct timespec later = {time(NULL) + 3600, 0}, past = {0, 0};
    int failed = 0;
    switch (verb) {
    case '+': failed = is_mutex ? pthread_mutex_lock(mutex) : is_rwlock ? pthread_rwlock_wrlock(rwlock) : sem_wait(semaphore); break;
    case '-': failed = is_mutex ? pthread_mutex_unlock(mutex) : is_rwlock ? pthread_rwlock_unlock(rwlock) : sem_post(semaphore); break;
    case '<': failed = pthread_rwlock_rdlock(rwlock); break;
    case '?': while (pthread_mutex_trylock(mutex)) sched_yield(); break;
    case '~': failed = is_mutex ? pthread_mutex_timedlock(mutex, &later) : sem_timedwait(semaphore, &later); break;
    case '!': failed = pthread_mutex_destroy(mutex) || pthread_mutex_init(mutex, NULL); break;
    case '#': *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; break;
    case '^': failed = pthread_create(&threads[other], NULL, act, (void *)(long)other); break;
    case '&': failed = pthread_join(threads[other], NULL); break;
    case '*': signalled[name - 'a'] = 1, failed = pthread_cond_broadcast(&conditions[name - 'a']); break;
    case '/': pthread_cond_timedwait(&conditions[name - 'a'], mutex, &past); break;
    case '%':
        pass_turn(index);
        while (!signalled[name - 'a']) pthread_cond_wait(&conditions[name - 'a'], mutex);
        return;
    case '=':
        pass_turn(index);
        pthread_barrier_wait(&barrier);
        return;
    default: failed = 1;
    }
    if (failed) abort();
    pass_turn(index);
}

// Each step has code of its own, as it would in a real program.
#define CASE(n) case n: perform(n); break;
#define CASE8(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3) CASE(n + 4) CASE(n + 5) CASE(n + 6) CASE(n + 7)

static void *act(void *thread) {
    char name[] = {'t', '0' + (long)thread, 0}, turn;
    name_self(name);
    for (int i = 0; i < count; i++) {
        if (steps[i].thread != (long)thread) continue;
        if (in_order && read(turns[(long)thread][0], &turn, 1) != 1) abort();
        switch (i) { CASE8(0) CASE8(8) CASE8(16) CASE8(24) CASE8(32) CASE8(40) CASE8(48) CASE8(56) }
    }
    return NULL;
}

static void make_objects(void) {
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&mutexes['m' - 'a'], &recursive);
#ifdef __GLIBC__
    rwlocks['s' - 'q'] = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#endif
    for (int i = 0; i < 3; i++) sem_init(&semaphores[i], 0, i == 0);
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < THREADS; i++)
        if (syscall(SYS_pipe2, turns[i], 0)) abort();
}

int main(int argc, char **argv) {
    int thread = 0, last = 0;
    for (char *word = strtok(argv[1], " \t\n"); word; word = strtok(NULL, " \t\n")) {
        if (word[1] == ':') thread = word[0] - '0';
        else if (count == STEPS) abort();
        else steps[count++] = (struct step){thread, word[0], word[1]};
        if (word[0] == '^') started_by_script[word[1] - '0'] = 1;
        if (thread > last) last = thread;
    }
    in_order = argc < 3 || open(argv[2], O_CREAT | O_EXCL, 0600) >= 0;
    make_objects();
    for (long i = 1; i <= last; i++)
        if (!started_by_script[i]) pthread_create(&threads[i], NULL, act, (void *)i);
    pass_turn(-1);
    act(0);
    for (int i = 1; i <= last; i++) {
        int by_script = 0;
        for (int j = 0; j < count; j++) by_script |= steps[j].verb == '&' && steps[j].object == '0' + i;
        if (!by_script) pthread_join(threads[i], NULL);
    }
    return 0;
}

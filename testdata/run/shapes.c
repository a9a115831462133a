// Programs of shapes that a script cannot have. Each mode says how many bugs it has.
#include "turns.h"
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <threads.h>

enum { MANY = 3000 };
static pthread_mutex_t table, index_lock, cache, journal, locks[MANY];

static void in_turn(void *(*first)(void *), void *(*second)(void *)) {
    pthread_t a = start("first", first, NULL), b = start("second", second, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
}

static NOINLINE void take(pthread_mutex_t *mutex) {
    if (pthread_mutex_lock(mutex)) abort();
}

static NOINLINE void nest(pthread_mutex_t *outer, pthread_mutex_t *inner) {
    take(outer);
    take(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static NOINLINE void *insert(void *unused) {
    take(&table);  // insert takes table
    take(&index_lock);  // insert wants index
    pthread_mutex_unlock(&index_lock);
    pthread_mutex_unlock(&table);
    pass_turn();
    return unused;
}

static NOINLINE void *reindex(void *unused) {
    await_turn(1);
    take(&index_lock);  // reindex takes index
    take(&table);  // reindex wants table
    pthread_mutex_unlock(&table);
    pthread_mutex_unlock(&index_lock);
    return unused;
}

static void inversion(void) { in_turn(insert, reindex); }  // 1

static void *cache_first(void *unused) {
    take(&cache);
    take(&journal);
    pthread_mutex_unlock(&journal);
    pthread_mutex_unlock(&cache);
    return insert(unused);
}

static void *journal_first(void *unused) {
    reindex(unused);
    take(&journal);
    take(&cache);
    pthread_mutex_unlock(&cache);
    pthread_mutex_unlock(&journal);
    return unused;
}

static void one_wrapper(void) { in_turn(cache_first, journal_first); }  // 2

static void *upwards(void *unused) {
    nest(&locks[0], &locks[1]);
    nest(&locks[2], &locks[3]);
    for (int i = 0; i < 40; i++)
        for (int j = 0; j < i; j++) nest(&locks[j], &locks[i]);
    pass_turn();
    return unused;
}

static void *downwards(void *unused) {
    await_turn(1);
    nest(&locks[1], &locks[0]);
    nest(&locks[3], &locks[2]);
    for (int i = 0; i < 40; i++)
        for (int j = 0; j < i; j++) nest(&locks[i], &locks[j]);
    return unused;
}

static void many_callers(void) { in_turn(upwards, downwards); }  // 1

static void *sorted_pairs(void *seed) {
    for (int i = 0; i < 20000; i++) {
        int a = rand_r((unsigned *)&seed) % 50, b = rand_r((unsigned *)&seed) % 50;
        if (a != b) nest(&locks[a < b ? a : b], &locks[a < b ? b : a]);
    }
    return NULL;
}

static void by_address(void) { in_turn(sorted_pairs, sorted_pairs); }  // 0

static long ring_size;

static void *ring_member(void *number) {
    await_turn((long)number);
    nest(&locks[(long)number], &locks[((long)number + 1) % ring_size]);
    pass_turn();
    return NULL;
}

static void ring(void) {  // 1
    static pthread_t threads[120];
    ring_size = 120;
    for (long i = 0; i < ring_size; i++) threads[i] = start("member", ring_member, (void *)i);
    for (long i = 0; i < ring_size; i++) pthread_join(threads[i], NULL);
}

static void *take_all(void *unused) {
    for (int i = 0; i < MANY; i++) take(&locks[i]);
    for (int i = 0; i < MANY; i++) pthread_mutex_unlock(&locks[i]);
    pass_turn();
    return unused;
}

static void *last_then_first(void *unused) {
    await_turn(1);
    nest(&locks[MANY - 1], &locks[0]);
    return unused;
}

static void deep(void) { in_turn(take_all, last_then_first); }  // 1

static void *visit(void *unused) { return nest(&cache, &journal), unused; }

static void crowd(void) {  // 1
    for (int i = 0; i < MANY; i++) pthread_join(start("visitor", visit, NULL), NULL);
    nest(&journal, &cache);
    inversion();
}

// The second thread's order overlaps one round of the first, in the middle of a long run.
enum { ROUNDS = 150000 };
static sem_t heard, answered, ticks;

static void *tick(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2) sem_post(&heard);
        nest(&cache, &journal);
        if (round == ROUNDS / 2) pass_turn(), sem_wait(&answered);
        sem_post(&ticks);
    }
    return unused;
}

static void *interfere(void *unused) {
    sem_wait(&heard);
    await_turn(1);
    nest(&journal, &cache);
    sem_post(&answered);
    return unused;
}

static void long_run(void) {  // 1
    sem_init(&heard, 0, 0), sem_init(&answered, 0, 0), sem_init(&ticks, 0, 0);
    in_turn(tick, interfere);
}

// Each request has a mutex and a thread of its own. The cycle closes through one that is long gone.
static void *visit_table(void *unused) { return nest(&table, &index_lock), unused; }
static void *serve(void *request) { return nest(request, &journal), NULL; }

static void *accept_requests(void *unused) {
    for (int i = 0; i < 4000; i++) {
        pthread_mutex_t *request = malloc(sizeof *request);
        pthread_mutex_init(request, NULL);
        pthread_t server = start("server", serve, request);
        nest(&cache, request);
        pthread_join(server, NULL);
        pthread_mutex_destroy(request);
        free(request);
    }
    for (int i = 0; i < 3000; i++) pthread_join(start("idler", visit_table, NULL), NULL);
    pass_turn();
    return unused;
}

static void *flush(void *unused) { return await_turn(1), nest(&journal, &cache), unused; }

static void requests(void) { in_turn(accept_requests, flush); }  // 1

static void *reindex_and_die(void *unused) {
    reindex(unused);
    raise(SIGKILL);
    return unused;
}

static void *insert_and_stay(void *unused) { insert(unused), idle(); }

static void killed(void) { in_turn(insert_and_stay, reindex_and_die); }  // 1

static void forked(void) {  // 1
    pthread_join(start("visitor", visit, NULL), NULL);
    take(&cache);
    pid_t child = fork();
    pthread_mutex_unlock(&cache);
    if (!child) inversion(), _exit(0);
    waitpid(child, NULL, 0);
}

// Parent and child have a copy of each lock.
static void fork_apart(void) {  // 0
    pid_t child = fork();
    turn = !child;
    pthread_join(start("only", child ? insert : reindex, NULL), NULL);
    if (child) waitpid(child, NULL, 0);
}

static void robust(void) {  // 1
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&table, &attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&index_lock, &attributes);
    inversion();
}

static mtx_t left, right;

static int cross(void *number) {
    await_turn((long)number);
    mtx_lock(number ? &left : &right);
    mtx_lock(number ? &right : &left);
    mtx_unlock(&left), mtx_unlock(&right);
    pass_turn();
    return -7;
}

static void c11(void) {  // 1
    thrd_t threads[2];
    int result;
    mtx_init(&left, mtx_plain), mtx_init(&right, mtx_plain);
    for (long i = 0; i < 2; i++) thrd_create(&threads[i], cross, (void *)i);
    for (long i = 0; i < 2; i++)
        if (thrd_join(threads[i], &result) != thrd_success || result != -7) abort();
}

static void replaced(void) { execle("/proc/self/exe", "shapes", "inversion", NULL, (char *[]){"ASAN_OPTIONS=verbosity=0", NULL}); }  // 1

static void spawned(void) {  // 1
    pid_t child;
    if (!posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"shapes", "replaced", NULL}, (char *[]){NULL})) waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
    MODE(inversion); MODE(one_wrapper); MODE(many_callers); MODE(by_address); MODE(ring); MODE(deep); MODE(crowd);
    MODE(long_run); MODE(killed); MODE(forked); MODE(fork_apart); MODE(robust); MODE(c11);
    MODE(requests); MODE(replaced); MODE(spawned);
    return 2;
}

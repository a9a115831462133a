// Healthy programs that never rest. Read one thread after another, each seems at
// times to have a cycle, a holder that is gone, or nobody left awake.
// Usage: busy NAME, or without a name to list them.
#include "scenes.h"
#include <sys/file.h>

enum { N = 4 };

static pthread_mutex_t plain[N];
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;
#ifdef __GLIBC__
static pthread_rwlock_t table = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#else
static pthread_rwlock_t table;
#endif
static pthread_barrier_t round_end;
static sem_t token[N];
static long turn;
static int links[N][2];
static pthread_mutex_t *locks = plain;

// Gives up the processor while a lock is held, so that others queue for it.
static void work(void) {
    if (rand() % 2) sched_yield();
    else usleep(rand() % 50);
}

static void threads(void *(*run)(void *)) {
    for (long i = 1; i < N; i++) start("worker", run, (void *)i);
    ready();
    run(0);
}

static void processes(void *(*run)(void *)) {
    for (long i = 1; i < N; i++)
        if (!fork()) run((void *)i);
    ready();
    run(0);
}

static void hold_both(long first, long second) {
    pthread_mutex_lock(&locks[first]);
    work();
    pthread_mutex_lock(&locks[second]);
    pthread_mutex_unlock(&locks[second]);
    pthread_mutex_unlock(&locks[first]);
}

// Everyone agrees on an order, and it is reversed in every round.
static void *reverse_order(void *arg) {
    for (long round = 0;; round++) {
        hold_both(round % 2, 1 - round % 2);
        pthread_barrier_wait(&round_end);
    }
    return arg;
}
SCENE(reversing_order) { pthread_barrier_init(&round_end, NULL, N); threads(reverse_order); }

static void *in_order(void *arg) {
    for (;;) hold_both(rand() % 2, 2 + rand() % 2);
    return arg;
}
SCENE(priority_inherit) {
    for (int i = 0; i < N; i++) init_mutex(&locks[i], PTHREAD_MUTEX_NORMAL, INHERIT);
    threads(in_order);
}
SCENE(shared_mutexes) {
    locks = shared(sizeof plain);
    for (int i = 0; i < N; i++) init_mutex(&locks[i], PTHREAD_MUTEX_NORMAL, SHARED);
    processes(in_order);
}

// The holder of a moment ago is the next to wait, so it seems to wait for itself.
static void *relock(void *arg) {
    for (;;) {
        pthread_mutex_lock(&locks[0]);
        sched_yield();
        pthread_mutex_unlock(&locks[0]);
        sched_yield();
    }
    return arg;
}
SCENE(one_hot_mutex) { threads(relock); }

static void *take_turns(void *arg) {
    pthread_mutex_lock(&locks[0]);
    for (;; turn++, pthread_cond_broadcast(&turn_changed))
        while (turn % N != (long)arg) pthread_cond_wait(&turn_changed, &locks[0]);
    return arg;
}
SCENE(condvar_turns) { threads(take_turns); }

static void *pass_token(void *arg) {
    for (long i = (long)arg;; sem_post(&token[(i + 1) % N])) sem_wait(&token[i]);
    return arg;
}
SCENE(semaphore_ring) { sem_post(&token[0]); threads(pass_token); }

static void *pass_byte(void *arg) {
    long i = (long)arg;
    int in = dup(links[i][0]), out = dup(links[(i + 1) % N][1]);
    for (int j = 0; j < N; j++) close(links[j][0]), close(links[j][1]);
    if (i == 0) put(out);
    for (;; put(out)) get(in);
    return arg;
}
SCENE(pipe_ring) { for (int i = 0; i < N; i++) check(pipe(links[i])); processes(pass_byte); }
SCENE(socket_ring) { for (int i = 0; i < N; i++) check(socketpair(AF_UNIX, SOCK_STREAM, 0, links[i])); processes(pass_byte); }
SCENE(tcp_ring) { for (int i = 0; i < N; i++) tcp_pair(links[i]); processes(pass_byte); }

// Both ends write more than the other can buffer, but never at the same time.
static void exchange_bulk(int ends[2]) {
    static char bulk[8 << 20];
    int side = !fork();
    close(ends[!side]);
    if (!side) ready();
    for (;; side ? check(send(ends[1], bulk, sizeof bulk, 0)) : check(recv(ends[0], bulk, sizeof bulk, MSG_WAITALL)))
        side ? check(recv(ends[1], bulk, sizeof bulk, MSG_WAITALL)) : check(send(ends[0], bulk, sizeof bulk, 0));
}
SCENE(socket_bulk) { check(socketpair(AF_UNIX, SOCK_STREAM, 0, links[0])); exchange_bulk(links[0]); }
SCENE(tcp_bulk) { tcp_pair(links[0]); exchange_bulk(links[0]); }

static void *lock_files(void *arg) {
    int outer = open("outer", O_RDWR | O_CREAT, 0600), inner = open("inner", O_RDWR | O_CREAT, 0600);
    for (;;) {
        flock(outer, rand() % 2 ? LOCK_EX : LOCK_SH);
        work();
        check(lockf(inner, F_LOCK, 0));
        flock(outer, LOCK_UN);
        work();
        check(lockf(inner, F_ULOCK, 0));
    }
    return arg;
}
SCENE(file_locks) { processes(lock_files); }

static void *read_and_write(void *arg) {
    for (;;) {
        rand() % 3 ? pthread_rwlock_rdlock(&table) : pthread_rwlock_wrlock(&table);
        hold_both(0, 1);
        pthread_rwlock_unlock(&table);
    }
    return arg;
}
SCENE(rwlock_then_mutex) { threads(read_and_write); }

// A holder exits as soon as it has let go, or leaves a robust mutex to the kernel.
static void *hold_once(void *robust) {
    if (pthread_mutex_lock(&locks[0]) == EOWNERDEAD) pthread_mutex_consistent(&locks[0]);
    work();
    if (!robust) pthread_mutex_unlock(&locks[0]);
    return NULL;
}
static void *hire_threads(void *arg) {
    for (;;) pthread_join(start("temp", hold_once, (void *)turn), NULL);
    return arg;
}
SCENE(short_lived_holders) { threads(hire_threads); }
SCENE(dying_robust_holders) { turn = 1; init_mutex(&locks[0], PTHREAD_MUTEX_NORMAL, ROBUST); threads(hire_threads); }

static void *hire_processes(void *arg) {
    for (;; wait(NULL))
        if (!fork()) hold_once(NULL), _exit(0);
    return arg;
}
SCENE(short_lived_processes) {
    init_mutex(locks = shared(sizeof plain), PTHREAD_MUTEX_NORMAL, SHARED);
    processes(hire_processes);
}

// The only thread awake starts another and exits, so a list of threads can miss both.
static void *relay(void *arg) {
    pthread_detach(pthread_self());
    if (++turn % 100 == 0) sem_post(&token[0]);
    start("relay", relay, arg);
    return NULL;
}
SCENE(relay_of_threads) {
    start("relay", relay, NULL);
    for (ready();;) sem_wait(&token[0]);
}

// The write end of the pipe is only ever in a process that is about to exit.
SCENE(relay_of_processes) {
    check(pipe(links[0]));
    signal(SIGCHLD, SIG_IGN);
    check(prctl(PR_SET_CHILD_SUBREAPER, 1));
    if (!fork()) {
        for (close(links[0][0]);; work())
            if (fork()) _exit(0);
    }
    close(links[0][1]);
    ready();
    get(links[0][0]);
}

static void *use_libc(void *arg) {
    static pthread_once_t once[1 << 20];
    for (long i = 0;; i++) {
        pthread_once(&once[i % (1 << 20)], work);
        flockfile(stderr), hold_both(0, 1), funlockfile(stderr);
        localtime_r(&(time_t){i}, &(struct tm){0});
        fflush(NULL);
    }
    return arg;
}
SCENE(libc_locks) { threads(use_libc); }

// Both orders are taken, and a timeout breaks each cycle.
static void *back_off(void *arg) {
    for (long first = (long)arg % 2;; pthread_mutex_unlock(&locks[first])) {
        pthread_mutex_lock(&locks[first]);
        struct timespec soon = after_ms(2);
        if (first == 0) pthread_mutex_lock(&locks[1]), pthread_mutex_unlock(&locks[1]);
        else if (work(), !pthread_mutex_timedlock(&locks[0], &soon)) pthread_mutex_unlock(&locks[0]);
    }
    return arg;
}
SCENE(timed_back_off) { threads(back_off); }

// The waiter for a spinlock never sleeps, so no counter tells that it has moved.
static pthread_spinlock_t spinlock;
static void *spin_inside(void *arg) {
    for (;;) {
        pthread_spin_lock(&spinlock);
        hold_both(0, 1);
        pthread_spin_unlock(&spinlock);
        hold_both(0, 1);
    }
    return arg;
}
SCENE(spinlock_then_mutex) {
    pthread_spin_init(&spinlock, 0);
    start("worker", spin_inside, NULL);
    ready();
    spin_inside(NULL);
}

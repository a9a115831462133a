// A service to time tools on: service THREADS [OPTION NUMBER]...
//   depth N     each worker's stack is N frames deeper
//   distinct 1  no two workers have the same stack
//   mappings N  N more mappings
//   heap N      N more MiB of memory
//   joined 1    the stacks have no guard pages, and so share one mapping
//   healthy 1   no deadlock
// Three threads deadlock, every fourth worker queues behind them, and the others idle.
// One thread keeps running. Each input line is answered with its longest pause, in nanoseconds.
#include "fixture.h"
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum { CYCLE = 3, FIXED_THREADS = CYCLE + 2, ROUTE_BITS = 16 };

static long depth, distinct, mappings, heap, joined, healthy;
static pthread_mutex_t shards[CYCLE], queue_lock;
static pthread_cond_t queue_filled;
static pthread_barrier_t shards_taken;
static atomic_long arrived, longest_pause;

static long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *tick(void *unused) {
    for (;;) {
        long before = nanoseconds();
        usleep(200);
        long pause = nanoseconds() - before;
        if (pause > longest_pause) longest_pause = pause;
    }
    return unused;
}

static void *rebalance(void *number) {
    long shard = (long)number;
    pthread_mutex_lock(&shards[shard]);
    pthread_barrier_wait(&shards_taken);
    if (!healthy) pthread_mutex_lock(&shards[(shard + 1) % CYCLE]);
    idle();
}

NOINLINE static long await_work(long worker) {
    arrived++;
    if (worker % 4 == 0 && !healthy) return pthread_mutex_lock(&shards[worker % CYCLE]) + 1;
    pthread_mutex_lock(&queue_lock);
    for (;;) pthread_cond_wait(&queue_filled, &queue_lock);
}

// Each bit of the route picks one of two calls, and so one of two return addresses.
NOINLINE static long dispatch(long worker, long route, long frames) {
    volatile long request[24];
    request[0] = worker;
    if (frames == 0) return await_work(worker) + request[0];
    if (route & 1) return dispatch(worker, route >> 1, frames - 1) * request[0];
    return dispatch(worker, route >> 1, frames - 1) - request[0];
}

static void *work(void *number) {
    long worker = (long)number;
    return (void *)(distinct ? dispatch(worker, worker, ROUTE_BITS + depth) : dispatch(worker, 0, 6 + worker % 20 + depth));
}

static void spawn(void *(*run)(void *), long number) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (256 << 10) + depth * 320);
    if (joined) pthread_attr_setguardsize(&attributes, 0);
    if (pthread_create(&thread, &attributes, run, (void *)number)) abort();
}

static void occupy_memory(void) {
    // Neighbours with different protections do not merge.
    for (long i = 0; i < mappings; i++)
        if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) abort();
    for (long i = 0; i < heap; i++) *(volatile char *)malloc(1 << 20) = 1;
}

int main(int argc, char **argv) {
    long workers = atol(argv[1]) - FIXED_THREADS;
    for (int i = 2; i + 1 < argc; i += 2) {
#define OPTION(name) if (!strcmp(argv[i], #name)) name = atol(argv[i + 1])
        OPTION(depth);
        OPTION(distinct);
        OPTION(mappings);
        OPTION(heap);
        OPTION(joined);
        OPTION(healthy);
    }
    occupy_memory();
    pthread_barrier_init(&shards_taken, NULL, CYCLE + 1);
    for (long shard = 0; shard < CYCLE; shard++) spawn(rebalance, shard);
    pthread_barrier_wait(&shards_taken);
    spawn(tick, 0);
    for (long worker = 0; worker < workers; worker++) spawn(work, worker);
    while (arrived < workers) usleep(1000);
    ready();
    for (int c; (c = getchar()) != EOF;) dprintf(STDOUT_FILENO, "%ld\n", atomic_exchange(&longest_pause, 0));
}

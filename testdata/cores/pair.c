// Two threads deadlock, one sleeps, and main joins. After "ready" come eight lines
// of "NAME NUMBER": five addresses and three TIDs. Arguments add to that:
//   handler    SIGABRT is caught, and the handler calls abort
//   threads N  N more threads wait on a condition variable
//   spinner    one more thread computes
//   heap N     N MiB of heap, every page written
#include "fixture.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

pthread_mutex_t left, right;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_wake = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static const char constant[] = "only in the file";
static volatile int turns;

static void introduce(const char *role) { dprintf(STDOUT_FILENO, "%s %ld\n", role, syscall(SYS_gettid)); }

NOINLINE static void cross(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(second);
    abort();
}

static void *rightward(void *arg) { introduce("rightward"); cross(&left, &right); return arg; }
static void *leftward(void *arg) { introduce("leftward"); cross(&right, &left); return arg; }
static void *sleeper(void *arg) { introduce("sleeper"); sleep(100000); return arg; }

static void *pooled(void *arg) {
    pthread_mutex_lock(&pool_lock);
    for (;;) pthread_cond_wait(&pool_wake, &pool_lock);
    return arg;
}

static void *spinner(void *arg) {
    for (;;) turns++;
    return arg;
}

static void on_abort(int number) {
    signal(number, SIG_DFL);
    abort();
}

static char *map(size_t size, int flags) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) abort();
    return memory;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        long n = i + 1 < argc ? atol(argv[i + 1]) : 0;
        if (!strcmp(argv[i], "handler")) signal(SIGABRT, on_abort);
        if (!strcmp(argv[i], "spinner")) for (start("spinner", spinner, NULL); !turns;) usleep(200);
        if (!strcmp(argv[i], "threads")) while (n--) start("pooled", pooled, NULL);
        if (!strcmp(argv[i], "heap")) memset(map(n << 20, MAP_PRIVATE), 1, n << 20);
    }
    pthread_mutexattr_t owned; // musl's plain mutex records no holder
    pthread_mutexattr_init(&owned);
    pthread_mutexattr_settype(&owned, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&left, &owned);
    pthread_mutex_init(&right, &owned);
    char *hidden = strcpy(map(4096, MAP_PRIVATE), "not dumped");
    madvise(hidden, 4096, MADV_DONTDUMP);
    char *shared = strcpy(map(4096, MAP_SHARED), "shared");

    ready();
    dprintf(STDOUT_FILENO, "left %p\nright %p\nconstant %p\nhidden %p\nshared %p\n", &left, &right, constant, hidden, shared);
    pthread_barrier_init(&both_hold, NULL, 2);
    start("sleeper", sleeper, NULL);
    start("leftward", leftward, NULL);
    pthread_join(start("rightward", rightward, NULL), NULL);
}

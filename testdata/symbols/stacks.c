// Each thread comes to rest beneath another kind of frame. Functions that belong on a
// stack are named on_*; stale_* ones have returned, and only left their traces.
#include "fixture.h"
#include <alloca.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>

// KEEP follows a call, so that it is no tail call.
#define KEEP() __asm__ volatile("" ::: "memory")
#define USE(p) __asm__ volatile("" : : "r"(p) : "memory")

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static volatile int three = 3;

NOINLINE void on_rest(void) {
    poll(NULL, 0, -1); // line: rest
    KEEP();
}

static inline __attribute__((always_inline)) void on_inlined(void) {
    on_rest(); // line: inlined
    KEEP();
}

void *on_plain(void *arg) {
    on_inlined(); // line: plain
    return arg;
}

NOINLINE void on_lock(void) {
    pthread_mutex_lock(&held);
    KEEP();
}

void *on_locker(void *arg) {
    on_lock();
    return arg;
}

NOINLINE void stale_recursion(int depth) {
    if (depth) stale_recursion(depth - 1);
    KEEP();
}

// Only the frame pointer knows this frame's size, and it is full of old return addresses.
NOINLINE void on_alloca(int size) {
    USE(alloca(size));
    poll(NULL, 0, -1);
    KEEP();
}

void *on_dirty(void *arg) {
    stale_recursion(100 * three);
    on_alloca(300 * three);
    return arg;
}

NOINLINE void on_switch(int choice) {
    char large[5000];
    USE(large);
    switch (choice) {
    case 0: getpid(); break;
    case 1: getuid(); break;
    case 2: getgid(); break;
    case 3: poll(NULL, 0, -1); break;
    case 4: getppid(); break;
    case 5: geteuid(); break;
    }
    KEEP();
}

void *on_switcher(void *arg) {
    on_switch(three);
    return arg;
}

void on_handler(int signal) {
    on_rest();
    USE(signal);
}

NOINLINE void on_raise(int signal) {
    raise(signal);
    KEEP();
}

void *on_signalled(void *arg) {
    on_raise(SIGUSR1);
    return arg;
}

void *on_alternate(void *arg) {
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    if (sigaltstack(&stack, NULL)) abort();
    on_raise(SIGUSR2);
    return arg;
}

int on_compare(const void *a, const void *b) {
    on_rest();
    return *(const int *)a - *(const int *)b;
}

void *on_sorter(void *arg) {
    int numbers[] = {3, 1, 2};
    qsort(numbers, three, sizeof *numbers, on_compare);
    return arg;
}

NOINLINE void on_descent(int depth) {
    if (depth) on_descent(depth - 1);
    else on_rest();
    KEEP();
}

void *on_deep(void *arg) {
    on_descent(12000);
    return arg;
}

// Generated code that calls its argument, with a frame but no tables.
void *on_generator(void *arg) {
#ifdef __x86_64__
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    ((void (*)(void (*)(void)))page)(on_rest);
    return arg;
}

int main(void) {
    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, 2 << 20);
    pthread_setattr_default_np(&roomy);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_handler}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_handler, .sa_flags = SA_ONSTACK}, NULL);
    pthread_mutex_lock(&held);
    start("plain", on_plain, NULL);
    start("locker", on_locker, NULL);
    start("dirty", on_dirty, NULL);
    start("switcher", on_switcher, NULL);
    start("signalled", on_signalled, NULL);
    start("alternate", on_alternate, NULL);
    start("sorter", on_sorter, NULL);
    start("deep", on_deep, NULL);
    start("generator", on_generator, NULL);
    ready();
    on_rest();
    return 0;
}

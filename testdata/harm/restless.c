// Targets that change, or cannot be stopped, while they are looked at.
// Those that count harm answer each line on stdin with the count.
#include "scenario.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static atomic_long harm;

static void answer(void (*before)(void)) {
    ready();
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (before) before();
        printf("%ld\n", (long)harm);
    }
}

NOINLINE static void crunch(long rounds) {
    for (volatile long i = 0; i < rounds; i++) continue;
}
static void *compute(void *unused) {
    for (;;) crunch(1 << 20);
    return unused;
}
static void *rest(void *unused) { return idle(), unused; }

static void computing(void) { start("cruncher", compute, NULL), answer(NULL); }

static void spinners(void) {
    for (int i = 0; i < 6; i++) start("cruncher", compute, NULL);
    answer(NULL);
}

static void crowd(void) {
    for (int i = 0; i < 300; i++) start("resting", rest, NULL);
    answer(NULL);
}

static int ends[2];
static void *poll_between_work(void *unused) {
    struct epoll_event event;
    for (int poller = epoll_create1(0);; usleep(100)) crunch(40000), harm += epoll_wait(poller, &event, 1, 1) < 0;
    return unused;
}
static void *write_much(void *unused) {
    static char block[1 << 19];
    for (;; usleep(300)) harm += write(ends[1], block, sizeof block) != sizeof block;
    return unused;
}
static void *read_slowly(void *unused) {
    static char block[1 << 15];
    while (read(ends[0], block, sizeof block) > 0) usleep(50);
    return unused;
}
static void flitting(void) {
    if (pipe(ends)) abort();
    start("poller", poll_between_work, NULL), start("writer", write_much, NULL), start("reader", read_slowly, NULL);
    answer(NULL);
}

// Threads rest for 20 ms, by the clock or until they are woken, and then make a write that a stop would cut short.
static sem_t work;
static void *write_after_rest(void *woken) {
    static char block[1 << 17];
    for (;; harm += write(ends[1], block, sizeof block) != sizeof block) woken ? sem_wait(&work) : usleep(20000);
    return woken;
}
static void *hand_out_work(void *unused) {
    for (;; usleep(20000)) sem_post(&work);
    return unused;
}
static void napping(void) {
    if (pipe(ends) || sem_init(&work, 0, 0)) abort();
    start("napper", write_after_rest, NULL), start("worker", write_after_rest, &work);
    start("boss", hand_out_work, NULL), start("reader", read_slowly, NULL);
    answer(NULL);
}

// The stacks lie side by side in one mapping, as glibc 2.42 has them.
static void merged(void) {
    enum { threads = 50, size = 256 << 10 };
    char *stacks = mmap(NULL, threads * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    for (pthread_t i = 0, thread; i < threads; i++) {
        pthread_attr_setstack(&attributes, stacks + i * size, size);
        pthread_create(&thread, &attributes, rest, NULL);
    }
    answer(NULL);
}

// A computing thread gets queued signals all the time. Harm is the number sent and never handled.
static atomic_long sent, handled;
static atomic_int sending = 1;
static pthread_t receiver, sender;
static void count_signal(int number) { handled++, (void)number; }
static void *send_signals(void *unused) {
    for (; sending; usleep(20)) sent += pthread_sigqueue(receiver, SIGRTMIN, (union sigval){0}) == 0;
    return unused;
}
static void count_lost(void) {
    sending = 0, pthread_join(sender, NULL);
    for (int tries = 0; handled < sent && tries < 5000; tries++) usleep(1000);
    harm = sent - handled;
}
static void signalled(void) {
    signal(SIGRTMIN, count_signal);
    receiver = start("receiver", compute, NULL), sender = start("sender", send_signals, NULL);
    answer(count_lost);
}

// An ignored signal is dropped unless the leader is traced, and would then interrupt epoll_wait.
static void *poll_for_good(void *unused) {
    struct epoll_event event;
    for (int poller = epoll_create1(0);;) harm += epoll_wait(poller, &event, 1, -1) < 0;
    return unused;
}
static void ignoring(void) { start("poller", poll_for_good, NULL), answer(NULL); }

static void leader_computing(void) {
    start("poller", poll_for_good, NULL), ready();
    compute(NULL);
}

static void *vfork_for_good(void *unused) {
    if (vfork() == 0) idle();
    return unused;
}
static void vforking(void) { start("forker", vfork_for_good, NULL), answer(NULL); }

static void *nothing(void *unused) { return unused; }
static void churning(void) {
    ready();
    for (pthread_t threads[8];;) {
        for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, nothing, NULL);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    }
}

static void *exec_soon(void *unused) {
    usleep(15000);
    execl("/proc/self/exe", "restless", "exec_again", NULL);
    return unused;
}
static void exec_again(void) {
    for (int i = 0; i < 20; i++) start("resting", rest, NULL);
    start("execer", exec_soon, NULL), idle();
}
static void execing(void) { ready(), exec_again(); }

// A thread waits on a word in a page that is missing, and that nobody will supply.
static void *wait_on(void *word) { return (void *)syscall(SYS_futex, word, 0x80, 0, NULL); }
static void missing_page(void) {
    int faults = syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start("waiter", wait_on, page);
    ready();
    getchar(); // once it sleeps
    madvise(page, 4096, MADV_DONTNEED);
    struct uffdio_register range = {.range = {(unsigned long)page, 4096}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    printf("%d\n", ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) | ioctl(faults, UFFDIO_REGISTER, &range));
    fflush(stdout), idle();
}

// A crowd in which every tenth thread keeps moving between two sleeps, at two depths of its stack.
NOINLINE static void descend(int depth, useconds_t nap) {
    volatile char frame[256];
    memset((char *)frame, depth, sizeof frame);
    depth ? descend(depth - 1, nap) : (void)usleep(nap);
    frame[0] = 0;
}
static void *shift(void *moves) {
    for (int round = 0;; round++) descend(round % 2 ? 3 : 12, moves ? 4000 : 1000000000);
    return moves;
}
static void shifting(void) {
    for (long i = 0; i < 400; i++) start("shifter", shift, (void *)(long)(i % 10 == 0));
    answer(NULL);
}

static void secretive(void) { prctl(PR_SET_DUMPABLE, 0), answer(NULL); }

SCENARIOS(S(computing), S(crowd), S(flitting), S(signalled), S(ignoring), S(vforking), S(churning), S(execing), S(exec_again),
          S(missing_page), S(secretive), S(spinners), S(napping), S(merged), S(leader_computing), S(shifting))

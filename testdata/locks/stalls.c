// Hangs that are no deadlock, and the healthy programs nearest to them. All have a service's bystanders.
#include "scenario.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, outer_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long progress;

static void ignore(int signal) { (void)signal; }

static void *event_loop(void *unused) {
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, -1), unused;
}

static void *ticker(void *unused) {
    for (;;) usleep(20000);
    return unused;
}

static void start_bystanders(void) { signal(SIGTERM, ignore), start("loop", event_loop, NULL), start("ticker", ticker, NULL); }

static void *look_up(void *unused) {
    pthread_mutex_lock(&outer_lock), pthread_mutex_lock(&cache_lock);
    return unused;
}

static void *hold(void *then) {
    pthread_mutex_lock(&cache_lock), pass_gate();
    ((void (*)(void))then)();
    return pthread_mutex_unlock(&cache_lock), NULL;
}

// One waiter wants the holder's lock, and keeps another from the second.
static void hold_while(void (*then)(void)) {
    start_bystanders(), expect_at_gate(2), start("holder", hold, then), pass_gate();
    start("waiter", look_up, NULL), start("waiter", look_up, NULL);
    ready(), idle();
}

// Connects to a listener that never accepts.
static int call_database(void) {
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof at;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&at, size) || listen(listener, 1) || getsockname(listener, (void *)&at, &size) || connect(client, (void *)&at, size)) abort();
    return client;
}

NOINLINE static void rebuild_index(void) {
    for (;;) progress++;
}
static void retry(void) { ticker(NULL); }
static void await_reply(void) { recv(call_database(), &(char){0}, 1, 0); }
static void poll_for_reply(void) {
    for (int fd = call_database();;) poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1000);
}
static void forget(void) { event_loop(NULL); }
static void await_stopped_child(void) {
    pid_t child = fork();
    if (!child) allow_tracing(), name_self("compressor"), raise(SIGSTOP), _exit(0);
    waitpid(child, NULL, 0);
}

static void holder_spins(void) { hold_while(rebuild_index); }
static void holder_retries(void) { hold_while(retry); }
static void holder_awaits_reply(void) { hold_while(await_reply); }
static void holder_polls(void) { hold_while(poll_for_reply); }
static void holder_forgot(void) { hold_while(forget); }
static void holder_awaits_child(void) { hold_while(await_stopped_child); }

static void *pass_through(void *unused) {
    for (;;) pthread_mutex_lock(&cache_lock), pthread_mutex_unlock(&cache_lock), progress++;
    return unused;
}

// The only waiter does nothing under the lock, as a parked thread does.
static void park_while(void (*then)(void)) {
    start_bystanders(), expect_at_gate(2), start("holder", hold, then), pass_gate();
    start("waiter", pass_through, NULL), ready(), idle();
}
static void parked_behind_reply(void) { park_while(await_reply); }
static void parked_by_event_loop(void) { park_while(forget); }

static void *lock_inner_first(void *unused) { return pthread_mutex_lock(&cache_lock), pass_gate(), pthread_mutex_lock(&outer_lock), unused; }

enum awaiting { BY_PID, BY_PIPE, BY_PIDFD };

// The parent and its child both have live threads. The child may have a cycle beside them.
static void with_child(int deadlocks, enum awaiting how) {
    int output[2];
    if (how == BY_PIDFD && !fork()) allow_tracing(), idle(); // the wait is not for this one
    if (pipe(output)) abort();
    pid_t child = fork();
    if (!child) {
        allow_tracing(), name_self("child"), close(output[0]), start_bystanders();
        if (!deadlocks) ready(), idle();
        expect_at_gate(2), pthread_mutex_lock(&outer_lock), start("crosser", lock_inner_first, NULL), pass_gate();
        ready(), pthread_mutex_lock(&cache_lock);
    }
    close(output[1]), start_bystanders();
    const int p_pidfd = 3, sys_pidfd_open = 434; // older headers lack the names
    if (how == BY_PIDFD) waitid(p_pidfd, syscall(sys_pidfd_open, child, 0), &(siginfo_t){0}, WEXITED);
    else progress = how == BY_PIPE ? read(output[0], &(char){0}, 1) : waitpid(child, NULL, 0);
}
static void awaits_hung_child(void) { with_child(1, BY_PID); }
static void reads_hung_child(void) { with_child(1, BY_PIPE); }
static void awaits_by_pidfd(void) { with_child(1, BY_PIDFD); }
static void awaits_idle_child(void) { with_child(0, BY_PID); }

static void *take_turns(void *unused) {
    for (;;) pthread_mutex_lock(&cache_lock), usleep(5000), pthread_mutex_unlock(&cache_lock), usleep(1000);
    return unused;
}

// The lock always has waiters, and keeps changing hands.
static void convoy(void) {
    start_bystanders();
    for (int i = 0; i < 4; i++) start("worker", take_turns, NULL);
    ready(), idle();
}

static void *await_work(void *unused) {
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    for (pthread_mutex_lock(&cache_lock);;) pthread_cond_wait(&work, &cache_lock);
    return unused;
}

static void start_pool(void) {
    start_bystanders();
    for (int i = 0; i < 8; i++) start("pool", await_work, NULL);
    ready();
}

static void idle_pool(void) { start_pool(), idle(); }
static void main_spins(void) { start_pool(), rebuild_index(); }
static void main_awaits_reply(void) { start_pool(), await_reply(), progress++; }

SCENARIOS(S(holder_spins), S(holder_retries), S(holder_awaits_reply), S(holder_polls), S(holder_forgot), S(holder_awaits_child), S(convoy),
          S(idle_pool), S(main_spins), S(main_awaits_reply), S(parked_behind_reply), S(parked_by_event_loop), S(awaits_hung_child),
          S(reads_hung_child), S(awaits_by_pidfd), S(awaits_idle_child))

// One thread in each of the blocking calls that an observer can disturb, and in some that it cannot.
// Nothing ever completes them. For each line on stdin it prints the calls that have returned.
#include "fixture.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

static char bulk[4 << 20];
static const struct timespec long_time = {.tv_sec = 10000};
static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, inheriting;
static sigset_t unsent;

static int pipe_end(int end) {
    int ends[2];
    return pipe(ends) ? -1 : ends[end];
}

// A connected socket with some bytes to read, and with option set to a long timeout unless that is 0.
static int connected(int option, int bytes) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || write(ends[1], bulk, bytes) != bytes) abort();
    if (option) setsockopt(ends[0], SOL_SOCKET, option, &(struct timeval){.tv_sec = 10000}, sizeof(struct timeval));
    return ends[0];
}

static long await_aio(void) {
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context)) return sleep(10000);
    return syscall(SYS_io_getevents, context, 1L, 1L, bulk, &long_time);
}

#define CALLS(X)                                                                    \
    X(epoll, epoll_wait(epoll_create1(0), (void *)bulk, 1, -1))                     \
    X(epoll_timed, epoll_wait(epoll_create1(0), (void *)bulk, 1, 10000000))         \
    X(sigtimedwait, sigtimedwait(&unsent, NULL, &long_time))                        \
    X(timed_recv, recv(connected(SO_RCVTIMEO, 0), bulk, 1, 0))                      \
    X(timed_read, read(connected(SO_RCVTIMEO, 0), bulk, 1))                         \
    X(timed_send, send(connected(SO_SNDTIMEO, 0), bulk, sizeof bulk, 0))            \
    X(whole_recv, recv(connected(0, 1), bulk, 2, MSG_WAITALL))                      \
    X(big_pipe_write, write(pipe_end(1), bulk, sizeof bulk))                        \
    X(big_send, write(connected(0, 0), bulk, sizeof bulk))                          \
    X(aio, await_aio())                                                             \
    X(pipe_read, read(pipe_end(0), bulk, 1))                                        \
    X(poll, poll(&(struct pollfd){pipe_end(0), POLLIN, 0}, 1, 10000000))            \
    X(endless_poll, poll(&(struct pollfd){pipe_end(0), POLLIN, 0}, 1, -1))          \
    X(select, select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = 10000}))      \
    X(sleep, nanosleep(&long_time, NULL))                                           \
    X(pause, pause())                                                               \
    X(mutex, pthread_mutex_lock(&plain))                                            \
    X(inherit, pthread_mutex_lock(&inheriting))

#define DEFINE(name, call)                           \
    static volatile long name##_result;              \
    static volatile int name##_returned;             \
    NOINLINE static void *in_##name(void *unused) {  \
        name##_result = call;                        \
        name##_returned = 1;                         \
        return idle(), unused;                       \
    }
CALLS(DEFINE)

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);
    pthread_mutex_lock(&inheriting), pthread_mutex_lock(&plain);
    sigaddset(&unsent, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &unsent, NULL);
#define START(name, call) start(#name, in_##name, NULL);
    CALLS(START)
    ready();
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        printf("disturbed:");
#define TELL(name, call) printf(name##_returned ? " %s" : "%.0s", #name);
        CALLS(TELL)
        printf("\n");
    }
}

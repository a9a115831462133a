// A busy host: host PROCESSES. Each process has ten idle threads and a few descriptors.
// The first is deadlocked, through two pipes, with a process that is not its child.
#include "fixture.h"
#include <sys/wait.h>

enum { THREADS = 10 };

static pthread_mutex_t queue_lock;
static pthread_cond_t queue_filled;

static void *work(void *unused) {
    pthread_mutex_lock(&queue_lock);
    for (;;) pthread_cond_wait(&queue_filled, &queue_lock);
    return unused;
}

static void open_pipe(int ends[2]) {
    if (pipe(ends)) abort();
}

static int await_byte(int from) {
    char byte;
    return read(from, &byte, 1);
}

static void *tick(void *unused) {
    for (;;) sleep(3600);
    return unused;
}

static void serve(int started) {
    for (int i = 0, ends[2]; i < 4; i++) open_pipe(ends);
    for (int i = 2; i < THREADS; i++) start("worker", work, NULL);
    start("timer", tick, NULL);
    close(started);
    idle();
}

int main(int argc, char **argv) {
    int started[2], requests[2], replies[2];
    open_pipe(started);
    for (long i = atol(argv[argc - 1]); i > 2; i--)
        if (fork() == 0) serve(started[1]);
    close(started[1]);
    await_byte(started[0]);

    open_pipe(requests);
    open_pipe(replies);
    pid_t launcher = fork();
    if (launcher == 0) {
        close(requests[1]);
        return fork() ? 0 : await_byte(requests[0]);
    }
    waitpid(launcher, NULL, 0);
    close(replies[1]);
    ready();
    return await_byte(replies[0]);
}

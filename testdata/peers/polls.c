// Waits in poll, select and epoll, on FIFOs and on System V semaphores. Each hang has a healthy twin.
#include "scenario.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char bulk[1 << 20];
static int out[2], err[2], spare[2];

static int must(long result) {
    if (result < 0) perror("polls"), abort();
    return result;
}

static int spawn(const char *name) {
    pid_t child = must(fork());
    if (!child) allow_tracing(), name_self(name);
    return child;
}

static void ignore(int signal) { (void)signal; }

// The child fills its stderr, which the parent does not read.
static void start_noisy_child(void) {
    signal(SIGTERM, ignore);
    must(pipe(out)), must(pipe(err)), must(pipe(spare));
    if (!spawn("child")) close(out[0]), close(err[0]), close(spare[0]), must(write(err[1], bulk, sizeof bulk)), _exit(0);
    close(out[1]), close(err[1]), close(spare[1]);
    ready();
}

static void poll_with(int other, int timeout) { poll((struct pollfd[]){{other, POLLIN, 0}, {-1, POLLIN, 0}, {out[0], POLLIN, 0}}, 3, timeout); }
static void in_poll(void) { start_noisy_child(), poll_with(spare[0], -1); }
static void in_timed_poll(void) { start_noisy_child(), poll_with(spare[0], 3600 * 1000); }
static void with_eventfd(void) { start_noisy_child(), poll_with(eventfd(0, 0), -1); }
static void with_reload_handler(void) { signal(SIGHUP, ignore), in_poll(); }

static void with_own_pipe(void) {
    int own[2];
    start_noisy_child(), signal(SIGTERM, SIG_DFL), must(pipe(own)), poll_with(own[0], -1);
}

static void with_live_writer(void) {
    int live[2];
    must(pipe(live));
    if (!spawn("sleeper")) sleep(3600), _exit(0);
    close(live[1]), start_noisy_child(), poll_with(live[0], -1);
}

static void in_select(void) {
    fd_set readable;
    start_noisy_child();
    FD_ZERO(&readable);
    FD_SET(out[0], &readable), FD_SET(spare[0], &readable);
    select(FD_SETSIZE, &readable, NULL, NULL, NULL);
}

static void in_epoll(void) {
    struct epoll_event event = {.events = EPOLLIN};
    start_noisy_child();
    int set = must(epoll_create1(0));
    must(epoll_ctl(set, EPOLL_CTL_ADD, out[0], &event)), epoll_wait(set, &event, 1, -1);
}

static void *event_loop(void *unused) {
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, -1), unused;
}
static void beside_event_loop(void) { start("loop", event_loop, NULL), in_poll(); }

static void on_sockets(void) {
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, out));
    int is_child = !spawn("child");
    close(out[!is_child]);
    if (!is_child) ready();
    poll(&(struct pollfd){out[is_child], POLLIN, 0}, 1, -1);
}

// The FIFOs are made in the working folder.
static void fifo_full(void) {
    must(mkfifo("jobs", 0600));
    pid_t child = spawn("child");
    if (!child) must(write(must(open("jobs", O_WRONLY)), bulk, sizeof bulk)), _exit(0);
    must(open("jobs", O_RDONLY)), ready(), waitpid(child, NULL, 0);
}

static void fifo_kept_by_parent(void) {
    must(mkfifo("jobs", 0600));
    pid_t child = spawn("child");
    if (!child) must(read(must(open("jobs", O_RDONLY)), bulk, 1)), _exit(0);
    must(open("jobs", O_WRONLY)), ready(), waitpid(child, NULL, 0);
}

static void fifo_server(void) { must(mkfifo("jobs", 0600)), ready(), must(read(must(open("jobs", O_RDWR)), bulk, 1)); }
static void fifo_unopened(void) { must(mkfifo("jobs", 0600)), ready(), open("jobs", O_WRONLY); }

// The sets go with the IPC namespace.
static void change(int set, int number, int by, int flags) { must(semop(set, &(struct sembuf){number, by, flags}, 1)); }

static void cross_semaphores(int flags) {
    int set = must(semget(IPC_PRIVATE, 2, 0600));
    must(semctl(set, 0, SETVAL, 1)), must(semctl(set, 1, SETVAL, 1)), must(pipe(out));
    change(set, 0, -1, flags);
    if (!spawn("child")) change(set, 1, -1, flags), close(out[1]), change(set, 0, -1, flags);
    close(out[1]), must(read(out[0], bulk, 1)), ready(), change(set, 1, -1, flags);
}
static void semaphores_crossed(void) { cross_semaphores(SEM_UNDO); }
static void semaphores_crossed_without_undo(void) { cross_semaphores(0); }

// The parent took the last item, and waits for a consumer that a producer will feed.
static void semaphore_as_signal(void) {
    int set = must(semget(IPC_PRIVATE, 1, 0600));
    must(semctl(set, 0, SETVAL, 1)), change(set, 0, -1, 0);
    if (!spawn("producer")) sleep(3600), change(set, 0, 1, 0), _exit(0);
    pid_t consumer = spawn("child");
    if (!consumer) change(set, 0, -1, 0), _exit(0);
    ready(), waitpid(consumer, NULL, 0);
}

// Each process reads from the one before it, and has no other descriptors.
static void pipe_ring(void) {
    int first[2], count = atoi(getenv("RING"));
    must(pipe(first));
    int from = first[0];
    for (int i = 1; i < count; i++) {
        must(pipe(out));
        if (!spawn("link")) close(first[1]), close(out[0]), must(read(from, bulk, 1)), _exit(0);
        close(from), close(out[1]), from = out[0];
    }
    ready(), must(read(from, bulk, 1));
}

SCENARIOS(S(in_poll), S(in_timed_poll), S(with_eventfd), S(with_reload_handler), S(with_own_pipe), S(with_live_writer), S(in_select),
          S(in_epoll), S(beside_event_loop), S(on_sockets), S(fifo_full), S(fifo_kept_by_parent), S(fifo_server), S(fifo_unopened),
          S(semaphores_crossed), S(semaphores_crossed_without_undo), S(semaphore_as_signal), S(pipe_ring))

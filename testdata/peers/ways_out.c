// Waits between processes that something out of plain sight can end, each with a twin that hangs.
#include "scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

enum { HOUR = 3600 };
static char bulk[16 << 20];
static int ends[2];

static int must(long result) {
    if (result < 0) perror("ways_out"), abort();
    return result;
}

// Forks. The parent goes on once the child has called carry_on.
static int started[2];
static void carry_on(void) { close(started[1]); }
static pid_t spawn(void) {
    must(pipe(started));
    pid_t child = must(fork());
    if (!child) return allow_tracing(), close(started[0]), 0;
    close(started[1]), must(read(started[0], bulk, 1)), close(started[0]);
    return child;
}

// Like spawn, but the new process is no relative.
static int spawn_stranger(void) {
    pid_t child = spawn();
    if (child) return waitpid(child, NULL, 0);
    if (fork()) _exit(0);
    return 0;
}

static void read_pipe(void) { ready(), must(read(ends[0], bulk, 1)); }
static void own_pipe(void) { must(pipe(ends)), read_pipe(); }

// Forks without end, and hands itself down a chain of processes.
static void churn(void) {
    signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < 200; i++)
        if (!fork()) idle();
    if (!fork())
        for (;;)
            if (fork()) _exit(0);
    for (ready();; usleep(50))
        if (!fork()) usleep(300), _exit(0);
}

// The write end is always in a process that is about to exit, and also in the reader.
static void relayed_end(void) {
    must(pipe(ends));
    if (!spawn_stranger())
        for (carry_on();;)
            if (fork()) _exit(0);
    read_pipe();
}

// TCP.

static void connect_ends(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = must(socket(AF_INET, SOCK_STREAM, 0));
    must(bind(listener, (void *)&address, size)), must(listen(listener, 1)), must(getsockname(listener, (void *)&address, &size));
    must(connect(ends[0] = socket(AF_INET, SOCK_STREAM, 0), (void *)&address, size));
    ends[1] = must(accept(listener, NULL, NULL));
}

static void set(int fd, int level, int option, int value) { must(setsockopt(fd, level, option, &value, sizeof value)); }
static void give_up_late(int fd) { set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, HOUR * 1000); }

static void talk(int writes) {
    int side = !spawn();
    close(ends[!side]), side ? carry_on() : ready();
    must(writes ? write(ends[side], bulk, sizeof bulk) : read(ends[side], bulk, 1));
}

static void tcp_writers(void) { connect_ends(), set(ends[0], SOL_SOCKET, SO_KEEPALIVE, 1), talk(1); }
static void tcp_writers_with_timeout(void) { connect_ends(), give_up_late(ends[0]), talk(1); }
static void tcp_readers_with_timeout(void) { connect_ends(), give_up_late(ends[0]), give_up_late(ends[1]), talk(0); }
static void unix_readers(void) { must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), talk(0); }

// The end that times out is in a process that does not wait on it.
static void tcp_peer_with_timeout(void) {
    connect_ends(), give_up_late(ends[0]);
    while (send(ends[0], bulk, sizeof bulk, MSG_DONTWAIT) > 0) continue;
    if (!spawn()) close(ends[0]), carry_on(), must(write(ends[1], bulk, sizeof bulk));
    close(ends[1]), ready(), wait(NULL);
}

// io_uring.

static int new_ring(struct io_uring_params *layout) { return must(syscall(SYS_io_uring_setup, 2, layout)); }

// Queues a request behind a timeout or, without one, two requests that complete at once.
static int queue_later(const struct io_uring_sqe *pending) {
    static struct __kernel_timespec later = {.tv_sec = HOUR};
    struct io_uring_params layout = {0};
    int ring = new_ring(&layout);
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    if (pending) {
        requests[0].opcode = IORING_OP_TIMEOUT, requests[0].flags = IOSQE_IO_HARDLINK, requests[0].addr = (size_t)&later;
        requests[0].len = 1, requests[1] = *pending;
    }
    ((unsigned *)(queue + layout.sq_off.array))[1] = 1;
    *(unsigned *)(queue + layout.sq_off.tail) = 2;
    must(syscall(SYS_io_uring_enter, ring, 2, 0, 0, NULL, 0));
    return ring;
}

static int queue_requests(int pending) {
    return queue_later(pending ? &(struct io_uring_sqe){.opcode = IORING_OP_WRITE, .fd = ends[1], .addr = (size_t)bulk, .len = 1} : NULL);
}

// A kernel that does not know the wake-up fails the whole chain at once, so a request that does nothing stands in for it.
static void futex_with_ring(int pending) {
    static unsigned word;
    queue_later(pending ? &(struct io_uring_sqe){.opcode = IORING_OP_NOP} : NULL);
    ready(), syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
}
static void futex_ring_pending(void) { futex_with_ring(1); }
static void futex_ring_idle(void) { futex_with_ring(0); }

static void own_ring_pending(void) { must(pipe(ends)), queue_requests(1), read_pipe(); }
static void own_ring_closed(void) { must(pipe(ends)), close(queue_requests(1)), read_pipe(); }
static void own_ring_idle(void) { must(pipe(ends)), queue_requests(0), read_pipe(); }

static void ring_in_parent(int pending) {
    must(pipe(ends));
    if (!spawn()) close(ends[1]), carry_on(), must(read(ends[0], bulk, 1));
    queue_requests(pending), ready(), wait(NULL);
}
static void peer_ring_pending(void) { ring_in_parent(1); }
static void peer_ring_idle(void) { ring_in_parent(0); }

static void register_in_child(int write_end) {
    must(pipe(ends));
    if (!spawn()) {
        int file = write_end ? ends[1] : must(open("/dev/null", O_RDONLY));
        must(syscall(SYS_io_uring_register, new_ring(&(struct io_uring_params){0}), IORING_REGISTER_FILES, &file, 1));
        close(ends[0]), close(ends[1]), carry_on(), idle();
    }
    read_pipe();
}
static void registered_end(void) { register_in_child(1); }
static void registered_other_file(void) { register_in_child(0); }

// Descriptors in flight.

static struct sockaddr_un inbox = {AF_UNIX, "inbox"};

static void pass(int over, int fd) {
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){bulk, 1}, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
    must(sendmsg(over, &message, 0));
}

// Sends the write end to a server that is slow to receive it, and returns the socket.
static int send_to_stranger(int type, int accepts) {
    if (!spawn_stranger()) {
        int server = must(socket(AF_UNIX, type, 0));
        must(bind(server, (void *)&inbox, sizeof inbox)), listen(server, 1), carry_on();
        if (accepts) accept(server, NULL, NULL);
        idle();
    }
    int client = must(socket(AF_UNIX, type, 0));
    must(connect(client, (void *)&inbox, sizeof inbox)), must(pipe(ends)), pass(client, ends[1]);
    return client;
}
static void sent_to_stranger(void) { send_to_stranger(SOCK_STREAM, 1), read_pipe(); }
static void sent_and_hung_up(void) { close(send_to_stranger(SOCK_STREAM, 1)), read_pipe(); }
static void sent_before_accept(void) { send_to_stranger(SOCK_STREAM, 0), read_pipe(); }
static void sent_as_datagram(void) { send_to_stranger(SOCK_DGRAM, 0), read_pipe(); }

static void sent_plain_message(void) {
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (!spawn_stranger()) carry_on(), idle();
    close(ends[1]), must(write(ends[0], bulk, 1)), own_pipe();
}

// Only the second child is asked about.
static void sibling_with_own_queue(void) {
    if (!spawn()) must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), pass(ends[0], STDIN_FILENO), carry_on(), idle();
    if (!spawn()) name_self("asked"), carry_on(), own_pipe();
    idle();
}

// POSIX timers.

static void with_timer(clockid_t clock, int notify, int number) {
    timer_t timer;
    must(timer_create(clock, &(struct sigevent){.sigev_notify = notify, .sigev_signo = number}, &timer));
    must(timer_settime(timer, 0, &(struct itimerspec){.it_value = {.tv_sec = HOUR}}, NULL));
}
static void fatal_timer(void) { with_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGTERM), own_pipe(); }
static void harmless_timers(void) {
    sigset_t blocked;
    sigemptyset(&blocked), sigaddset(&blocked, SIGUSR2), sigprocmask(SIG_BLOCK, &blocked, NULL);
    with_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGUSR2);
    signal(SIGUSR1, SIG_IGN), with_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGUSR1);
    with_timer(CLOCK_MONOTONIC, SIGEV_NONE, SIGTERM);
    with_timer(CLOCK_PROCESS_CPUTIME_ID, SIGEV_SIGNAL, SIGPROF);
    own_pipe();
}

// Processes that their own user cannot read.

static void hide(void) { must(prctl(PR_SET_DUMPABLE, 0)), carry_on(), idle(); }
static void hidden_writer(void) {
    must(pipe(ends));
    if (!spawn()) hide();
    read_pipe();
}

static void await_children(int one_is_hidden) {
    if (one_is_hidden ? !spawn() : !spawn_stranger()) hide();
    if (!spawn()) carry_on(), own_pipe();
    wait(NULL);
}
static void awaits_hidden_child(void) { await_children(1); }
static void awaits_hung_child(void) { await_children(0); }

// What a refused call or an old kernel would get wrong.

static int lock(const char *name) {
    int fd = must(open(name, O_RDWR | O_CREAT, 0600));
    return must(flock(fd, LOCK_EX)), fd;
}

static void lock_and_await(const char *own) {
    if (strcmp(own, "wanted") && !spawn_stranger()) lock("wanted"), carry_on(), idle();
    int held = lock(own);
    pid_t child = spawn();
    if (!child) close(held), carry_on(), lock("wanted");
    ready(), waitpid(child, NULL, 0);
}
static void lock_queue(void) { lock_and_await("other"); }
static void lock_cycle(void) { lock_and_await("wanted"); }

static void lock_kept_by_mapping(void) {
    int held = lock("wanted");
    mmap(NULL, 4096, PROT_READ, MAP_SHARED, held, 0), close(held), ready(), lock("wanted");
}

static void *keep_table(void *unused) { return must(unshare(CLONE_FILES)), close(started[1]), pass_gate(), idle(), unused; }
static void end_in_private_table(void) {
    must(pipe(ends));
    if (!spawn()) expect_at_gate(2), start("keeper", keep_table, NULL), pass_gate(), close(ends[1]), carry_on(), idle();
    read_pipe();
}

SCENARIOS(S(own_pipe), S(churn), S(relayed_end), S(tcp_writers), S(tcp_writers_with_timeout), S(tcp_readers_with_timeout),
          S(tcp_peer_with_timeout), S(unix_readers), S(own_ring_pending), S(own_ring_idle), S(peer_ring_pending), S(peer_ring_idle),
          S(registered_end), S(registered_other_file), S(sent_to_stranger), S(sent_and_hung_up), S(sent_before_accept),
          S(sent_as_datagram), S(sibling_with_own_queue), S(fatal_timer), S(harmless_timers), S(hidden_writer), S(awaits_hidden_child),
          S(awaits_hung_child), S(lock_queue), S(lock_cycle), S(lock_kept_by_mapping), S(end_in_private_table), S(sent_plain_message),
          S(futex_ring_pending), S(futex_ring_idle), S(own_ring_closed))

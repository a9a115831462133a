// Hangs between a process, "main", and its child, "child".
#include "scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

static struct {
    pthread_barrier_t gate;
    pthread_mutex_t locks[2];
    sem_t jobs;
} *shared;
static char buffer[8 << 20];

// Forks, and returns 1 in the child and 0 in the parent.
static int split(void) {
    pthread_barrierattr_t barrier;
    pthread_mutexattr_t mutex;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&barrier), pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->gate, &barrier, 2);
    pthread_mutexattr_init(&mutex), pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    for (int i = 0; i < 2; i++) pthread_mutex_init(&shared->locks[i], &mutex);
    sem_init(&shared->jobs, 1, 0);
    if (fork() > 0) return 0;
    name_self("child");
    allow_tracing();
    return 1;
}

static void meet(int side) {
    pthread_barrier_wait(&shared->gate);
    if (side == 0) ready();
}

static void cross(void (*lock)(int which)) {
    int side = split();
    lock(side), meet(side), lock(!side);
}

static int open_file(int which) { return open(which ? "b.lock" : "a.lock", O_RDWR | O_CREAT, 0600); }
static void lock_mutex(int which) { pthread_mutex_lock(&shared->locks[which]); }
static void lock_whole_file(int which) { flock(open_file(which), LOCK_EX); }
static void lock_range(int which, int command) {
    fcntl(open_file(0), command, &(struct flock){.l_type = F_WRLCK, .l_start = 100 * which, .l_len = 10});
}
static void lock_ofd(int which) { lock_range(which, F_OFD_SETLKW); }

static void shared_mutexes(void) { cross(lock_mutex); }
static void flocks(void) { cross(lock_whole_file); }
static void ofd_locks(void) { cross(lock_ofd); }

static void ignore(int number) { (void)number; }
static void lock_with_alarm(int which) { signal(SIGALRM, ignore), alarm(3600), lock_whole_file(which); }
static void flocks_with_alarm(void) { cross(lock_with_alarm); }

static void flock_twice(void) { lock_whole_file(0), ready(), lock_whole_file(0); }

static void posix_lock_and_child(void) {
    lock_range(0, F_SETLKW);
    int side = split();
    meet(side);
    side ? lock_range(0, F_SETLKW) : (void)wait(NULL);
}

static void holder_died(void) {
    if (split()) lock_mutex(0), _exit(0);
    wait(NULL), ready(), lock_mutex(0);
}

static void full_pipe(void) {
    int ends[2];
    if (pipe(ends)) abort();
    int side = split();
    close(ends[!side]), meet(side);
    if (side ? write(ends[1], buffer, sizeof buffer) : waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED)) abort();
}

static void own_write_end(void) {
    int ends[2];
    if (pipe(ends)) abort();
    ready();
    if (read(ends[0], buffer, 1)) abort();
}

static void talk(int ends[2], int writes) {
    int side = split();
    close(ends[!side]), meet(side);
    if (writes ? write(ends[side], buffer, sizeof buffer) : read(ends[side], buffer, 1)) abort();
}

static void unix_sockets(int writes, time_t timeout) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = timeout}, sizeof(struct timeval));
    talk(ends, writes);
}
static void both_read(void) { unix_sockets(0, 0); }
static void both_write(void) { unix_sockets(1, 0); }
static void both_read_with_timeout(void) { unix_sockets(0, 1000); }

static void both_read_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ends[2] = {socket(AF_INET, SOCK_STREAM, 0)};
    if (bind(listener, (void *)&address, size) || listen(listener, 1) || getsockname(listener, (void *)&address, &size) ||
        connect(ends[0], (void *)&address, size))
        abort();
    ends[1] = accept(listener, NULL, NULL);
    talk(ends, 0);
}

static pthread_mutex_t private_lock = PTHREAD_MUTEX_INITIALIZER;
static void *hold(void *unused) { return pthread_mutex_lock(&private_lock), pass_gate(), idle(), unused; }
static void *want(void *unused) { return pthread_mutex_lock(&private_lock), unused; }

static void forked_while_locked(void) {
    expect_at_gate(2), start("holder", hold, NULL), pass_gate();
    int side = split();
    meet(side);
    side ? (void)want(NULL) : (void)wait(NULL);
}

// The thread that forked held the lock, so in the child it is still there to release it.
static void forked_by_holder(void) {
    pthread_mutex_lock(&private_lock);
    int side = split();
    if (side) start("waiter", want, NULL);
    meet(side), idle();
}

static void fed_by_child(void) {
    int side = split();
    meet(side);
    side ? idle() : (void)sem_wait(&shared->jobs);
}

// A server that is at work is not hung because one of its clients is.
static void *read_client(void *end) { return (void *)read(*(int *)end, buffer, 1); }
static void hung_client(void) {
    int ends[2];
    if (pipe(ends)) abort();
    int side = split();
    close(ends[!side]);
    if (!side) start("session", read_client, ends);
    meet(side);
    side ? (void)(want(NULL), want(NULL)) : idle();
}

SCENARIOS(S(shared_mutexes), S(flocks), S(ofd_locks), S(flocks_with_alarm), S(flock_twice), S(posix_lock_and_child), S(holder_died),
          S(full_pipe), S(own_write_end), S(both_read), S(both_write), S(both_read_with_timeout), S(both_read_tcp),
          S(forked_while_locked), S(forked_by_holder), S(fed_by_child), S(hung_client))

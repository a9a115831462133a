// Healthy programs in which nothing moves. Each wait can end, by a way that is easy to overlook.
#include "scenes.h"
#include <sched.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/un.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t go;
static int ends[2], gate[2];

static void *wait_for_work(void *arg) {
    pthread_mutex_lock(&first);
    for (;;) pthread_cond_wait(&wake, &first);
    return arg;
}

static void wait_on(sem_t *semaphore) { for (ready();;) sem_wait(semaphore); }
static void read_from(int fd) { for (ready();;) get(fd); }

// Forks, and returns in the parent once the child has called settled().
static int fork_settled(void) {
    check(pipe(gate));
    int child = check(fork());
    if (child) get(gate[0]);
    return child;
}
static void settled(void) { put(gate[1]); }

// A signal ends the wait.

static void post(int number) { (void)number; sem_post(&go); }
static void poke(int number) { (void)number; put(ends[1]); }
static void notify(union sigval value) { post(value.sival_int); }

SCENE(semaphore_posted_on_interrupt) { signal(SIGINT, post); wait_on(&go); }
SCENE(semaphore_posted_on_realtime_signal) { signal(SIGRTMIN + 3, post); wait_on(&go); }
SCENE(semaphore_posted_when_a_child_exits) {
    signal(SIGCHLD, post);
    if (!fork()) doze();
    wait_on(&go);
}
SCENE(semaphore_posted_by_a_timer_thread) {
    timer_t timer;
    check(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify}, &timer));
    check(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 100000}, NULL));
    wait_on(&go);
}
static void signal_wake(int number) { (void)number; pthread_cond_signal(&wake); }
SCENE(condvar_signalled_on_termination) { signal(SIGTERM, signal_wake); ready(); wait_for_work(NULL); }
SCENE(self_pipe) { check(pipe(ends)); signal(SIGHUP, poke); read_from(ends[0]); }
SCENE(self_socket) { check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)); signal(SIGTERM, poke); read_from(ends[0]); }
SCENE(pool_behind_a_self_pipe) { start("worker", wait_for_work, NULL); self_pipe(); }
SCENE(pool_behind_a_signalfd) {
    sigset_t all;
    sigfillset(&all);
    start("worker", wait_for_work, NULL);
    int fd = check(signalfd(-1, &all, 0));
    for (ready();;) check(read(fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)));
}

// A process that has not started yet ends the wait.

static void *map_file(void) {
    int fd = check(open("mailbox", O_RDWR | O_CREAT, 0600));
    check(ftruncate(fd, 4096));
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

SCENE(semaphore_in_a_file) { sem_t *s = map_file(); sem_init(s, 1, 0); wait_on(s); }
SCENE(condvar_in_a_file) {
    struct { pthread_mutex_t lock; pthread_cond_t mail; } *box = map_file();
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&box->mail, &attributes);
    init_mutex(&box->lock, PTHREAD_MUTEX_NORMAL, SHARED);
    pthread_mutex_lock(&box->lock);
    for (ready();;) pthread_cond_wait(&box->mail, &box->lock);
}
SCENE(semaphore_in_sysv_memory) {
    int id = check(shmget(IPC_PRIVATE, 4096, 0600));
    sem_t *s = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL); // on Linux, others may still attach
    sem_init(s, 1, 0);
    wait_on(s);
}
SCENE(fifo_held_open_for_clients) { check(mkfifo("commands", 0600)); read_from(check(open("commands", O_RDWR))); }
SCENE(full_fifo_held_open_for_readers) {
    static char bulk[1 << 20];
    check(mkfifo("log", 0600));
    int fd = check(open("log", O_RDWR));
    for (ready();;) check(write(fd, bulk, sizeof bulk));
}
SCENE(datagram_socket) {
    int fd = check(socket(AF_UNIX, SOCK_DGRAM, 0));
    check(bind(fd, (void *)&(struct sockaddr_un){AF_UNIX, "inbox"}, sizeof(struct sockaddr_un)));
    read_from(fd);
}

// The other side is not where one would look for it.

static void send_descriptor(int over, int fd) {
    union { struct cmsghdr header; char room[CMSG_SPACE(sizeof fd)]; } control = {
        {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    check(sendmsg(over, &(struct msghdr){.msg_iov = &(struct iovec){"", 1}, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control}, 0));
}

// Starts a helper that is slow to pick up what is sent to it, and returns the socket to send by.
static int slow_helper(void) {
    int channel[2];
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
    if (!fork()) doze();
    close(channel[1]);
    return channel[0];
}

SCENE(write_end_in_flight) {
    int helper = slow_helper();
    check(pipe(ends));
    send_descriptor(helper, ends[1]);
    close(ends[1]);
    read_from(ends[0]);
}
SCENE(write_end_in_flight_and_kept) {
    int helper = slow_helper();
    check(pipe(ends));
    send_descriptor(helper, ends[1]);
    read_from(ends[0]);
}
static void *keep_own_table(void *arg) {
    check(unshare(CLONE_FILES));
    pthread_barrier_wait(arg);
    doze();
    return arg;
}
SCENE(write_end_in_a_threads_own_table) {
    check(pipe(ends));
    if (!fork_settled()) {
        pthread_barrier_t unshared;
        pthread_barrier_init(&unshared, NULL, 2);
        start("keeper", keep_own_table, &unshared);
        pthread_barrier_wait(&unshared);
        close(ends[1]);
        settled();
        doze();
    }
    read_from(ends[0]);
}
SCENE(locked_file_in_flight) {
    int helper = slow_helper(), fd = check(open("lock", O_RDWR | O_CREAT, 0600));
    flock(fd, LOCK_EX);
    send_descriptor(helper, fd);
    close(fd);
    ready();
    flock(check(open("lock", O_RDWR)), LOCK_EX);
}
SCENE(file_lock_kept_by_a_mapping) {
    if (!fork_settled()) {
        int fd = check(open("lock", O_RDWR | O_CREAT, 0600));
        flock(fd, LOCK_EX);
        mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
        close(fd), settled(), doze();
    }
    ready();
    flock(check(open("lock", O_RDWR)), LOCK_EX);
}
SCENE(connection_not_yet_accepted) {
    int listener = tcp_knock(ends);
    if (!fork()) close(ends[0]), doze();
    close(listener);
    read_from(ends[0]);
}
SCENE(unrelated_writer) {
    check(pipe(ends));
    if (!fork()) {
        if (!fork()) doze();
        _exit(0);
    }
    wait(NULL);
    read_from(ends[0]);
}

SCENE(reader_in_another_process) {
    pthread_rwlock_t *lock = shared(sizeof *lock);
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(lock, &attributes);
    if (!fork_settled()) pthread_rwlock_rdlock(lock), settled(), doze();
    ready();
    pthread_rwlock_wrlock(lock);
}
SCENE(barrier_with_a_slow_process) {
    pthread_barrier_t *barrier = shared(sizeof *barrier);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &attributes, 2);
    if (!fork()) doze();
    ready();
    pthread_barrier_wait(barrier);
}
// A database maps its file anew when it grows, with the lock held.
SCENE(holder_between_two_mappings) {
    pthread_mutex_t *lock = map_file();
    init_mutex(lock, PTHREAD_MUTEX_ERRORCHECK, SHARED);
    if (!fork_settled()) pthread_mutex_lock(lock), munmap(lock, 4096), settled(), doze();
    ready();
    pthread_mutex_lock(lock);
}
// As strace -p PID -o '|gzip' does: its only child reads from it, and it waits for a process that is no child.
SCENE(tracer_with_a_log_pipe) {
    pid_t *traced = shared(sizeof *traced);
    if (!fork_settled()) {
        if (!fork()) *traced = getpid(), settled(), doze();
        _exit(0);
    }
    wait(NULL);
    check(ptrace(PTRACE_SEIZE, *traced, 0, 0));
    check(pipe(ends));
    if (!fork()) close(ends[1]), get(ends[0]);
    ready();
    waitpid(-1, NULL, __WALL);
}

// A process made by clone shares the memory, and is not a thread.
static int sharer(void *hold) {
    if (hold) pthread_mutex_lock(&first);
#ifdef __GLIBC__
    first.__data.__owner = hold ? getpid() : 0; // libc takes it for the thread that made it
#endif
    settled();
    doze();
}
static void share_memory(void *hold) {
    check(pipe(gate));
    check(clone(sharer, (char *)malloc(1 << 16) + (1 << 16), CLONE_VM | SIGCHLD, hold));
    get(gate[0]);
}
SCENE(mutex_held_by_a_memory_sharer) { share_memory(&first); ready(); pthread_mutex_lock(&first); }
SCENE(semaphore_posted_by_a_memory_sharer) { share_memory(NULL); wait_on(&go); }

// Holder and waiter are each PID 1 in a namespace of their own, as in two containers.
SCENE(same_tid_in_two_namespaces) {
    pthread_mutex_t *lock = shared(sizeof *lock);
    init_mutex(lock, PTHREAD_MUTEX_NORMAL, SHARED);
    for (int waiter = 0; waiter < 2; waiter++) {
        if (fork_settled()) continue;
        if (unshare(CLONE_NEWPID)) (void)unshare(CLONE_NEWUSER | CLONE_NEWPID);
        if (fork()) doze();
        if (waiter) ready();
        pthread_mutex_lock(lock);
        settled(), doze();
    }
}

// What looks like a cycle has a way out.

SCENE(both_read_one_with_a_timeout) {
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    check(setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 100000}, sizeof(struct timeval)));
    if (!fork()) close(ends[0]), get(ends[1]);
    close(ends[1]);
    read_from(ends[0]);
}
static void *dozer(void *arg) { doze(); return arg; }
SCENE(both_read_one_with_another_thread) {
    tcp_pair(ends);
    if (!fork()) close(ends[0]), start("heartbeat", dozer, NULL), get(ends[1]);
    close(ends[1]);
    read_from(ends[0]);
}
SCENE(any_child_will_do) {
    if (!fork()) doze();
    check(pipe(ends));
    if (!fork()) close(ends[1]), get(ends[0]);
    ready();
    wait(NULL);
}
static void *watch_lifeline(void *arg) { get(ends[0]); return arg; }
SCENE(child_with_a_lifeline_thread) {
    check(pipe(ends));
    if (!fork()) close(ends[1]), start("lifeline", watch_lifeline, NULL), doze();
    ready();
    wait(NULL);
}
SCENE(any_child_of_the_group_will_do) {
    if (!fork()) doze();
    check(pipe(ends));
    if (!fork()) close(ends[1]), get(ends[0]);
    ready();
    waitid(P_PGID, getpgrp(), &(siginfo_t){0}, WEXITED);
}
SCENE(child_that_an_alarm_will_end) {
    check(pipe(ends));
    if (!fork()) close(ends[1]), signal(SIGALRM, post), alarm(100000), get(ends[0]), _exit(0);
    ready();
    wait(NULL);
}

static void *lock_first(void *arg) { pthread_mutex_lock(&first); return arg; }
SCENE(timed_join_holding_the_mutex) {
    pthread_mutex_lock(&first);
    pthread_t worker = start("worker", lock_first, NULL);
    struct timespec later = after_ms(100000000);
    ready();
    pthread_timedjoin_np(worker, NULL, &later);
}

// The real reader sleeps and has no pointer to the lock. A former one, which waits for the writer, has.
static void *read_slowly(void *arg) {
    pthread_rwlock_rdlock(&table);
    sem_post(&go);
    sleep(100000);
    pthread_rwlock_unlock(&table);
    return arg;
}
NOINLINE static void begin_reading(void) { pthread_rwlock_rdlock(&table); }
NOINLINE static void end_reading(void) { pthread_rwlock_unlock(&table); }
static void *read_through_helpers(void *arg) {
    begin_reading();
    sem_post(&go);
    sleep(100000);
    end_reading();
    return arg;
}
static void *read_briefly(void *arg) {
    pthread_rwlock_t *volatile lock = arg;
    pthread_rwlock_rdlock(lock);
    pthread_rwlock_unlock(lock);
    sem_post(&go);
    pthread_mutex_lock(&second);
    return lock;
}
static void write_behind(void *(*reader)(void *)) {
    pthread_mutex_lock(&second);
    start("slow", reader, NULL), sem_wait(&go);
    start("brief", read_briefly, &table), sem_wait(&go);
    ready();
    pthread_rwlock_wrlock(&table);
}
SCENE(former_reader_waits_for_the_writer) { write_behind(read_slowly); }
SCENE(former_reader_and_a_reader_behind_helpers) { write_behind(read_through_helpers); }
// The writer itself still points at the lock from when it read.
SCENE(former_reader_is_the_writer) {
    pthread_rwlock_t *volatile lock = &table;
    start("slow", read_slowly, NULL), sem_wait(&go);
    pthread_rwlock_rdlock(lock);
    pthread_rwlock_unlock(lock);
    ready();
    pthread_rwlock_wrlock(lock);
}

// One once-routine is slow. Inside another, a thread waits for a thread that waits for the first.
static pthread_once_t slow_once, other_once;
static void slow_routine(void) { sem_post(&go); doze(); }
static void other_routine(void) { sem_post(&go); pthread_mutex_lock(&second); }
static void *run_slow(void *arg) { pthread_once(&slow_once, slow_routine); return arg; }
static void *run_other(void *arg) { pthread_once(&other_once, other_routine); return arg; }
SCENE(two_once_routines) {
    pthread_mutex_lock(&second);
    start("slow", run_slow, NULL), sem_wait(&go);
    start("other", run_other, NULL), sem_wait(&go);
    ready();
    run_slow(NULL);
}

// One thread hands a value to another by way of a second process or of io_uring. The racy form stores it after the hand-over.
#include "duet.h"
#include <linux/io_uring.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

long parcel, seen;

static void (*tell)(void), (*hear)(void);

static NOINLINE void produce(void) { parcel = 7; }
static NOINLINE void consume(void) { seen = parcel; }

static void sender(void) {
    if (healthy) produce();
    tell();
    if (!healthy) produce();
}

static void receiver(void) { hear(), consume(); }

// The child passes the word on.
static void through_child(void (*first)(void), void (*relay)(void), void (*last)(void)) {
    if (!fork()) relay(), _exit(0);
    tell = first, hear = last;
    duet(sender, receiver);
    wait(NULL);
}

static struct board {
    _Alignas(64) atomic_int asked;
    _Alignas(64) atomic_int answered;
    sem_t question, answer;
} *board;

static void *map_shared(size_t size, int fd, off_t offset) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, offset);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

static void await_flag(atomic_int *flag) {
    while (!atomic_load(flag)) usleep(200);
}

static void raise_flag(void) { atomic_store_explicit(&board->asked, 1, memory_order_release); }
static void relay_flag(void) { await_flag(&board->asked), atomic_store(&board->answered, 1); }
static void see_flag(void) { await_flag(&board->answered); }

static void flags(void) {
    board = map_shared(sizeof *board, -1, 0);
    through_child(raise_flag, relay_flag, see_flag);
}

static void segment(void) {
    int id = shmget(IPC_PRIVATE, sizeof *board, 0600);
    board = shmat(id, NULL, 0);
    EXPECT(board != (void *)-1 && !shmctl(id, IPC_RMID, NULL));
    through_child(raise_flag, relay_flag, see_flag);
}

static void post(void) { sem_post(&board->question); }
static void relay_post(void) { sem_wait(&board->question), sem_post(&board->answer); }
static void take(void) { sem_wait(&board->answer); }

static void semaphores(void) {
    board = map_shared(sizeof *board, -1, 0);
    sem_init(&board->question, 1, 0), sem_init(&board->answer, 1, 0);
    through_child(post, relay_post, take);
}

static int there[2], back[2];
static void write_byte(void) { EXPECT(write(there[1], "", 1) == 1); }
static void relay_byte(void) { EXPECT(read(there[0], &(char){0}, 1) == 1 && write(back[1], "", 1) == 1); }
static void read_byte(void) { EXPECT(read(back[0], &(char){0}, 1) == 1); }

static void pipes(void) {
    EXPECT(!pipe(there) && !pipe(back));
    through_child(write_byte, relay_byte, read_byte);
}

static struct sockaddr_un server = {AF_UNIX};

static void serve(void) {
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    EXPECT(!bind(listener, (struct sockaddr *)&server, sizeof server) && !listen(listener, 2));
    there[0] = accept(listener, NULL, NULL), back[1] = accept(listener, NULL, NULL);
    relay_byte();
}

static int connection(void) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(fd, (struct sockaddr *)&server, sizeof server)) usleep(200);
    return fd;
}

static void sockets(void) {
    sprintf(server.sun_path + 1, "lockspy-relay-%d", getpid());
    if (!fork()) serve(), _exit(0);
    there[1] = connection(), back[0] = connection();
    tell = write_byte, hear = read_byte;
    duet(sender, receiver);
    wait(NULL);
}

static int ring_fd;
static struct io_uring_params layout;
static char *rings;

// A new ring's first request is all zeros, which asks for nothing but a completion.
static void submit(void) {
    atomic_store((atomic_int *)(rings + layout.sq_off.tail), 1);
    EXPECT(syscall(SYS_io_uring_enter, ring_fd, 1, 0, 0, NULL, 0) == 1);
}

static void reap(void) { await_flag((atomic_int *)(rings + layout.cq_off.tail)); }

static void ring(void) {
    ring_fd = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring_fd >= 0) {
        rings = map_shared(layout.sq_off.array + sizeof(int), ring_fd, IORING_OFF_SQ_RING);
        tell = submit, hear = reap;
        duet(sender, receiver);
    } else {
        flags();  // containers often forbid io_uring, and its rings are shared mappings like this one
    }
}

SCENARIOS(S(flags), S(segment), S(semaphores), S(pipes), S(sockets), S(ring))

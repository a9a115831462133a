// Two threads nest two locks in opposite orders, and the first tells the second through a descriptor.
// Usage: streams MEDIUM WAY WHEN. Only if WHEN is "after" does that keep them apart.
#include "turns.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static const char *medium, *way, *when;
static int ends[2], others[2], watcher;
static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;
static volatile size_t message_size = 8;  // unknown to the compiler, so that fortified calls are used

#define IS(choice, text) !strcmp(choice, text)
#define CHECK(call) ((call) < 0 ? perror(#call), exit(3) : (void)0)

static void nest(pthread_mutex_t *outer, pthread_mutex_t *inner) {
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void open_bound(int ends[2], int family, int type) {
    struct sockaddr_in local = {.sin_family = family, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    CHECK(ends[0] = socket(family, type, 0));
    CHECK(ends[1] = socket(family, type, 0));
    CHECK(bind(ends[0], (void *)&local, family == AF_UNIX ? sizeof local.sin_family : sizeof local));
    CHECK(getsockname(ends[0], (void *)&address, &address_size));
    if (type == SOCK_DGRAM) return;
    CHECK(listen(ends[0], 1));
    CHECK(connect(ends[1], (void *)&address, address_size));
    CHECK(ends[0] = accept(ends[0], NULL, NULL));
}

static void open_medium(int ends[2]) {
    if (IS(medium, "pipe") || IS(medium, "dup")) CHECK(pipe2(ends, O_CLOEXEC));
    if (IS(medium, "socketpair")) CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (IS(medium, "eventfd")) CHECK(ends[0] = ends[1] = eventfd(0, 0));
    if (IS(medium, "tcp") || IS(medium, "reply")) open_bound(ends, AF_INET, SOCK_STREAM);
    if (IS(medium, "unix")) open_bound(ends, AF_UNIX, SOCK_STREAM);
    if (IS(medium, "udp")) open_bound(ends, AF_INET, SOCK_DGRAM);
    int reader = ends[0];
    if (IS(medium, "reply")) ends[0] = ends[1], ends[1] = reader;
    if (IS(medium, "dup")) ends[0] = dup(reader), close(reader);
}

static void tell(int fd) {
    uint64_t one = 1;
    struct iovec vector = {&one, sizeof one};
    if (IS(way, "close")) CHECK(close(fd));
    else if (IS(medium, "udp")) CHECK(sendto(fd, &one, sizeof one, 0, (void *)&address, address_size));
    else if (IS(way, "vector")) CHECK(writev(fd, &vector, 1));
    else if (IS(way, "message")) CHECK(send(fd, &one, sizeof one, 0));
    else if (IS(way, "counter")) CHECK(eventfd_write(fd, one));
    else CHECK(write(fd, &one, sizeof one));
}

static void hear(int fd) {
    uint64_t word;
    struct iovec vector = {&word, sizeof word};
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    if (IS(way, "poll")) CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1));
    else if (IS(way, "select")) CHECK(select(fd + 1, &set, NULL, NULL, NULL));
    else if (IS(way, "epoll")) CHECK(epoll_wait(watcher, &(struct epoll_event){0}, 1, -1));
    else if (IS(way, "vector")) CHECK(readv(fd, &vector, 1));
    else if (IS(way, "message")) CHECK(recv(fd, &word, message_size, 0));
    else if (IS(way, "counter")) CHECK(eventfd_read(fd, &word));
    else CHECK(read(fd, &word, message_size));
}

static void *first(void *unused) {
    if (!IS(when, "after")) tell(ends[1]);
    nest(&table, &journal);
    if (IS(when, "after") || IS(when, "twice")) tell(ends[1]);
    if (IS(when, "elsewhere")) tell(others[1]);
    if (IS(when, "then-closes")) close(ends[1]);
    pass_turn();
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    medium = argv[1], way = argv[2], when = argv[3];
    if (IS(when, "elsewhere")) open_medium(others);
    open_medium(ends);
    CHECK(watcher = epoll_create1(0));
    CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}));
    // A bad address is the kernel's to refuse.
    if (connect(ends[1], (void *)8192, sizeof address) != -1 || (errno != EFAULT && errno != ENOTSOCK)) return 4;
    pthread_t thread;
    pthread_create(&thread, NULL, first, NULL);
    if (!IS(when, "after")) await_turn(1);
    hear(ends[0]);
    nest(&journal, &table);
    return pthread_join(thread, NULL);
}

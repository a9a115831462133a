// Lets one source file hold many small programs, and has what they share.
// The first argument picks a SCENE; without one, their names are listed.
#pragma once
#include "fixture.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

static struct scene {
    const char *name;
    void (*play)(void);
} scenes[1024], *scenes_end = scenes;

#define SCENE(name)                                                                                    \
    static void name(void);                                                                            \
    __attribute__((constructor)) static void add_##name(void) { *scenes_end++ = (struct scene){#name, name}; } \
    static void name(void)

int main(int argc, char **argv) {
    pthread_atfork(NULL, NULL, allow_tracing);
    for (struct scene *scene = scenes; scene < scenes_end; scene++) {
        if (argc < 2) puts(scene->name);
        else if (!strcmp(argv[1], scene->name)) scene->play(), abort();
    }
    return argc > 1;
}

static inline int check(int result) {
    if (result < 0) perror("scene"), abort();
    return result;
}

static inline void put(int fd) { check(write(fd, "", 1)); }
static inline void get(int fd) { while (read(fd, &(char){0}, 1) < 0) {} }
__attribute__((noreturn)) static inline void doze(void) { for (;;) sleep(100000); }

static inline void *shared(size_t size) { return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

static inline struct timespec after_ms(long ms) {
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    long ns = t.tv_nsec + ms % 1000 * 1000000;
    return (struct timespec){t.tv_sec + ms / 1000 + ns / 1000000000, ns % 1000000000};
}

enum { SHARED = 1, ROBUST = 2, INHERIT = 4 };

static inline void init_mutex(pthread_mutex_t *mutex, int type, int traits) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    if (traits & SHARED) pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    if (traits & ROBUST) pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (traits & INHERIT) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(mutex, &attributes);
}

// Connects ends[0] to a new listener on the loopback address, which it returns.
static inline int tcp_knock(int ends[2]) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = check(socket(AF_INET, SOCK_STREAM, 0));
    check(bind(listener, (void *)&address, sizeof address));
    check(listen(listener, 1));
    check(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
    check(connect(ends[0] = check(socket(AF_INET, SOCK_STREAM, 0)), (void *)&address, sizeof address));
    return listener;
}

static inline void tcp_pair(int ends[2]) {
    int listener = tcp_knock(ends);
    ends[1] = check(accept(listener, NULL, NULL));
    close(listener);
}

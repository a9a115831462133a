// One of several services that call each other: service MODE PORT NEXT_ADDRESS NEXT_PORT.
// It listens on IPv6 and IPv4 at once, so an IPv4 client has a mapped address. It prints
// "ready" once it listens, and "calling" when it has reached the next one.
#include "fixture.h"
#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER, journal_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *mode, *next_address, *next_port;
static int listener;
static char payload[1 << 18];

static int in_mode(const char *name) { return strcmp(mode, name) == 0; }

static int reach_next(void) {
    struct addrinfo *next, numeric = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(next_address, next_port, &numeric, &next)) abort();
    int peer;
    while (peer = socket(next->ai_family, SOCK_STREAM, 0), connect(peer, next->ai_addr, next->ai_addrlen)) {
        close(peer);
        usleep(10000);
    }
    freeaddrinfo(next);
    dprintf(STDOUT_FILENO, "calling\n");
    return peer;
}

NOINLINE static void call_next(int peer) {
    char reply;
    if (write(peer, "q", 1) != 1 || read(peer, &reply, 1) != 1) idle();
}

NOINLINE static void flood_next(int peer) {
    while (write(peer, payload, sizeof payload) > 0) {}
    idle();
}

NOINLINE static void *handle_client(void *client) {
    char request;
    while (read((long)client, &request, 1) == 1) {
        if (in_mode("slow")) sleep(3600);
        if (in_mode("relay")) call_next(reach_next());
        pthread_mutex_t *lock = in_mode("busy") ? &journal_lock : &accounts_lock;
        pthread_mutex_lock(lock);
        pthread_mutex_unlock(lock);
        if (write((long)client, "a", 1) != 1) break;
    }
    return NULL;
}

static void *accept_clients(void *unused) {
    for (;;) pthread_detach(start("handler", handle_client, (void *)(long)accept(listener, NULL, NULL)));
    return unused;
}

static void *count_time(void *unused) {
    for (;;) usleep(50000);
    return unused;
}

static void *await_events(void *unused) {
    struct epoll_event event;
    for (int set = epoll_create1(0);;) epoll_wait(set, &event, 1, -1);
    return unused;
}

NOINLINE static void *audit(void *unused) {
    pthread_mutex_lock(&accounts_lock);
    pthread_mutex_unlock(&accounts_lock);
    return unused;
}

static void *poll_lock(void *unused) {
    while (pthread_mutex_timedlock(&accounts_lock, &(struct timespec){.tv_sec = time(NULL) + 60})) {}
    return unused;
}

static void *call_under_lock(void *unused) {
    for (int peer = reach_next();; usleep(5000)) {
        pthread_mutex_lock(&accounts_lock);
        call_next(peer);
        pthread_mutex_unlock(&accounts_lock);
    }
    return unused;
}

static void on_term(int signal) { _exit(signal); }

// While the token is on the wire, every service of the ring waits for the one before it.
static void pass_token(int next) {
    int previous = accept(listener, NULL, NULL);
    char token = 't';
    if (in_mode("first-token") && write(next, &token, 1) != 1) abort();
    while (read(previous, &token, 1) == 1 && write(next, &token, 1) == 1) usleep(1000);
}

static void serve_alone(void) {
    int next = reach_next();
    if (strstr(mode, "token")) pass_token(next);
    if (in_mode("flood") && accept(listener, NULL, NULL) >= 0) flood_next(next);
    if (in_mode("impatient")) setsockopt(next, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 3600}, sizeof(struct timeval));
    call_next(next);
}

static void serve_with_threads(void) {
    signal(SIGTERM, on_term);
    int holds = in_mode("locked") || in_mode("slow") || in_mode("sleepy") || in_mode("polling");
    if (holds) pthread_mutex_lock(&accounts_lock);
    start("acceptor", accept_clients, NULL);
    start("clock", count_time, NULL);
    start("events", await_events, NULL);
    if (in_mode("locked")) start("auditor", audit, NULL);
    for (int i = 0; i < 3 && in_mode("busy"); i++) start("caller", call_under_lock, NULL);
    for (int i = 0; i < 300 && in_mode("crowd"); i++) reach_next();
    if (in_mode("polling")) start("poller", poll_lock, NULL);
    if (in_mode("locked") || in_mode("slow")) call_next(reach_next());
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    mode = argv[1], next_address = argv[3], next_port = argv[4];
    struct sockaddr_in6 any = {.sin6_family = AF_INET6, .sin6_port = htons(atoi(argv[2]))};
    listener = socket(AF_INET6, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&any, sizeof any) || listen(listener, 512)) abort();
    ready();
    if (in_mode("flood") || in_mode("serial") || in_mode("impatient") || strstr(mode, "token")) {
        serve_alone();
    } else {
        serve_with_threads();
    }
    idle();
}

// The sockets by which a process reaches an address of its own. All connections to one address count as one.
#include "namesake.h"
#include "stream.h"

#define FUNCTIONS(X) X(bind) X(getsockname) X(connect) X(accept) X(accept4)
FUNCTIONS(SYSTEM_FUNCTION)
__attribute__((constructor)) static void find_socket_functions(void) { FUNCTIONS(FIND_SYSTEM_FUNCTION) }

// The last addresses that were bound.
static struct name {
    uint64_t key;
    struct descriptor socket;
} names[64];
static uint32_t named;

enum { LONGEST_ADDRESS = 128 };

// Returns 0 for what is no name. The loopback and wildcard addresses of both IP versions are one host.
static uint64_t key_of(const uint8_t *address, unsigned size) {
    enum { UNIX = 1, INET = 2, INET6 = 10, LOOPBACK = 127 };
    uint16_t family = size > 2 && size <= LONGEST_ADDRESS ? *(uint16_t *)address : 0;
    uint64_t key = 0;
    if (family == UNIX) {
        for (unsigned i = 2; i < size && (address[i] || !address[2]); i++) key = mix(key, address[i]);
    } else if ((family == INET && size >= 8) || (family == INET6 && size >= 24)) {
        uint16_t port = *(uint16_t *)(address + 2);
        const uint8_t *host = address + (family == INET ? 4 : 20);
        uint64_t network = family == INET ? 0 : *(uint64_t *)(address + 8);
        bool local = !network && (!*host || *host == LOOPBACK);
        if (port) key = mix(port, local ? 0 : network + *(uint32_t *)host);
    }
    return key;
}

static struct name *find(uint64_t key) {
    for (uint32_t count = load(named), i = 0; key && i < count && i < LENGTH(names); i++) {
        struct name *name = &names[(count - i) % LENGTH(names)];
        if (load(name->key) == key) return name;
    }
    return NULL;
}

static void give_name(int fd, uint64_t key) {
    if (!key) return;
    struct name *name = &names[increment(named) % LENGTH(names)];
    descriptor_set(&name->socket, stream_from(fd), stream_to(fd));
    store(name->key, key);
}

HOOK_CALL(bind) {
    int result = next(WORDS_ON);
    if (result) return result;
    struct stream *replies = stream_new(false);
    if (replies) replies->outside = true;
    stream_attach(a, stream_new(false), replies);
    give_name(a, key_of((void *)b, c));
    return result;
}

// This is how a program learns the port that the kernel chose for it. A buffer that was too short has no whole address.
HOOK_CALL(getsockname) {
    struct stream *replies = stream_to(a);
    if (!replies || !peek(replies->outside) || !is_readable(c)) return next(WORDS_ON);
    unsigned *size = (unsigned *)c, room = *size;
    int result = next(WORDS_ON);
    uint64_t key = result || *size > room ? 0 : key_of((void *)b, *size);
    struct name *known = find(key);
    if (!known || known->socket.out != replies) give_name(a, key);
    return result;
}

// A bad pointer must get the kernel's error, and not crash. A thread tends to use one buffer, so one probe lasts.
static bool is_address(uintptr_t address, unsigned size) {
    static __thread uintptr_t probed;
    uintptr_t first = address / PAGE, last = (address + size - 1) / PAGE;
    if (size > LONGEST_ADDRESS || !first) return false;
    if (first == probed && last == probed) return true;
    if (!is_readable(first * PAGE) || (last != first && !is_readable(last * PAGE))) return false;
    probed = first;
    return true;
}

void socket_approach(int fd, const void *address, unsigned size) {
    struct name *name = peek(named) && is_address((uintptr_t)address, size) ? find(key_of(address, size)) : NULL;
    struct stream *requests = name ? peek(name->socket.in) : NULL, *replies = name ? peek(name->socket.out) : NULL;
    if (!requests || !replies) return;
    store(replies->outside, false);
    stream_attach(fd, stream_from(fd) ?: replies, requests);
    stream_send(requests, 0);
}

HOOK_CALL(connect) {
    socket_approach(a, (void *)b, c);
    return next(WORDS_ON);
}

static int after_accepting(int listener, int fd) {
    stream_attach(fd, stream_from(listener), stream_to(listener));
    if (fd >= 0) stream_receive(stream_from(listener), STREAM_END);
    return fd;
}

HOOK_CALL(accept) { return after_accepting(a, next(WORDS_ON)); }

HOOK_CALL(accept4) { return after_accepting(a, next(WORDS_ON)); }

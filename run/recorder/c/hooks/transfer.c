// The calls that write to a stream, read from one, or wait until that can be done.
#include "namesake.h"
#include "stream.h"

#define WRITES(X) X(write) X(writev) X(send) X(sendmsg) X(eventfd_write)
#define READS(X) X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(eventfd_read)
#define POLLS(X) X(poll) X(ppoll)
#define SELECTS(X) X(select) X(pselect)
#define EPOLLS(X) X(epoll_wait) X(epoll_pwait)
#define FUNCTIONS(X) WRITES(X) READS(X) POLLS(X) SELECTS(X) EPOLLS(X) X(sendto)
// What _FORTIFY_SOURCE calls in their place, with the release of glibc for x86-64 that brought it.
#define CHECKED(X) X(__read_chk, 2.4, reading) X(__recv_chk, 2.4, reading) X(__recvfrom_chk, 2.4, reading) \
                   X(__poll_chk, 2.16, polling) X(__ppoll_chk, 2.16, polling)

FUNCTIONS(SYSTEM_FUNCTION)
CHECKED(NEXT_POINTER)

__attribute__((constructor)) static void find_transfer_functions(void) {
    real_resolve();
    FUNCTIONS(FIND_SYSTEM_FUNCTION)
    if (is_glibc) {
        CHECKED(FIND_NEXT)
    }
}

// The bytes that others have finished writing are a lower bound for where these will lie.
INLINE long writing(any_function *next, WORDS_IN) {
    struct stream *stream = stream_to(a);
    if (likely(!stream)) return next(WORDS_ON);
    stream_send(stream, peek(stream->written));
    long count = next(WORDS_ON);
    if (stream->counted && count > 0) __atomic_add_fetch(&stream->written, count, __ATOMIC_RELAXED);
    return count;
}

INLINE long reading(any_function *next, WORDS_IN) {
    struct stream *stream = stream_from(a);
    if (likely(!stream)) return next(WORDS_ON);
    bool counted = stream->counted;
    if (counted) increment(stream->readers);
    long count = next(WORDS_ON);
    uint64_t offset = count ? STREAM_END : PAST_STREAM_END;
    if (counted) {
        // Another reader may have had earlier bytes, and not yet have counted them.
        bool alone = load(stream->readers) == 1;
        uint64_t read = __atomic_add_fetch(&stream->read, count > 0 ? count : 0, __ATOMIC_ACQ_REL);
        __atomic_sub_fetch(&stream->readers, 1, __ATOMIC_RELEASE);
        if (alone && count) offset = read;
    }
    if ((int)count >= 0) stream_receive(stream, offset);
    return count;
}

static void found_readable(struct stream *stream, bool closed) {
    if (!stream) return;
    uint64_t read = peek(stream->read);
    bool has_bytes = stream->counted && peek(stream->written) > read;
    stream_receive(stream, has_bytes && !closed ? read + 1 : PAST_STREAM_END);
}

INLINE long polling(any_function *next, WORDS_IN) {
    enum { IN = 1, HUNG_UP = 0x2010 };
    const struct { int fd; short wanted, found; } *polled = (void *)a;
    int ready = next(WORDS_ON);
    for (long i = 0, left = ready; i < b && left > 0; left -= polled[i++].found != 0)
        if (polled[i].found & (IN | HUNG_UP)) found_readable(stream_from(polled[i].fd), polled[i].found & HUNG_UP);
    return ready;
}

// The kernel reads no more of the set than there are descriptors, whatever the caller says. So does this.
INLINE long selecting(any_function *next, WORDS_IN) {
    const uint8_t *readable = (void *)b;
    int ready = next(WORDS_ON);
    for (int fd = 0; ready > 0 && readable && fd < (int)a && fd < DESCRIPTORS; fd++)
        if (stream_from(fd) && readable[fd / 8] >> fd % 8 & 1) found_readable(stream_from(fd), false);
    return ready;
}

INLINE long epolling(any_function *next, WORDS_IN) {
    int ready = next(WORDS_ON);
    if (ready > 0) stream_receive(stream_from(a), STREAM_END);
    return ready;
}

#define HOOK_WRITE(name) HOOK_WITH(name, writing)
#define HOOK_READ(name) HOOK_WITH(name, reading)
#define HOOK_POLL(name) HOOK_WITH(name, polling)
#define HOOK_SELECT(name) HOOK_WITH(name, selecting)
#define HOOK_EPOLL(name) HOOK_WITH(name, epolling)
#define HOOK_CHECKED(name, release, how) \
    HOOK_AS(#name "@GLIBC_" BY_ARCH(#release, "2.17")) long hook_##name(WORDS_IN) { return how(NEXT_OF(name), WORDS_ON); }

WRITES(HOOK_WRITE)
READS(HOOK_READ)
POLLS(HOOK_POLL)
SELECTS(HOOK_SELECT)
EPOLLS(HOOK_EPOLL)
CHECKED(HOOK_CHECKED)

INLINE long sending_to(any_function *next, WORDS_IN) {
    if (e) socket_approach(a, (void *)e, f);
    return writing(next, WORDS_ON);
}

HOOK_WITH(sendto, sending_to)

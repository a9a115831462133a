// The calls that make, copy and close the descriptors of streams.
#include "namesake.h"
#include "stream.h"

#define FUNCTIONS(X) X(pipe) X(pipe2) X(socketpair) X(eventfd) X(epoll_ctl) X(dup) X(dup2) X(dup3) X(fcntl) X(close) X(shutdown)
FUNCTIONS(SYSTEM_FUNCTION)
NEXT_POINTER(fcntl64)

__attribute__((constructor)) static void find_descriptor_functions(void) {
    real_resolve();
    FUNCTIONS(FIND_SYSTEM_FUNCTION)
    if (glibc_minor >= 28) FIND_NEXT(fcntl64)
}

static int after_piping(const int *ends, int result) {
    if (result) return result;
    struct stream *stream = stream_new(true);
    stream_attach(ends[0], stream, NULL);
    stream_attach(ends[1], NULL, stream);
    return result;
}

HOOK_CALL(pipe) { return after_piping((int *)a, next(WORDS_ON)); }

HOOK_CALL(pipe2) { return after_piping((int *)a, next(WORDS_ON)); }

HOOK_CALL(socketpair) {
    enum { TYPE = 0xf, BYTES = 1 };
    int result = next(WORDS_ON), *ends = (int *)d;
    if (result) return result;
    struct stream *there = stream_new((b & TYPE) == BYTES), *back = stream_new((b & TYPE) == BYTES);
    stream_attach(ends[0], back, there);
    stream_attach(ends[1], there, back);
    return result;
}

HOOK_CALL(eventfd) {
    int fd = next(WORDS_ON);
    struct stream *stream = stream_new(false);
    stream_attach(fd, stream, stream);
    return fd;
}

// An epoll does not say which descriptor is ready, so it is a stream that gets all that they do.
HOOK_CALL(epoll_ctl) {
    enum { REMOVE = 2 };
    struct stream *watched = stream_from(c);
    if (watched && (int)b == REMOVE) store(watched->watcher, NULL);
    int result = next(WORDS_ON);
    if (result || !watched || (int)b == REMOVE) return result;
    if (!stream_from(a)) stream_attach(a, stream_new(false), NULL);
    store(watched->watcher, stream_from(a));
    return result;
}

static int after_copying(int original, int copy) {
    stream_attach(copy, stream_from(original), stream_to(original));
    return copy;
}

HOOK_CALL(dup) { return after_copying(a, next(WORDS_ON)); }

HOOK_CALL(dup2) { return after_copying(a, next(WORDS_ON)); }

HOOK_CALL(dup3) { return after_copying(a, next(WORDS_ON)); }

INLINE int controlling(any_function *next, WORDS_IN) {
    enum { COPY = 0, COPY_CLOSE_ON_EXEC = 1030 };
    return (int)b == COPY || (int)b == COPY_CLOSE_ON_EXEC ? after_copying(a, next(WORDS_ON)) : next(WORDS_ON);
}

HOOK_WITH(fcntl, controlling)

HOOK_AS("fcntl64@GLIBC_2.28") int hook_fcntl64(WORDS_IN) { return controlling(NEXT_OF(fcntl64), WORDS_ON); }

HOOK_CALL(close) {
    stream_send(stream_to(a), STREAM_END);
    stream_attach(a, NULL, NULL);
    return next(WORDS_ON);
}

HOOK_CALL(shutdown) {
    if ((int)b) stream_send(stream_to(a), STREAM_END);  // 0 ends only the reading
    return next(WORDS_ON);
}

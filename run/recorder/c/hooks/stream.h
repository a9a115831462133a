// The pipes, eventfds and sockets that have both ends in this process. Whoever reads from one
// comes after whoever wrote those bytes. That only rules deadlocks out.
//
// They are known from the calls that make them, so they cost no system call, and other descriptors cost one look-up.
#pragma once
#include "../system.h"

// One direction of a connection.
struct stream {
    uint32_t users;
    uint32_t sends;    // that were logged
    uint32_t readers;  // inside a call
    bool counted;      // its bytes are read one by one and in order, so a read tells which writes it has seen
    bool outside;      // nobody in this process has the other end yet
    uint64_t written, read, last_sent;
    struct stream *watcher;  // of the epoll that reports on it
};

struct descriptor {
    struct stream *in, *out;
};

enum { DESCRIPTORS = 1 << 16 };
extern struct descriptor descriptors[DESCRIPTORS];

INLINE struct stream *stream_from(int fd) { return (unsigned)fd < DESCRIPTORS ? peek(descriptors[fd].in) : NULL; }
INLINE struct stream *stream_to(int fd) { return (unsigned)fd < DESCRIPTORS ? peek(descriptors[fd].out) : NULL; }

// Returns NULL if too many are in use.
struct stream *stream_new(bool counted);

// Gives a descriptor its streams, either of which may be NULL.
void descriptor_set(struct descriptor *descriptor, struct stream *in, struct stream *out);
void stream_attach(int fd, struct stream *in, struct stream *out);

// Places in a stream: after all its bytes, where it is closed, and after that.
#define STREAM_END (1ul << 62)
#define PAST_STREAM_END (STREAM_END + 1)

// The thread is about to write at an offset or later, or has read all before an offset.
void stream_send(struct stream *stream, uint64_t offset);
void stream_receive(struct stream *stream, uint64_t offset);

// The thread is about to connect or send to a socket's address, which need not be readable.
void socket_approach(int fd, const void *address, unsigned size);

#include "stream.h"

#include "ordering.h"

struct descriptor descriptors[DESCRIPTORS];

struct stream *stream_new(bool counted) {
    enum { TRIES = 256 };
    static struct stream streams[1 << 14];
    static uint32_t last;
    for (int i = 0; i < TRIES; i++) {
        struct stream *stream = &streams[increment(last) % LENGTH(streams)];
        if (peek(stream->users)) continue;
        if (stream->sends) after_closing(stream, 0);
        *stream = (struct stream){.counted = counted};
        return stream;
    }
    return NULL;
}

static void refer(struct stream **place, struct stream *stream) {
    if (stream == peek(*place)) return;
    if (stream) increment(stream->users);
    struct stream *old = __atomic_exchange_n(place, stream, __ATOMIC_ACQ_REL);
    if (old) __atomic_sub_fetch(&old->users, 1, __ATOMIC_RELEASE);
}

void descriptor_set(struct descriptor *descriptor, struct stream *in, struct stream *out) {
    refer(&descriptor->in, in);
    refer(&descriptor->out, out);
}

void stream_attach(int fd, struct stream *in, struct stream *out) {
    if ((unsigned)fd < DESCRIPTORS) descriptor_set(&descriptors[fd], in, out);
}

static uint64_t news_key(const struct stream *stream, uint64_t offset) {
    return mix(mix((uintptr_t)stream + (offset == STREAM_END), peek(stream->sends)), thread_progress());
}

// A thread that has done nothing since it last wrote has nothing to add.
static void send(struct thread *self, struct stream *stream, uint64_t offset) {
    if (seen_has(&self->seen, news_key(stream, offset))) return;
    log_sharing(self, (struct event){.kind = EVENT_PUBLISH, .object = (uintptr_t)stream, .value = offset}, NULL);
    for (uint64_t last; offset < STREAM_END && (last = peek(stream->last_sent)) < offset;) replace(stream->last_sent, last, offset);
    increment(stream->sends);
    seen_add(&self->seen, news_key(stream, offset));
}

OUT_OF_LINE void stream_send(struct stream *stream, uint64_t offset) {
    if (!stream || peek(stream->outside) || !peek(threaded)) return;
    RECORD(self) {
        struct stream *watcher = peek(stream->watcher);
        uint64_t epoch = self->epoch;
        send(self, stream, offset);
        if (!watcher || self->epoch == epoch) continue;
        send(self, watcher, 0);
        seen_add(&self->seen, news_key(stream, offset));
    }
}

OUT_OF_LINE void stream_receive(struct stream *stream, uint64_t offset) {
    uint32_t sends = stream ? load(stream->sends) : 0;
    if (sends) RECORD(self) {
        uint64_t key = mix((uintptr_t)stream + (offset == PAST_STREAM_END), sends);
        if (seen_has(&self->seen, key)) continue;
        if (offset > peek(stream->last_sent)) seen_add(&self->seen, key);
        log_learning(self, (struct event){.kind = EVENT_OBSERVE, .object = (uintptr_t)stream, .value = offset});
    }
}

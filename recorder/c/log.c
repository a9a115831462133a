#include "log.h"

#define MAGIC 0x317970736b636f6c  // "lockspy1"

enum { LANES = 32, LANE_WORDS = 1 << 15, CACHE_LINE = 64 };

static struct log {
    _Alignas(CACHE_LINE) uint64_t sequence;
    _Alignas(CACHE_LINE) uint64_t magic;
    uint32_t threads;
    uint32_t closed;      // lockspy reads no more
    uint32_t incomplete;  // a process gave up
    struct lane {
        _Alignas(CACHE_LINE) uint64_t written;
        latch borrowed;
        _Alignas(CACHE_LINE) uint64_t read;
    } lanes[LANES];
    uint64_t words[LANES][LANE_WORDS];
    uint64_t plan[];
} *shared;

static __thread unsigned last_lane;

bool log_open(const char *path) {
    enum { READ_WRITE_CLOEXEC = 0x80002, SEEK_END = 2, READ_WRITE = 3, SHARED = 1, DONT_DUMP = 16 };
    long fd = kernel(SYS_openat, AT_FDCWD, path, READ_WRITE_CLOEXEC);
    if (fd < 0) return false;
    long size = kernel(SYS_lseek, fd, 0, SEEK_END);
    long mapped = size > (long)sizeof *shared ? kernel(SYS_mmap, 0, size, READ_WRITE, SHARED, fd, 0) : -1;
    kernel(SYS_close, fd);
    if (mapped < 0) return false;
    // A process may outlive lockspy, and the path then lead anywhere.
    if (((struct log *)mapped)->magic != MAGIC) return kernel(SYS_munmap, mapped, size), false;
    kernel(SYS_madvise, mapped, size, DONT_DUMP);
    shared = (struct log *)mapped;
    return true;
}

const void *log_plan(void) { return shared->plan; }

uint32_t log_new_thread(void) { return increment(shared->threads); }

void log_give_up(void) {
    store(recording, false);
    store(shared->incomplete, 1);
}

static uint64_t put(uint64_t *ring, uint64_t at, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) ring[at++ % LANE_WORDS] = words[i];
    return at;
}

static bool write_to(unsigned number, const struct event *event, const void *payload) {
    struct lane *lane = &shared->lanes[number];
    if (!replace(lane->borrowed, 0, 1)) return false;
    uint64_t at = lane->written;
    bool fits = at + 1 + WORDS(sizeof *event) + event->words - load(lane->read) <= LANE_WORDS;
    if (fits) {
        uint64_t *ring = shared->words[number], sequence = increment(shared->sequence);
        at = put(ring, at, &sequence, 1);
        at = put(ring, at, (const uint64_t *)event, WORDS(sizeof *event));
        store(lane->written, put(ring, at, payload, event->words));
    }
    latch_drop(&lane->borrowed);
    return fits;
}

void log_write(const struct event *event, const void *payload) {
    unsigned rounds = 0;
    while (peek(recording) && !peek(shared->closed)) {
        for (unsigned i = 0; i < LANES; i++, last_lane = (last_lane + 1) % LANES)
            if (write_to(last_lane, event, payload)) return;
        if (!wait_briefly(&rounds)) break;
    }
    log_give_up();
}

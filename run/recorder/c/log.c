#include "log.h"

#include "calls.h"
#include "environment.h"
#include "name.h"
#include "stack/module.h"
#include "verdict.h"

#define MAGIC 0x317970736b636f6c  // "lockspy1"

enum { LANES = 32, LANE_WORDS = 1 << 15, CACHE_LINE = 64, BOARD_WORDS = 1 << 17 };

static struct log {
    _Alignas(CACHE_LINE) uint64_t sequence;
    _Alignas(CACHE_LINE) uint64_t magic;
    uint32_t threads;
    uint32_t reader;      // a robust futex, whose owner the kernel clears if lockspy is killed
    uint32_t incomplete;  // a process gave up
    struct lane {
        _Alignas(CACHE_LINE) uint64_t written;
        latch borrowed;
        _Alignas(CACHE_LINE) uint64_t read;
    } lanes[LANES];
    uint64_t words[LANES][LANE_WORDS];
    uint64_t board[BOARD_WORDS];
} *shared;

static __thread unsigned last_lane;

static bool log_open(const char *path) {
    long fd = kernel(OPEN_LOG, path);
    if (fd < 0) return false;
    // A process may outlive lockspy, and the path then lead anywhere.
    long size = kernel(SEEK_END, fd), mapped = size == sizeof *shared || size == FORBIDDEN ? kernel(MAP_LOG, sizeof *shared, fd) : -1;
    kernel(CLOSE, fd);
    if (mapped < 0) return false;
    if (((struct log *)mapped)->magic != MAGIC) return kernel(UNMAP, mapped, sizeof *shared), false;
    kernel(ADVISE_NO_DUMP, mapped, sizeof *shared);
    shared = (struct log *)mapped;
    return true;
}

bool log_start(void) {
    static uint32_t started;
    if (peek(started) || !replace(started, 0, 1)) return false;
    real_resolve();
    const char *path = environment_read();
    if (!path) return calls_forbid(ALL_CALLS), false;
    filters_inherit(environment_verdict());
    // A filter that the recorder does not see may forbid these later.
    name_remember_program();
    module_remember_program();
    return log_open(path);
}

void *log_board(void) { return shared->board; }

uint32_t log_new_thread(void) { return increment(shared->threads); }

bool log_is_read(void) {
    enum { OWNER = 0x3fffffff };
    return peek(shared->reader) & OWNER;
}

void log_give_up(void) {
    store(recording, false);
    store(shared->incomplete, 1);
}

INLINE uint64_t put(uint64_t *ring, uint64_t at, const uint64_t *words, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) ring[at++ % LANE_WORDS] = words[i];
    return at;
}

// New numbers are even. An event that follows its thread's last in the same lane may do with the odd one after the newest.
INLINE bool write_to(unsigned number, const struct event *event, const void *payload, bool follows) {
    struct lane *lane = &shared->lanes[number];
    if (!replace(lane->borrowed, 0, 1)) return false;
    uint64_t at = lane->written;
    bool fits = at + 1 + WORDS(sizeof *event) + event->words - load(lane->read) <= LANE_WORDS;
    if (fits) {
        uint64_t *ring = shared->words[number];
        ring[at++ % LANE_WORDS] = follows ? load(shared->sequence) + 1 : __atomic_add_fetch(&shared->sequence, 2, __ATOMIC_ACQ_REL);
        at = put(ring, at, (const uint64_t *)event, WORDS(sizeof *event));
        store(lane->written, put(ring, at, payload, event->words));
    }
    latch_drop(&lane->borrowed);
    return fits;
}

OUT_OF_LINE void log_append(const struct event *event, const void *payload, bool is_own_request) {
    unsigned rounds = 0;
    while (peek(recording) && log_is_read()) {
        for (unsigned i = 0; i < LANES; i++, last_lane = (last_lane + 1) % LANES)
            if (write_to(last_lane, event, payload, is_own_request && !i && !rounds)) return;
        if (!wait_briefly(&rounds)) break;
    }
    log_give_up();
}

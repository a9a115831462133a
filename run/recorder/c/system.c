#include "system.h"

#include "calls.h"
#include "log.h"

bool recording;

enum { RESERVE = 64 << 20 };
static long reserve;

void pages_reserve(void) {
    if (peek(reserve) <= 0) store(reserve, kernel(MAP_PAGES, RESERVE));
}

static long take_reserved(size_t size) {
    static size_t used;
    size_t at = __atomic_fetch_add(&used, (size + PAGE - 1) / PAGE * PAGE, __ATOMIC_RELAXED);
    return load(reserve) > 0 && at + size <= RESERVE ? reserve + at : 0;
}

void *pages_take(size_t size) {
    long pages = kernel(MAP_PAGES, size);
    if (pages == FORBIDDEN) pages = take_reserved(size);
    if (pages > 0) return (void *)pages;
    log_give_up();
    return NULL;
}

void pages_give_back(void *pages, size_t size) { kernel(UNMAP, pages, size); }

// The kernel reads the signal set before it refuses the operation.
bool is_readable(uintptr_t address) {
    enum { EINVAL = 22 };
    return kernel(PROBE_MEMORY, address) == -EINVAL;
}

uint64_t milliseconds(void) {
    long now[2] = {0};
    kernel(GET_TIME, now);
    return now[0] * 1000 + now[1] / 1000000;
}

void nap(long nanoseconds) {
    enum { RELAX_NS = 25 };
    if (kernel(SLEEP, ((const long[]){0, nanoseconds})) == FORBIDDEN)
        for (long i = 0; i < nanoseconds / RELAX_NS; i++) relax();
}

// It counts rounds and not time, so that a job that was suspended loses no patience.
bool wait_briefly(unsigned *rounds) {
    enum { YIELDS = 4, NAPS = 50000 };
    if (++*rounds <= YIELDS) kernel(YIELD);
    else nap(NAP_NS);
    return *rounds < NAPS;
}

bool latch_wait(latch *l) {
    enum { SPINS = 200 };
    unsigned rounds = 0;
    do {
        for (int i = 0; i < SPINS; i++)
            if (!peek(*l) && replace(*l, 0, 1)) return true;
    } while (peek(recording) && wait_briefly(&rounds));
    log_give_up();
    return false;
}

// The compiler emits calls to these two. A sanitizer's own would find fault with our reads.
__attribute__((used)) void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((used)) void *memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = (char)byte;
    return to;
}

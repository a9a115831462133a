#include "../heap.h"

#include "../../calls.h"
#include "../code.h"
#include "../window.h"
#include "hook.h"

uint64_t heap_find(uintptr_t address, uintptr_t *start) {
    enum { FARTHEST = 64 << 20 };
    uint64_t freed = 0;
    for (uintptr_t at = address & -BLOCK_ALIGNMENT; address - at < FARTHEST && at; at -= BLOCK_ALIGNMENT) {
        struct chunk *chunk = chunk_if_any(at);
        uint64_t block = chunk ? peek(*block_in(chunk, at)) : 0;
        bool has_it = address - at < block >> BLOCK_SIZE_AT;
        if (has_it && (!freed || !(block & BLOCK_FREED))) *start = at, freed = block;
        if (block && !(block & BLOCK_FREED)) break;
    }
    return freed;
}

INLINE uint32_t tract_bit(uintptr_t address) { return 1u << address % (1 << CHUNK_BITS) / TRACT; }

// A heap that has outgrown one tract is likely to fill the next, and huge pages spare its shadow most misses of the TLB.
static OUT_OF_LINE void use_tracts(uintptr_t start, size_t size) {
    enum { MOST = 1 << 30 };  // a larger block may be a sparse one
    for (uintptr_t at = start & -TRACT; at < start + size && size < MOST; at += TRACT) {
        struct chunk *chunk = chunk_of(at), *before = chunk_if_any(at - TRACT);
        if (!chunk || __atomic_fetch_or(&chunk->tracts_in_use, tract_bit(at), __ATOMIC_RELAXED) & tract_bit(at)) continue;
        if (before && peek(before->tracts_in_use) & tract_bit(at - TRACT)) kernel(ADVISE_HUGE_PAGES, granule_in(chunk, at), HUGE_PAGE);
    }
}

static long allocated(struct access *access, long start, size_t size) {
    struct chunk *chunk = start && !peek(stopped) ? chunk_of(start) : NULL;
    if (chunk) BUSY(self) {
        if (unlikely(size >= TRACT || !(peek(chunk->tracts_in_use) & tract_bit(start)))) use_tracts(start, size);
        if (peek(checking)) shadow_clear(start, size);
        if (start % BLOCK_ALIGNMENT == 0) *block_in(chunk, start) = size << BLOCK_SIZE_AT | context_of(self, access);
    }
    return start;
}

// To free is to write, and so races with any use that may come before or after it. The C library's own blocks are under its own locks.
static void freeing(struct access *access, uintptr_t start) {
    enum { CHECKED = 4096 };
    struct chunk *chunk = start % BLOCK_ALIGNMENT ? NULL : chunk_if_any(start);
    uint64_t *block = chunk ? block_in(chunk, start) : NULL;
    if (!block || *block & BLOCK_FREED) return;
    size_t size = *block >> BLOCK_SIZE_AT;
    *block |= BLOCK_FREED;
    if (peek(checking) && !code_is_library((uintptr_t)access->site)) shadow_check_range(access, start, size < CHECKED ? size : CHECKED);
}

#define ALLOCATES(name, size) DIVERT(name) { return allocated(THROUGH_HOOK(LIBRARY, true), BEHIND(name), size); }

ALLOCATES(malloc, a) ALLOCATES(calloc, (size_t)a * b) ALLOCATES(valloc, a) ALLOCATES(pvalloc, a) ALLOCATES(memalign, b) ALLOCATES(aligned_alloc, b)

DIVERT(posix_memalign) {
    int error = BEHIND(posix_memalign);
    if (!error) allocated(THROUGH_HOOK(LIBRARY, true), *(long *)a, c);
    return error;
}

DIVERT(realloc) {
    freeing(THROUGH_HOOK(FREEING, true), a);
    return allocated(THROUGH_HOOK(LIBRARY, true), BEHIND(realloc), b);
}

DIVERT(free) { return freeing(THROUGH_HOOK(FREEING, true), a), BEHIND(free); }

// What is remembered of the accesses to each 8 bytes, and the check of a new access against it.
#pragma once
#include "context.h"

// A cell is one access: from the top, the lower half of its clock, its context, these two bits, and a bit for each byte.
// A merged cell also has bytes that other instructions touched in the same epoch.
enum { BYTES = 0xff, WRITTEN = 1 << 8, MERGED = 1 << 9, CONTEXT_AT = 10 };

INLINE uint32_t cell_context(uint64_t cell) { return (uint32_t)cell >> CONTEXT_AT; }
INLINE uint64_t cell_epoch(uint64_t cell) { return (uint64_t)context_owners[cell_context(cell)].era << 32 | cell >> 32; }

// A filter's upper half is that of the epoch that may repeat, unchecked, the reads and writes in its two lowest bytes.
// The third has the bytes that a lock is made of. LOSSY is set once a write that may be atomic has been displaced. CONSTANT is another of its bits.
enum { WRITES_AT = 8, EXCHANGED_AT = 16, COVERED = 0xffff, LOSSY = 1 << 24 };

// No filter has these bits.
enum { NO_STAMP = 1 << 26, ACROSS_GRANULES = 1 << 27 };

INLINE uint64_t stamp_of(uint64_t epoch) { return epoch << 32 | ACROSS_GRANULES | COVERED; }

struct granule {
    uint64_t filter;
    uint64_t cells[3];  // the last is for reads only
};

// A tract is as much memory as one huge page shadows.
enum { BLOCK_ALIGNMENT = 16, HUGE_PAGE = 2 << 20, TRACT = HUGE_PAGE / sizeof(struct granule) * 8 };

struct chunk {
    struct granule granules[(1 << CHUNK_BITS) / 8];
    uint64_t blocks[(1 << CHUNK_BITS) / BLOCK_ALIGNMENT];  // see heap.h
    _Alignas(HUGE_PAGE) uint32_t tracts_in_use;            // by the heap
};

extern struct chunk *directory[CHUNKS];

struct chunk *chunk_new(uintptr_t address);
INLINE struct chunk *chunk_if_any(uintptr_t address) { return peek(directory[(address >> CHUNK_BITS) % CHUNKS]); }

// Returns NULL if memory has run out.
INLINE struct chunk *chunk_of(uintptr_t address) { return chunk_if_any(address) ?: chunk_new(address); }

INLINE struct granule *granule_in(struct chunk *chunk, uintptr_t address) { return &chunk->granules[address % (1 << CHUNK_BITS) / 8]; }

void shadow_attach(struct thread_slot *slot);

// These two are for stubs.
void shadow_check(uintptr_t address, const uint8_t *site, uintptr_t sp, uintptr_t fp);
void shadow_check_string_op(struct saved *saved);

void shadow_check_range(struct access *access, uintptr_t address, size_t size);

// The memory is a new object's.
void shadow_clear(uintptr_t address, size_t size);

// The blocks that malloc has given out. Each has a word in the shadow, by its start.
#pragma once
#include "shadow.h"

enum { BLOCK_FREED = 1 << CONTEXT_BITS, BLOCK_SIZE_AT = CONTEXT_BITS + 1 };

INLINE uint64_t *block_in(struct chunk *chunk, uintptr_t start) { return &chunk->blocks[start % (1 << CHUNK_BITS) / BLOCK_ALIGNMENT]; }
INLINE uint32_t block_context(uint64_t block) { return block % BLOCK_FREED; }

// Returns the word of the block that has an address, or of one that had it and was freed, or 0.
uint64_t heap_find(uintptr_t address, uintptr_t *start);

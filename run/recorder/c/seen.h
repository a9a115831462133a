// What a thread has logged already, as a set of hashes. To forget costs only a repeated event.
#pragma once
#include "system.h"

struct seen {
    uint64_t *keys;
    uint64_t mask;
    uint64_t count;
    uint64_t current;  // of those, added since the thread last met another; the rest cannot recur
    uint64_t deaths;   // of locks, when it was last full
    _Alignas(64) uint64_t first_keys[512];
};

void seen_reset(struct seen *seen);
void seen_insert(struct seen *seen, uint64_t *slot, uint64_t key);

enum { SEEN_LINE = 8, SEEN_HOME_BITS = 24, SEEN_HOME = (1 << SEEN_HOME_BITS) - SEEN_LINE };

// Makes a key that is kept near the others of its lock, and near those of the locks that were
// first used next. A program that sweeps over its locks then sweeps over the set too.
INLINE uint64_t seen_near(uint32_t lock_index, uint64_t key) { return key << SEEN_HOME_BITS | (lock_index * SEEN_LINE & SEEN_HOME); }

// Returns the key's slot, or the empty one for it: in its home line, or if that is full, anywhere.
// A line fills from its start, so the like keys of all locks have like places, which the processor foresees.
INLINE uint64_t *seen_slot(uint64_t *keys, uint64_t mask, uint64_t key) {
    uint64_t *slot = &keys[key & SEEN_HOME & mask];
    for (int i = 0; i < SEEN_LINE; i++, slot++)
        if (*slot == key || !*slot) return slot;
    for (uint64_t at = key >> 32;; at += key >> SEEN_HOME_BITS | 1)
        if (keys[at & mask] == key || !keys[at & mask]) return &keys[at & mask];
}

INLINE bool seen_has(struct seen *seen, uint64_t key) {
    const uint64_t *line = &seen->keys[key & SEEN_HOME & seen->mask];
#pragma GCC unroll 8
    for (int i = 0; i < SEEN_LINE; i++)
        if (line[i] == key) return true;
    return line[SEEN_LINE - 1] && *seen_slot(seen->keys, seen->mask, key) == key;
}

// Adds a key, and returns whether it is new.
INLINE bool seen_add(struct seen *seen, uint64_t key) {
    uint64_t *slot = seen_slot(seen->keys, seen->mask, key);
    return unlikely(*slot != key) && (seen_insert(seen, slot, key), true);
}

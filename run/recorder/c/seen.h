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

enum { SEEN_LINE = 8, SEEN_HOME_BITS = 0xfffff8 };

// Makes a key that is kept near the others of its lock, and near those of the locks that were
// first used next. A program that sweeps over its locks then sweeps over the set too.
INLINE uint64_t seen_near(uint32_t lock_index, uint64_t key) { return (key & ~(uint64_t)SEEN_HOME_BITS) ^ lock_index * SEEN_LINE; }

// Starts to fetch a lock's keys, which can then arrive together with its record.
INLINE void seen_expect(const struct seen *seen, uint32_t lock_index) { __builtin_prefetch(&seen->keys[lock_index * SEEN_LINE & seen->mask]); }

// Returns the key's slot, or the empty one for it: in its home line, or if that is full, anywhere.
INLINE uint64_t *seen_slot(uint64_t *keys, uint64_t mask, uint64_t key) {
    for (uint64_t i = 0; i < SEEN_LINE; i++) {
        uint64_t *slot = &keys[(key ^ i) & mask];
        if (likely(*slot == key) || !*slot) return slot;
    }
    for (uint64_t at = key >> 32;; at += key >> 24 | 1)
        if (keys[at & mask] == key || !keys[at & mask]) return &keys[at & mask];
}

INLINE bool seen_has(struct seen *seen, uint64_t key) { return likely(seen->keys[key & seen->mask] == key) || *seen_slot(seen->keys, seen->mask, key) == key; }

// Adds a key, and returns whether it is new.
INLINE bool seen_add(struct seen *seen, uint64_t key) {
    uint64_t *slot = seen_slot(seen->keys, seen->mask, key);
    return unlikely(*slot != key) && (seen_insert(seen, slot, key), true);
}

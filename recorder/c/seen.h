// What a thread has logged already, as a set of hashes. To forget costs only a repeated event.
#pragma once
#include "system.h"

struct seen {
    uint64_t *keys;
    uint64_t mask;
    uint64_t count;
    uint64_t current;  // of those, added since the thread last met another; the rest cannot recur
    uint64_t deaths;   // locks_dead() when it was last full
    uint64_t first_keys[512];
};

void seen_reset(struct seen *seen);
void seen_insert(struct seen *seen, uint64_t *slot, uint64_t key);

// Adds a key, and returns whether it is new.
INLINE bool seen_add(struct seen *seen, uint64_t key) {
    for (uint64_t at = key;; at++) {
        uint64_t *slot = &seen->keys[at & seen->mask];
        if (likely(*slot == key)) return false;
        if (!*slot) return seen_insert(seen, slot, key), true;
    }
}

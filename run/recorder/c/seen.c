#include "seen.h"

#include "calls.h"
#include "locks.h"

static void give_back(struct seen *seen, uint64_t *keys, uint64_t size) {
    if (keys && keys != seen->first_keys) pages_give_back(keys, size * sizeof *keys);
}

static void clear(struct seen *seen) {
    for (uint64_t i = 0, *keys = seen->keys, last = seen->mask; i <= last; i++) keys[i] = 0;
    seen->count = seen->current = 0;
}

void seen_reset(struct seen *seen) {
    give_back(seen, seen->keys, seen->mask + 1);
    seen->keys = seen->first_keys;
    seen->mask = LENGTH(seen->first_keys) - 1;
    clear(seen);
}

static bool grow(struct seen *seen) {
    uint64_t *old = seen->keys, old_size = seen->mask + 1, size = 2 * old_size;
    uint64_t *keys = pages_take(size * sizeof *keys);
    if (!keys) return false;
    kernel(ADVISE_HUGE_PAGES, keys, size * sizeof *keys);
    for (uint64_t i = 0; i < size; i += PAGE / sizeof *keys) store(keys[i], 0);  // a page that is read first faults twice
    for (uint64_t i = 0; i < old_size; i++)
        if (old[i]) *seen_slot(keys, size - 1, old[i]) = old[i];
    seen->keys = keys;
    seen->mask = size - 1;
    give_back(seen, old, old_size);
    return true;
}

// The set must follow the locks that are alive, so it does not grow for keys that cannot recur.
static bool deserves_room(struct seen *seen) {
    uint64_t size = seen->mask + 1;
    struct census locks = locks_census();
    bool locks_are_dying = locks.dead - seen->deaths > size / 64;
    seen->deaths = locks.dead;
    return seen->current > size / 4 && (!locks_are_dying || size < 16 * locks.alive);
}

OUT_OF_LINE void seen_insert(struct seen *seen, uint64_t *slot, uint64_t key) {
    *slot = key;
    seen->current++;
    if (++seen->count > seen->mask / 8 * 5 && !(deserves_room(seen) && grow(seen))) clear(seen);
}

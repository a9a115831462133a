// A hash table that only grows, and so needs no lock.
#pragma once
#include "stack.h"

struct table {
    struct entry *buckets[1 << 14];
};

INLINE void *table_find(struct table *table, uint64_t key) {
    struct entry *entry = load(table->buckets[key % LENGTH(table->buckets)]);
    while (entry && entry->key != key) entry = entry->next;
    return entry;
}

INLINE void table_add(struct table *table, struct entry *entry, uint64_t key) {
    struct entry **bucket = &table->buckets[key % LENGTH(table->buckets)];
    entry->key = key;
    do entry->next = peek(*bucket);
    while (!replace(*bucket, entry->next, entry));
}

// Returns zeroed memory for an entry, or NULL.
INLINE void *table_allocate(struct unwinder *unwinder, size_t size) {
    enum { CHUNK = 4 * PAGE };
    if ((size_t)(unwinder->spare_end - unwinder->spare) < size) {
        char *chunk = pages_take(CHUNK);
        if (!chunk) return NULL;
        unwinder->spare = chunk;
        unwinder->spare_end = chunk + CHUNK;
    }
    unwinder->spare += size;
    return unwinder->spare - size;
}

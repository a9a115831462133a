// Finds the record of a mutex or an rwlock by its tag: see ../locks.h.
#pragma once
#include "../libc_locks.h"
#include "../threads.h"

// Where the tag lies, in words that glibc 2.17 to 2.43 and musl leave unused.
enum { GLIBC_MUTEX_TAG = 9, MUSL_MUTEX_TAG = 3, RWLOCK_TAG = 10 };

INLINE uint32_t *tag_of(void *address, uint32_t mode) {
    return (uint32_t *)address + ((mode & MODE_KIND) == MODE_RWLOCK ? RWLOCK_TAG : is_glibc ? GLIBC_MUTEX_TAG : MUSL_MUTEX_TAG);
}

// As *tag_of, but the load need not wait for is_glibc.
INLINE uint32_t tag_at(uint32_t *words, uint32_t mode) {
    return (mode & MODE_KIND) == MODE_RWLOCK ? load(words[RWLOCK_TAG]) : likely(is_glibc) ? load(words[GLIBC_MUTEX_TAG]) : load(words[MUSL_MUTEX_TAG]);
}

// glibc's robust mutex uses those words after all, and a shared lock would need a tag for each process.
INLINE bool takes_tag(const uint32_t *words, uint32_t mode) {
    if ((mode & MODE_KIND) == MODE_RWLOCK) return !rwlock_is_shared(words);
    return !mutex_is_shared(words) && !(is_glibc && mutex_is_robust(words));
}

INLINE struct lock *lock_untagged(struct thread *self, const void *address) {
    struct lock **lock = &self->locks.untagged[part_of((uintptr_t)address * GOLDEN, LENGTH(self->locks.untagged))];
    if (!*lock || peek((*lock)->address) != (uintptr_t)address) *lock = lock_enrol(self, address, NULL);
    return *lock;
}

INLINE struct lock *lock_without_tag(struct thread *self, void *address, uint32_t mode) {
    return takes_tag(address, mode) ? lock_enrol(self, address, tag_of(address, mode)) : lock_untagged(self, address);
}

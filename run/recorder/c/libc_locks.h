// What the words of a mutex and an rwlock mean, in glibc 2.17 to 2.43 and in musl.
#pragma once
#include "real.h"

INLINE bool mutex_is_held(const uint32_t *mutex) { return likely(is_glibc) ? peek(mutex[0]) : peek(mutex[1]); }

INLINE uint32_t mutex_type(const uint32_t *mutex) { return mutex[is_glibc ? 4 : 0]; }

// Whether its holder's own request returns at once.
INLINE bool mutex_is_reentrant(const uint32_t *mutex) {
    enum { KIND = 3, RECURSIVE = 1, ERRORCHECK = 2 };
    return (mutex_type(mutex) & KIND) == RECURSIVE || (mutex_type(mutex) & KIND) == ERRORCHECK;
}

INLINE bool mutex_is_robust(const uint32_t *mutex) {
    enum { GLIBC_ROBUST = 0x10, MUSL_ROBUST = 4 };
    return mutex_type(mutex) & (is_glibc ? GLIBC_ROBUST : MUSL_ROBUST);
}

// glibc marks every robust mutex as shared between processes.
INLINE bool mutex_is_shared(const uint32_t *mutex) {
    enum { SHARED = 0x80 };
    return mutex_type(mutex) & SHARED;
}

INLINE bool rwlock_is_shared(const uint32_t *rwlock) { return rwlock[is_glibc ? 7 : 2]; }

// Before 2.25, pthread_rwlock_init stores that kind as 1, the static initialiser as 2, and any other as 0.
INLINE bool rwlock_prefers_writers(const uint32_t *rwlock) {
    enum { GLIBC_KIND = 12, PREFER_WRITER_NONRECURSIVE = 2 };
    return is_glibc && rwlock[GLIBC_KIND] && (rwlock[GLIBC_KIND] == PREFER_WRITER_NONRECURSIVE || glibc_minor < 25);
}

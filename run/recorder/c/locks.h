// The locks that are alive.
//
// A std::mutex is neither initialised nor destroyed by a call, so its address cannot
// identify it. The recorder therefore keeps a tag, the index of the lock's record, in
// four bytes of the lock that libc does not use. Every way to make a lock zeroes them.
#pragma once
#include "event.h"

struct lock {
    uintptr_t address;  // 0 once it is dead
    uint32_t index, serial;
    uint32_t next;  // in its bucket, or among the spares
    uint32_t hand_overs;
    uint32_t only_user;   // the number of the thread that used it first, or SEVERAL
    uint16_t first_user;  // that thread's place in thread_places
    bool logged;
    bool disowned;  // a thread that did not hold it has released it: it is a signal, not a lock
};
enum { SEVERAL = UINT32_MAX };

enum { LOCK_BLOCK = 1 << 16 };
extern struct lock *lock_blocks[LOCK_BLOCK];

// Counts the locks that have been disowned.
extern uint32_t locks_disowned;

// Returns the lock whose tag this is, or NULL.
INLINE struct lock *lock_tagged(const void *address, const uint32_t *tag) {
    uint32_t index = load(*tag);
    struct lock *block = peek(lock_blocks[index / LOCK_BLOCK]);
    if (unlikely(!block) || unlikely(peek(block[index % LOCK_BLOCK].address) != (uintptr_t)address)) return NULL;
    return &block[index % LOCK_BLOCK];
}

INLINE bool lock_is_alive(const struct lock *lock, const struct claim *claim) {
    return peek(lock->address) == claim->address && peek(lock->serial) == claim->serial;
}

struct thread;

// Returns the record of a lock without a valid tag. If it has no room for one, tag is NULL.
struct lock *lock_enrol(struct thread *self, const void *address, uint32_t *tag);
struct lock *lock_find(const void *address);
void lock_forget(const struct thread *self, const void *address);

struct census {
    uint64_t alive, dead;
};
struct census locks_census(void);

void locks_after_fork(void);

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
    uint32_t hand_overs;  // twice the number of offers, plus 1 once a thread has learnt from the last
    uint32_t only_user;   // the number of the thread that used it first, or SEVERAL
    uint16_t first_user;  // that thread's place in thread_places
    uint8_t logged;       // the rounds that lockspy has heard of: at most 1, or BUSY_ROUNDS for a semaphore
    bool disowned;  // a thread that did not hold it has released it: it is a signal, not a lock
};
enum { SEVERAL = UINT32_MAX };

enum { LOCK_BLOCK = 1 << 16 };
extern struct lock *lock_blocks[LOCK_BLOCK];

// Counts the locks that have been disowned.
extern uint32_t locks_disowned;

// Returns the lock whose tag this is, or NULL.
INLINE struct lock *lock_tagged(const void *address, uint32_t index) {
    struct lock *block = peek(lock_blocks[index / LOCK_BLOCK]);
    if (unlikely(!block) || unlikely(peek(block[index % LOCK_BLOCK].address) != (uintptr_t)address)) return NULL;
    return &block[index % LOCK_BLOCK];
}

INLINE bool lock_is_alive(const struct lock *lock, const struct claim *claim) {
    return peek(lock->address) == claim->address && peek(lock->serial) == claim->serial;
}

INLINE void lock_mark_logged(struct lock *lock) {
    if (!peek(lock->logged)) replace(lock->logged, 0, 1);
}

// What one thread keeps of the table.
struct thread_locks {
    uint32_t next_record;     // of its batch of unused ones
    struct lock *newborn;     // made by this thread, and not yet asked for
    struct lock *asked_once;  // the last newborn, while it has been in one request and no other event
    struct retired {
        uintptr_t address;  // 0 for none
        uint32_t serial;
    } retired;
    struct lock *untagged[32];  // those that it has used lately, which spares it the table's latch
};

struct thread;

// Returns the record of a lock without a valid tag. If it has no room for one, tag is NULL.
struct lock *lock_enrol(struct thread *self, const void *address, uint32_t *tag);
struct lock *lock_find(const void *address);
void lock_forget(const struct thread *self, const void *address);

// As lock_forget, but one that lockspy has not heard of lingers until the thread retires another, so that it may be revived.
void lock_retire(struct thread *self, const void *address, uint32_t *tag);

// Gives a new lock the record of the last one at its address, which was only ever asked for in this claim,
// as the new one is now. Nothing then tells the two apart. Returns false if another thread has had a part in either.
bool lock_revive(struct thread *self, struct lock *lock, const struct claim *claim, uint32_t *tag);

struct census {
    uint64_t alive, dead;
};
struct census locks_census(void);

void locks_after_fork(void);

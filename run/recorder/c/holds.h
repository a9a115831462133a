// The locks that a thread holds. Every lock and unlock runs through here, so the usual
// case is inline and writes nothing that another thread reads.
#pragma once
#include "threads.h"

// A loop is recorded whole for so many rounds.
enum { BUSY_ROUNDS = 64 };

void holds_add(struct thread *self, const struct hold *taken);

// Drops the holds of locks that are dead or disowned, and forgets the calls that all came from.
void holds_refresh(struct thread *self);

void holds_take_over(struct thread *self, const struct hold *hold);
void holds_release_slowly(struct thread *self, const void *address, uint32_t mode, struct lock *lock);

// Marks a lock as one that others must learn from when they next take it, and returns whether it is alive.
bool holds_offer(struct thread *self, const struct hold *hold);

// Whether the lock's last offer is this thread's, and no other has taken the lock since.
bool holds_offer_is_untaken(struct thread *self, const struct hold *hold);

INLINE bool hold_is_of(const struct hold *hold, const void *address) { return hold->claim.address == (uintptr_t)address && lock_is_alive(hold->lock, &hold->claim); }

INLINE struct hold *hold_at(struct thread *self, const void *address) {
    for (struct hold *hold = self->next; hold-- != self->holds;)
        if (hold_is_of(hold, address)) return hold;
    return NULL;
}

// Fills in a hold that has its stack already, and returns its key.
INLINE uint64_t holds_describe(struct hold *wanted, struct lock *lock, uintptr_t address, uint32_t mode, uint64_t below, uint64_t epoch) {
    struct claim claim = {address, lock->serial, mode, wanted->claim.stack, epoch};
    wanted->claim.address = address;
    wanted->claim.serial = claim.serial;
    wanted->claim.mode = mode;
    wanted->claim.epoch = epoch;
    wanted->lock = lock;
    wanted->again = 0;
    return wanted->key = key_above(below, &claim);
}

// Changes whenever a lock is disowned or code is unloaded.
INLINE uint32_t holds_generation(void) { return load(locks_disowned) + peek(code_generation); }

INLINE bool holds_are_stale(const struct thread *self) { return self->generation != holds_generation(); }

// Logs the request for a hold that has been described, if it is new. Returns false for one that cannot matter.
INLINE bool holds_ask(struct thread *self, struct hold *wanted) {
    uint32_t mode = wanted->claim.mode;
    wanted->again = hold_at(self, (void *)wanted->claim.address) != NULL;
    if (mode & MODE_TRIED || (wanted->again && !(mode & MODE_WRITERS_FIRST)) || !peek(threaded)) return false;
    // Many locks die young, so the first request for one counts as seen only once it leaves the backlog.
    bool is_newborn = wanted->lock == self->locks.newborn;
    self->locks.newborn = NULL;
    if (is_newborn || seen_add(&self->seen, request_key(wanted->lock->index, wanted->key, self->stretch))) log_request(self, wanted);
    if (is_newborn) self->locks.asked_once = wanted->lock;
    return true;
}

INLINE void holds_request(struct thread *self, struct hold *wanted, struct lock *lock, uint32_t mode, uint64_t stack) {
    if (unlikely(holds_are_stale(self))) holds_refresh(self);
    wanted->claim.stack = stack;
    wanted->call = 0;
    holds_describe(wanted, lock, lock->address, mode, self->next[-1].key, self->epoch);
    holds_ask(self, wanted);
}

// Handles the release of the lock that was taken last, if that concerns no other thread and lockspy does not know the hold.
INLINE bool holds_release_quickly(struct thread *self, const void *address) {
    if (unlikely(self->next <= self->pinned) || unlikely(self->next[-1].claim.address != (uintptr_t)address)) return false;
    self->next--;
    return true;
}

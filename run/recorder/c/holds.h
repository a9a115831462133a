// The locks that a thread holds. Every lock and unlock runs through here, so the usual
// case is inline and writes nothing that another thread reads.
#pragma once
#include "threads.h"

bool holds_grow(struct thread *self);
void holds_add_prepared(struct thread *self);
void holds_drop_disowned(struct thread *self);
void holds_take_over(struct thread *self, const struct hold *hold);
void holds_release_slowly(struct thread *self, const void *address, uint32_t mode, struct lock *lock);

// Marks a lock as one that others must learn from when they next take it, and returns whether it is alive.
bool holds_offer(struct thread *self, const struct hold *hold);

INLINE struct hold *hold_at(struct thread *self, const void *address) {
    for (struct hold *hold = self->holds + self->depth; hold-- != self->holds;)
        if (hold->claim.address == (uintptr_t)address && lock_is_alive(hold->lock, &hold->claim)) return hold;
    return NULL;
}

INLINE uint64_t holds_key(const struct thread *self) { return self->depth ? self->holds[self->depth - 1].key : 0; }

// Fills in the hold that the thread will have, and returns the key of its request.
INLINE uint64_t holds_describe(const struct thread *self, struct hold *wanted, struct lock *lock, uint32_t mode, uint64_t stack) {
    struct claim claim = {lock->address, lock->serial, mode, stack, self->epoch};
    uint64_t key = key_above(holds_key(self), &claim), request = request_key(lock, key, claim.epoch);
    *wanted = (struct hold){claim, lock, key, 0};
    return request;
}

INLINE void holds_request(struct thread *self, struct hold *wanted, struct lock *lock, uint32_t mode, uint64_t stack) {
    if (unlikely(self->disowned != peek(locks_disowned))) holds_drop_disowned(self);
    uint64_t key = holds_describe(self, wanted, lock, mode, stack);
    wanted->again = hold_at(self, (void *)wanted->claim.address) != NULL;
    if (mode & MODE_TRIED || (wanted->again && !(mode & MODE_WRITERS_FIRST)) || !peek(threaded)) return;
    // Many locks die young, so the first request for one counts as seen only once it leaves the backlog.
    bool is_new = lock == self->newborn || seen_add(&self->seen, key);
    self->newborn = NULL;
    if (is_new) log_request(self, wanted);
}

// Prepares the hold of a request that needs no event, and returns false for any other.
INLINE bool holds_prepare(struct thread *self, struct lock *lock, uint32_t mode, uint64_t stack) {
    if (unlikely(self->unobserved) || unlikely(self->disowned != peek(locks_disowned)) || unlikely(self->depth == self->capacity)) return false;
    uint64_t key = holds_describe(self, &self->holds[self->depth], lock, mode, stack);
    if (unlikely(!peek(threaded))) return !hold_at(self, (void *)lock->address);
    // No other request for a lock that the thread holds is ever seen.
    return seen_has(&self->seen, key) && !(mode & MODE_WRITERS_FIRST && hold_at(self, (void *)lock->address));
}

INLINE void holds_add(struct thread *self, const struct hold *taken) {
    struct hold *earlier = taken->again ? hold_at(self, (void *)taken->claim.address) : NULL;
    if (earlier) {
        earlier->again++;
        return;
    }
    if (unlikely(peek(taken->lock->hand_overs))) holds_take_over(self, taken);
    if (unlikely(self->depth == self->capacity) && !holds_grow(self)) return;
    struct hold *hold = &self->holds[self->depth++];
    hold->claim = (struct claim){taken->claim.address, taken->claim.serial, taken->claim.mode, taken->claim.stack, self->epoch};
    hold->lock = taken->lock;
    hold->key = taken->key;
    hold->again = 0;
}

// Handles the release of the lock that was taken last, if that needs no event and lockspy does not know the hold.
INLINE bool holds_release_quickly(struct thread *self, const void *address) {
    if (unlikely(self->depth <= self->logged_depth)) return false;
    const struct hold *top = &self->holds[self->depth - 1];
    if (unlikely(top->claim.address != (uintptr_t)address) || unlikely(top->again) || unlikely(top->claim.epoch < self->shared_epoch)) return false;
    self->depth--;
    return true;
}

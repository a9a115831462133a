// What the hooks of all kinds of lock share.
#pragma once
#include "../holds.h"
#include "tag.h"

enum { ETIMEDOUT = 110, EOWNERDEAD = 130 };

INLINE uint64_t stack_of(struct thread *self, struct registers caller) { return stack_identify(&self->unwinder, self->number, caller); }

// Records a request that has been granted already.
int after_granting(void *address, uint32_t mode, struct registers caller, int result);

// wanted->lock is NULL if the call is not recorded.
INLINE int after_locking(const struct hold *wanted, int result) {
    if (likely(wanted->lock) && likely(result == 0 || result == EOWNERDEAD)) RECORD(self) holds_add(self, wanted);
    return result;
}

// For a call that gives up, at once or in time. It matters only if it succeeds.
INLINE int after_trying(void *address, uint32_t mode, struct registers caller, int result) {
    return after_granting(address, mode | MODE_TRIED, caller, result);
}

int forget_lock(const void *address, int result);

// As forget_lock, for one that may have a tag.
INLINE int after_destroying(void *address, uint32_t mode, int result) {
    if (!result) RECORD(self) lock_retire(self, address, tag_of(address, mode));
    return result;
}

// Returns the stack of a join or another wait, for after_waiting.
uint64_t before_waiting(struct registers caller);
void after_waiting(enum kind kind, uintptr_t object, uint64_t stack, bool timed);

// Whoever observes the address from now on comes after this thread.
void publish(const void *address);

// For what threads meet at: semaphores, barriers and condition variables.
int after_opening(const void *address, unsigned count, int result);
int after_closing(const void *address, int result);

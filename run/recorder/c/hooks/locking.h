// What the hooks of all kinds of lock share.
#pragma once
#include "../holds.h"
#include "tag.h"

enum { ETIMEDOUT = 110, EOWNERDEAD = 130 };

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

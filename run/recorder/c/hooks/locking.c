#include "locking.h"

OUT_OF_LINE int after_granting(void *address, uint32_t mode, struct registers caller, int result) {
    if (result && result != EOWNERDEAD) return result;
    RECORD(self) {
        struct lock *lock = lock_tagged(address, tag_at(address, mode)) ?: lock_without_tag(self, address, mode);
        if (unlikely(!lock)) continue;
        struct hold taken;
        holds_request(self, &taken, lock, mode, stack_of(self, caller));
        holds_add(self, &taken);
    }
    return result;
}

int forget_lock(const void *address, int result) {
    if (!result) RECORD(self) lock_forget(self, address);
    return result;
}

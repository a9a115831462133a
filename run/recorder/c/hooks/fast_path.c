#include "fast_path.h"

OUT_OF_LINE struct thread *enter_slowly(void) {
    struct thread *self = thread_enter();
    if (self && holds_are_stale(self)) holds_refresh(self);
    return self;
}

OUT_OF_LINE int unlock_slowly(void *address, uint32_t mode, locking_function *next) {
    RECORD(self) if (!holds_release_quickly(self, address)) holds_release_slowly(self, address, mode, lock_tagged(address, tag_at(address, mode)));
    return RESOLVED(*next)(address);
}

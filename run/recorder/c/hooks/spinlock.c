// A spinlock has no room for a tag, so it lives from pthread_spin_init to the next init or destroy.
#include "locking.h"
#include "next.h"

#define FUNCTIONS(X) X(pthread_spin_init) X(pthread_spin_destroy) X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock)
FUNCTIONS(NEXT_POINTER)
__attribute__((constructor)) static void find_spinlock_functions(void) { FUNCTIONS(FIND_NEXT) }
#define CALL(name, address, argument) (int)NEXT_OF(name)((long)(address), argument, 0, 0, 0, 0)

INLINE void before_spinning(struct hold *wanted, const void *address, uint32_t mode, struct registers caller) {
    wanted->lock = NULL;
    RECORD(self) {
        struct lock *lock = lock_untagged(self, address);
        if (!lock) continue;
        holds_request(self, wanted, lock, MODE_SPINLOCK | mode, stack_of(self, caller));
    }
}

HOOK int pthread_spin_lock(void *address) {
    struct hold wanted;
    before_spinning(&wanted, address, 0, CALLER);
    return after_locking(&wanted, CALL(pthread_spin_lock, address, 0));
}

HOOK int pthread_spin_trylock(void *address) {
    int result = CALL(pthread_spin_trylock, address, 0);
    if (result) return result;
    struct hold taken;
    before_spinning(&taken, address, MODE_TRIED, CALLER);
    return after_locking(&taken, result);
}

HOOK int pthread_spin_unlock(void *address) {
    RECORD(self) if (!holds_release_quickly(self, address)) holds_release_slowly(self, address, MODE_SPINLOCK, lock_untagged(self, address));
    return CALL(pthread_spin_unlock, address, 0);
}

HOOK int pthread_spin_init(void *address, int shared) { return forget_lock(address, CALL(pthread_spin_init, address, shared)); }

HOOK int pthread_spin_destroy(void *address) { return forget_lock(address, CALL(pthread_spin_destroy, address, 0)); }

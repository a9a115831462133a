// What the hooks of all kinds of lock share.
#pragma once
#include "../holds.h"
#include "../real.h"

enum { ETIMEDOUT = 110, EOWNERDEAD = 130 };

// Where the tag lies, in words that glibc 2.17 to 2.43 and musl leave unused.
enum { GLIBC_MUTEX_TAG = 9, MUSL_MUTEX_TAG = 3, RWLOCK_TAG = 10 };

INLINE uint32_t *tag_of(void *address, uint32_t mode) {
    return (uint32_t *)address + ((mode & MODE_KIND) == MODE_RWLOCK ? RWLOCK_TAG : likely(is_glibc) ? GLIBC_MUTEX_TAG : MUSL_MUTEX_TAG);
}

// A robust mutex uses those words after all, and a shared lock would need a tag for each process.
INLINE bool takes_tag(const uint32_t *words, uint32_t mode) {
    enum { GLIBC_ROBUST = 0x10, SHARED = 0x80 };
    if ((mode & MODE_KIND) == MODE_RWLOCK) return !words[is_glibc ? 7 : 2];
    return is_glibc ? !(words[4] & (GLIBC_ROBUST | SHARED)) : !(words[0] & SHARED);
}

// The table of locks is latched, so a thread remembers those without a tag that it has used.
INLINE struct lock *lock_untagged(struct thread *self, const void *address) {
    struct lock **lock = &self->untagged[part_of((uintptr_t)address * GOLDEN, LENGTH(self->untagged))];
    if (!*lock || peek((*lock)->address) != (uintptr_t)address) *lock = lock_enrol(self, address, NULL);
    return *lock;
}

INLINE struct lock *lock_at(struct thread *self, void *address, uint32_t mode) {
    uint32_t *tag = tag_of(address, mode);
    struct lock *lock = lock_tagged(address, tag);
    return lock ?: takes_tag(address, mode) ? lock_enrol(self, address, tag) : lock_untagged(self, address);
}

INLINE uint64_t stack_of(struct thread *self, struct registers caller) { return stack_identify(&self->unwinder, self->number, caller); }

// Leaves wanted->lock NULL if the call is not recorded.
INLINE void before_locking(struct hold *wanted, void *address, uint32_t mode, struct registers caller) {
    wanted->lock = NULL;
    RECORD(self) {
        struct lock *lock = lock_at(self, address, mode);
        if (likely(lock)) holds_request(self, wanted, lock, mode, stack_of(self, caller));
    }
}

// Records a request that has been granted already.
int after_granting(void *address, uint32_t mode, struct registers caller, int result);

INLINE int after_locking(const struct hold *wanted, int result) {
    if (likely(wanted->lock) && likely(result == 0 || result == EOWNERDEAD)) RECORD(self) holds_add(self, wanted);
    return result;
}

// Recording lengthens critical sections, so threads that share a mutex would sleep on it more often than
// they do by themselves. A few microseconds' pause at one that is held spares most of those sleeps.
INLINE void pause_if_held(uint32_t *mutex) {
    enum { PAUSES = 256 };
    if (unlikely(likely(is_glibc) ? peek(mutex[0]) : peek(mutex[1])))
        for (int i = 0; i < PAUSES; i++) relax();
}

// next points into struct real, which may not be filled in yet. The registers come apart so that the call can be a jump.
typedef int (*locking_function)(void *address);
int lock_slowly(void *address, uint32_t mode, locking_function *next, uintptr_t pc, uintptr_t sp, uintptr_t fp);
int unlock_slowly(void *address, uint32_t mode, locking_function *next);

// The body of a hook that waits for a lock. Nearly every request repeats an earlier one, and then this calls nothing but next.
INLINE int lock_with(locking_function *next, void *address, uint32_t mode) {
    struct thread *self = this_thread;
    if (!thread_try_enter(self)) return lock_slowly(address, mode, next, CALLER.pc, CALLER.sp, CALLER.fp);
    const uint32_t *tag = tag_of(address, mode);
    seen_expect(&self->seen, peek(*tag));
    struct lock *lock = lock_tagged(address, tag);
    const struct stack *stack = likely(lock) ? stack_recall(&self->unwinder, self->number, CALLER) : NULL;
    if (unlikely(!stack) || !holds_prepare(self, lock, mode, stack->id)) {
        thread_leave(self);
        return lock_slowly(address, mode, next, CALLER.pc, CALLER.sp, CALLER.fp);
    }
    self->prepared = true;
    thread_leave(self);

    if (mode == MODE_MUTEX) pause_if_held(address);
    int result = (*next)(address);

    thread_mark_busy(self);
    // A signal handler may have used the recorder meanwhile.
    if (unlikely(result) || unlikely(!self->prepared)) {
        thread_leave(self);
        return after_granting(address, mode, CALLER, result);
    }
    if (unlikely(peek(lock->hand_overs))) holds_add_prepared(self);
    else self->depth++;
    self->prepared = false;
    thread_leave(self);
    return 0;
}

INLINE int unlock_with(locking_function *next, void *address, uint32_t mode) {
    struct thread *self = this_thread;
    if (!thread_try_enter(self)) return unlock_slowly(address, mode, next);
    self->prepared = false;
    bool released = holds_release_quickly(self, address);
    thread_leave(self);
    return likely(released) ? (*next)(address) : unlock_slowly(address, mode, next);
}

// For a call that gives up, at once or in time. It matters only if it succeeds.
INLINE int after_trying(void *address, uint32_t mode, struct registers caller, int result) {
    return after_granting(address, mode | MODE_TRIED, caller, result);
}

int forget_lock(const void *address, int result);

// Returns the stack of a join or another wait, for after_waiting.
uint64_t before_waiting(struct registers caller);
void after_waiting(enum kind kind, uintptr_t object, uint64_t stack, bool timed);

// Whoever observes the address from now on comes after this thread.
void publish(const void *address);

// For what threads meet at: semaphores, barriers and condition variables.
int after_opening(const void *address, unsigned count, int result);
int after_closing(const void *address, int result);

// The bodies of the hooks that lock and unlock a mutex or an rwlock. Nearly every request repeats an earlier one,
// and then they call nothing but libc. Chains of loads cost most here, because libc's atomic instruction must wait for them.
//
// The hold that a thread released last is still in its next place. In a loop it has the same stack, and often the same lock.
#pragma once
#include "locking.h"

// Each next points into struct real, which may not be filled in yet.
typedef int (*locking_function)(void *address);

// As thread_enter, and also refreshes the thread's holds.
struct thread *enter_slowly(void);
int unlock_slowly(void *address, uint32_t mode, locking_function *next);

INLINE struct thread *enter_to_lock(void) {
    struct thread *self = this_thread;
    if (unlikely(!thread_try_enter(self))) return enter_slowly();
    if (likely(!self->unobserved) && likely(!holds_are_stale(self))) return self;
    thread_leave(self);
    return enter_slowly();
}

// Whether the lock at an address is that of an old hold, or is a new one that can take its record over.
INLINE bool is_lock_of(struct thread *self, const struct hold *hold, void *address, uint32_t mode, uint32_t tag) {
    if (likely(hold->lock->index == tag) && likely(lock_is_alive(hold->lock, &hold->claim))) return true;
    return hold->lock == self->locks.asked_once && takes_tag(address, mode) && lock_revive(self, hold->lock, &hold->claim, tag_of(address, mode));
}

// Fills in the thread's next hold, and logs the request if it must. Returns false if the recording has ended.
INLINE bool prepare(struct thread *self, struct hold *hold, void *address, uint32_t mode, struct registers caller) {
    uint64_t call = place_of(caller) + self->salt;
    uint64_t below = hold[-1].key, epoch = self->epoch, context = below + epoch + ((uint64_t)mode << 56);
    uint32_t tag = tag_at(address, mode);
    if (likely(hold->call == call) && likely(stack_is_at(hold->stack, caller.sp))) {
        if (hold->claim.address == (uintptr_t)address && likely(hold->context == context) && is_lock_of(self, hold, address, mode, tag)) return true;
    } else {
        const struct stack *stack = stack_find(&self->unwinder, self->number, caller);
        if (unlikely(!stack)) return false;
        hold->call = call;
        hold->stack = stack;
        hold->claim.stack = stack->id;
    }

    struct lock *lock = lock_tagged(address, tag);
    if (likely(lock)) {
        uint64_t key = holds_describe(hold, lock, (uintptr_t)address, mode, below, epoch);
        hold->context = context;
        // No request for a lock that the thread holds is ever seen, unless writers go first.
        if (likely(!(mode & MODE_WRITERS_FIRST)) && likely(seen_has(&self->seen, request_key(tag, key, self->stretch)))) return true;
    } else {
        hold->context = 0;
        if (unlikely(!(lock = lock_without_tag(self, address, mode)))) return false;
        holds_describe(hold, lock, (uintptr_t)address, mode, below, epoch);
    }
    hold->context = holds_ask(self, hold) && !hold->again ? context : 0;
    return peek(recording);
}

// Recording lengthens critical sections, so threads that share a mutex would sleep on it more often than
// they do by themselves. A few microseconds' pause at one that another holds spares most of those sleeps.
INLINE void pause_if_held(uint32_t *mutex) {
    enum { PAUSES = 256 };
    if (unlikely(mutex_is_held(mutex)))
        for (int i = 0; i < PAUSES; i++) relax();
}

INLINE int lock_with(locking_function *next, void *address, uint32_t mode) {
    struct thread *self = enter_to_lock();
    if (unlikely(!self)) return RESOLVED(*next)(address);
    struct hold *hold = self->next;
    bool is_prepared = prepare(self, hold, address, mode, CALLER);
    const struct lock *lock = hold->lock;
    if (likely(is_prepared)) thread_leave_prepared(self);
    else thread_leave(self);

    if (mode == MODE_MUTEX && likely(!hold->again)) pause_if_held(address);
    int result = (*next)(address);

    thread_mark_busy(self);
    // A signal handler may have used the recorder meanwhile.
    if (unlikely(result) || unlikely(!self->prepared)) return thread_leave(self), after_granting(address, mode, CALLER, result);
    if (unlikely(hold->again | peek(lock->hand_overs)) || unlikely(hold == self->last)) holds_add(self, hold);
    else self->next = hold + 1;
    thread_leave(self);
    return 0;
}

INLINE int unlock_with(locking_function *next, void *address, uint32_t mode) {
    struct thread *self = this_thread;
    if (!thread_try_enter(self)) return unlock_slowly(address, mode, next);
    bool released = holds_release_quickly(self, address);
    thread_leave(self);
    return likely(released) ? (*next)(address) : unlock_slowly(address, mode, next);
}

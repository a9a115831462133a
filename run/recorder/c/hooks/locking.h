// What the hooks of all kinds of lock share.
#pragma once
#include "../holds.h"
#include "../real.h"

enum { ETIMEDOUT = 110, EOWNERDEAD = 130 };

// Where the tag lies, in words that glibc 2.17 to 2.43 and musl leave unused.
enum { GLIBC_MUTEX_TAG = 9, MUSL_MUTEX_TAG = 3, RWLOCK_TAG = 10 };

INLINE uint32_t *tag_of(void *address, uint32_t mode) {
    return (uint32_t *)address + ((mode & MODE_KIND) == MODE_RWLOCK ? RWLOCK_TAG : is_glibc ? GLIBC_MUTEX_TAG : MUSL_MUTEX_TAG);
}

// A robust mutex uses those words after all, and a shared lock would need a tag for each process.
INLINE bool takes_tag(const uint32_t *words, uint32_t mode) {
    enum { GLIBC_ROBUST = 0x10, SHARED = 0x80 };
    if ((mode & MODE_KIND) == MODE_RWLOCK) return !words[is_glibc ? 7 : 2];
    return is_glibc ? !(words[4] & (GLIBC_ROBUST | SHARED)) : !(words[0] & SHARED);
}

INLINE struct lock *lock_at(struct thread *self, void *address, uint32_t mode) {
    uint32_t *tag = tag_of(address, mode);
    struct lock *lock = lock_tagged(address, tag);
    return likely(lock) ? lock : lock_enrol(self, address, takes_tag(address, mode) ? tag : NULL);
}

INLINE uint64_t stack_of(struct thread *self, struct registers caller) { return stack_identify(&self->unwinder, self->number, caller); }

// Leaves wanted->lock NULL if the call is not recorded, and returns whether that lock is only a guess.
//
// To read the tag of a contended lock would pull its cache line from the holder a second time. So a
// request that looks like a repeat is taken for one, and the tag is checked when the lock is held.
INLINE bool before_locking(struct hold *wanted, void *address, uint32_t mode, struct registers caller, bool may_guess) {
    bool guessed = false;
    wanted->lock = NULL;
    RECORD(self) {
        uint64_t stack = stack_of(self, caller);
        struct lock **guess = &self->guesses[((uintptr_t)address >> 3 ^ (uintptr_t)address >> 8) % LENGTH(self->guesses)], *lock = *guess;
        guessed = may_guess && lock && peek(lock->address) == (uintptr_t)address &&
                  seen_has(&self->seen, holds_describe(self, wanted, lock, mode, stack));
        if (guessed) continue;
        if (unlikely(!(wanted->lock = lock = lock_at(self, address, mode)))) continue;
        if (peek(lock->only_user) == SEVERAL && peek(*tag_of(address, mode)) == lock->index) *guess = lock;
        holds_request(self, wanted, lock, mode, stack);
    }
    return guessed;
}

INLINE bool was_guessed_right(const struct hold *wanted, void *address, uint32_t mode) {
    return peek(*tag_of(address, mode)) == wanted->lock->index && lock_is_alive(wanted->lock, &wanted->claim);
}

// Records a request that has been granted already.
int after_granting(void *address, uint32_t mode, struct registers caller, int result);

INLINE int after_locking(const struct hold *wanted, int result) {
    if (likely(wanted->lock) && likely(result == 0 || result == EOWNERDEAD)) RECORD(self) holds_add(self, wanted);
    return result;
}

// The body of a hook that waits for a lock.
#define LOCK(address, how, call)                                                     \
    struct hold wanted;                                                              \
    uint32_t mode = how;                                                             \
    bool guessed = before_locking(&wanted, address, mode, CALLER, true);             \
    int result = call;                                                               \
    if (guessed && unlikely(!was_guessed_right(&wanted, address, mode)))             \
        return after_granting(address, mode, CALLER, result);                        \
    return after_locking(&wanted, result)

// For a call that gives up, at once or in time. It matters only if it succeeds.
INLINE int after_trying(void *address, uint32_t mode, struct registers caller, int result) {
    return after_granting(address, mode | MODE_TRIED, caller, result);
}

void before_unlocking_slowly(struct thread *self, void *address, uint32_t mode);

INLINE void before_unlocking(void *address, uint32_t mode) {
    RECORD(self) if (unlikely(!holds_release_quickly(self, address))) before_unlocking_slowly(self, address, mode);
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

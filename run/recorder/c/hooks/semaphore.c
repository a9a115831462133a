// A semaphore that starts at 1 is also recorded as a lock, until a thread posts it that does not hold it.
#include "../log.h"
#include "locking.h"
#include "ordering.h"

static struct lock *as_lock(const void *semaphore) {
    struct lock *lock = lock_find(semaphore);
    return lock && !peek(lock->disowned) ? lock : NULL;
}

// The waits and posts of one that has long been a mere lock order nothing, and are left out.
static bool is_busy(const struct lock *lock) { return lock && peek(lock->logged) >= BUSY_ROUNDS && !peek(lock->disowned); }

static uint64_t before_taking(struct hold *wanted, void *semaphore, uint32_t mode, struct registers caller) {
    uint64_t stack = 0;
    wanted->lock = NULL;
    RECORD(self) {
        const struct hold *last = self->next;
        struct lock *lock = is_busy(last->lock) && hold_is_of(last, semaphore) ? last->lock : as_lock(semaphore);
        if (lock || !(mode & MODE_TRIED)) stack = stack_of(self, caller);
        if (lock) holds_request(self, wanted, lock, MODE_SEMAPHORE | mode, stack);
    }
    return mode & MODE_TRIED ? 0 : stack;
}

static int after_taking(const struct hold *wanted, void *semaphore, uint64_t stack, bool timed, int result) {
    if (!result && !is_busy(wanted->lock)) after_waiting(EVENT_CONSUMED, (uintptr_t)semaphore, stack, timed);
    return after_locking(wanted, result);
}

static void before_posting(struct thread *self, void *semaphore) {
    const struct hold *hold = hold_at(self, semaphore);
    struct lock *lock = hold ? hold->lock : as_lock(semaphore);
    if (hold && peek(lock->logged) < BUSY_ROUNDS) increment(lock->logged);
    // It is a signal after all, and lockspy has lost count of it.
    if (!hold && is_busy(lock)) log_write(&(struct event){.kind = EVENT_CLOSE, .thread = self->number, .object = (uintptr_t)semaphore}, NULL);
    if (!holds_release_quickly(self, semaphore)) holds_release_slowly(self, semaphore, MODE_SEMAPHORE, lock);
    if (!is_busy(lock)) log_sharing(self, (struct event){.kind = EVENT_POST, .object = (uintptr_t)semaphore}, NULL);
}

static int after_trying_to_take(void *semaphore, struct registers caller, int result) {
    if (result) return result;
    struct hold taken;
    return after_taking(&taken, semaphore, before_taking(&taken, semaphore, MODE_TRIED, caller), true, result);
}

HOOK int sem_wait(void *semaphore) {
    struct hold wanted;
    uint64_t stack = before_taking(&wanted, semaphore, 0, CALLER);
    return after_taking(&wanted, semaphore, stack, false, REAL(sem_wait)(semaphore));
}

HOOK int sem_trywait(void *semaphore) { return after_trying_to_take(semaphore, CALLER, REAL(sem_trywait)(semaphore)); }

HOOK int sem_timedwait(void *semaphore, deadline until) { return after_trying_to_take(semaphore, CALLER, REAL(sem_timedwait)(semaphore, until)); }

HOOK_SINCE(2.30, int, sem_clockwait)(void *semaphore, int clock, deadline until) {
    return after_trying_to_take(semaphore, CALLER, REAL(sem_clockwait)(semaphore, clock, until));
}

HOOK int sem_post(void *semaphore) {
    RECORD(self) before_posting(self, semaphore);
    return REAL(sem_post)(semaphore);
}

HOOK int sem_init(void *semaphore, int shared, unsigned count) {
    int result = forget_lock(semaphore, REAL(sem_init)(semaphore, shared, count));
    if (!result && count == 1 && !shared) RECORD(self) lock_enrol(self, semaphore, NULL);
    return after_opening(semaphore, count, result);
}

HOOK int sem_destroy(void *semaphore) { return after_closing(semaphore, forget_lock(semaphore, REAL(sem_destroy)(semaphore))); }

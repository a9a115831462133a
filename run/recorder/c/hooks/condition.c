#include "locking.h"
#include "ordering.h"

static void before_signalling(const void *condition) {
    RECORD(self) if (peek(threaded)) signal_log(self, condition);
}

// While it waits the thread keeps its hold, marked as lent, for a cancellation leaves it with the mutex.
static uint64_t lend(void *mutex, struct registers caller, bool timed) {
    uint64_t stack = 0;
    RECORD(self) {
        stack = stack_of(self, caller);
        struct hold *hold = hold_at(self, mutex), wanted;
        if (!hold || hold->again) continue;
        struct lock *lock = hold->lock;
        holds_release_slowly(self, mutex, MODE_MUTEX, NULL);
        // A timed wait can come back for the mutex before any signal.
        holds_request(self, &wanted, lock, timed && self->next > self->holds ? MODE_MUTEX : MODE_TRIED, stack);
        wanted.claim.mode = MODE_LENT;
        holds_add(self, &wanted);
    }
    return stack;
}

static void take_back(const void *condition, void *mutex, uint64_t stack, bool timed, bool signalled) {
    struct hold wanted = {0};
    RECORD(self) {
        struct hold *hold = hold_at(self, mutex);
        struct lock *lock = hold && hold->claim.mode & MODE_LENT ? hold->lock : NULL;
        if (lock) holds_release_slowly(self, mutex, MODE_MUTEX, NULL);
        if (signalled) log_with_holds(self, (struct event){.kind = EVENT_WOKEN, .timed = timed, .object = (uintptr_t)condition, .stack = stack});
        if (lock) holds_request(self, &wanted, lock, MODE_MUTEX, stack);
    }
    after_locking(&wanted, 0);
}

#define WAIT(condition, mutex, timed, call)                 \
    uint64_t stack = lend(mutex, CALLER, timed);            \
    int result = call;                                      \
    take_back(condition, mutex, stack, timed, result == 0); \
    return result

HOOK_BOTH(2.3.2, pthread_cond_wait, (void *condition, void *mutex), WAIT(condition, mutex, false, next(condition, mutex)))

HOOK_SINCE(2.28, int, cnd_wait)(void *condition, void *mutex) { WAIT(condition, mutex, false, REAL(cnd_wait)(condition, mutex)); }

HOOK_BOTH(2.3.2, pthread_cond_timedwait, (void *condition, void *mutex, deadline until), WAIT(condition, mutex, true, next(condition, mutex, until)))

HOOK_SINCE(2.30, int, pthread_cond_clockwait)(void *condition, void *mutex, int clock, deadline until) {
    WAIT(condition, mutex, true, REAL(pthread_cond_clockwait)(condition, mutex, clock, until));
}

HOOK_SINCE(2.28, int, cnd_timedwait)(void *condition, void *mutex, deadline until) { WAIT(condition, mutex, true, REAL(cnd_timedwait)(condition, mutex, until)); }

HOOK_BOTH(2.3.2, pthread_cond_signal, (void *condition), return before_signalling(condition), next(condition))

HOOK_BOTH(2.3.2, pthread_cond_broadcast, (void *condition), return before_signalling(condition), next(condition))

HOOK_SINCE(2.28, int, cnd_signal)(void *condition) { return before_signalling(condition), REAL(cnd_signal)(condition); }

HOOK_SINCE(2.28, int, cnd_broadcast)(void *condition) { return before_signalling(condition), REAL(cnd_broadcast)(condition); }

HOOK_BOTH(2.3.2, pthread_cond_destroy, (void *condition), return after_closing(condition, next(condition)))

HOOK_SINCE(2.28, void, cnd_destroy)(void *condition) {
    REAL(cnd_destroy)(condition);
    after_closing(condition, 0);
}

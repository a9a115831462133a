// A thread takes a lock only when lockspy knows it to be free, and so libc's call does not block.
// It releases one at once and asks afterwards, which lets lockspy switch on either side of that.
#include "../libc_locks.h"
#include "board.h"

// The locks that are held while the process has one thread.
static struct request early[32];
static unsigned early_count;
static bool announced;

void locks_announce(void) {
    announced = true;
    for (unsigned i = 0; i < early_count; i++) ask_at(early[i], (struct registers){0});
}

void locks_forget(void) { announced = false, early_count = 0; }

bool mutex_flags(const void *mutex, uint16_t *flags) {
    *flags = (mutex_is_held(mutex) ? 0 : VACANT) | (mutex_is_robust(mutex) ? ROBUST : 0) | (mutex_is_reentrant(mutex) ? REENTRANT : 0);
    if (is_glibc && mutex_is_robust(mutex)) return perhaps_shared(mutex), true;
    return !mutex_is_shared(mutex) || is_among_steered(mutex);
}

static struct request describe(enum op op, enum sort sort, const void *lock) {
    struct request request = {.op = op, .sort = sort, .object = lock};
    if (sort == MUTEX && !mutex_flags(lock, &request.flags)) request.op = 0;
    if (sort == RWLOCK && rwlock_is_shared(lock) && !is_among_steered(lock)) request.op = 0;
    if (sort == SPINLOCK) perhaps_shared(lock);
    if (sort == RWLOCK && is_glibc) request.flags = REENTRANT | (rwlock_prefers_writers(lock) ? WRITERS_FIRST : 0);
    return request;
}

static enum answer before_taking(struct request *request, uint16_t flags, deadline until, struct registers caller) {
    if (!request->op || !is_steered()) return UNSTEERED;
    request->flags |= flags;
    if (until) request->flags |= TIMED, request->timeout = time_until(until);
    return ask_at(*request, caller);
}

static int after_taking(struct request request, enum answer answer, int result) {
    bool taken = !result || result == EOWNERDEAD;
    if (taken && !announced && request.op && early_count < LENGTH(early)) early[early_count++] = request;
    if (!taken && answer == GO) ask_at((struct request){.op = UNLOCK, .sort = request.sort, .object = request.object}, (struct registers){0});
    return result;
}

static int after_releasing(struct request request, int result, struct registers caller) {
    if (result || !request.op) return result;
    for (unsigned i = announced ? 0 : early_count; i--;)
        if (early[i].object == request.object) return early[i] = early[--early_count], 0;
    ask_at(request, caller);
    return 0;
}

#define TAKING(op, sort, flags, until, refusal, call)                            \
    {                                                                            \
        struct request request = describe(op, sort, lock);                       \
        enum answer answer = before_taking(&request, flags, until, CALLER);      \
        return answer == REFUSED ? timed_out(until, refusal) : after_taking(request, answer, call); \
    }
#define WAITING(op, sort, function) TAKING(op, sort, 0, NULL, 0, function(lock))
#define TRYING(op, sort, refusal, function) TAKING(op, sort, TRY, NULL, refusal, function(lock))
#define TIMING(op, sort, refusal, function, ...) TAKING(op, sort, 0, until, refusal, function(lock, ##__VA_ARGS__, time_for_kernel(until)))
#define RELEASING(sort, function)                                \
    {                                                            \
        struct request request = describe(UNLOCK, sort, lock);   \
        return after_releasing(request, function(lock), CALLER); \
    }

HOOK int pthread_mutex_lock(void *lock) WAITING(LOCK, MUTEX, REAL(pthread_mutex_lock))
HOOK int pthread_mutex_trylock(void *lock) TRYING(LOCK, MUTEX, EBUSY, REAL(pthread_mutex_trylock))
HOOK int pthread_mutex_timedlock(void *lock, deadline until) TIMING(LOCK, MUTEX, ETIMEDOUT, REAL(pthread_mutex_timedlock))
HOOK_SINCE(2.30, int, pthread_mutex_clocklock)(void *lock, int clock, deadline until) TIMING(LOCK, MUTEX, ETIMEDOUT, REAL(pthread_mutex_clocklock), clock)
HOOK int pthread_mutex_unlock(void *lock) RELEASING(MUTEX, REAL(pthread_mutex_unlock))

HOOK_SINCE(2.28, int, mtx_lock)(void *lock) WAITING(LOCK, MUTEX, REAL(mtx_lock))
HOOK_SINCE(2.28, int, mtx_trylock)(void *lock) TRYING(LOCK, MUTEX, THRD_BUSY, REAL(mtx_trylock))
HOOK_SINCE(2.28, int, mtx_timedlock)(void *lock, deadline until) TIMING(LOCK, MUTEX, THRD_TIMEDOUT, REAL(mtx_timedlock))
HOOK_SINCE(2.28, int, mtx_unlock)(void *lock) RELEASING(MUTEX, REAL(mtx_unlock))

HOOK int pthread_rwlock_rdlock(void *lock) WAITING(READ_LOCK, RWLOCK, REAL(pthread_rwlock_rdlock))
HOOK int pthread_rwlock_wrlock(void *lock) WAITING(LOCK, RWLOCK, REAL(pthread_rwlock_wrlock))
HOOK int pthread_rwlock_tryrdlock(void *lock) TRYING(READ_LOCK, RWLOCK, EBUSY, REAL(pthread_rwlock_tryrdlock))
HOOK int pthread_rwlock_trywrlock(void *lock) TRYING(LOCK, RWLOCK, EBUSY, REAL(pthread_rwlock_trywrlock))
HOOK int pthread_rwlock_timedrdlock(void *lock, deadline until) TIMING(READ_LOCK, RWLOCK, ETIMEDOUT, REAL(pthread_rwlock_timedrdlock))
HOOK int pthread_rwlock_timedwrlock(void *lock, deadline until) TIMING(LOCK, RWLOCK, ETIMEDOUT, REAL(pthread_rwlock_timedwrlock))
HOOK_SINCE(2.30, int, pthread_rwlock_clockrdlock)(void *lock, int clock, deadline until) TIMING(READ_LOCK, RWLOCK, ETIMEDOUT, REAL(pthread_rwlock_clockrdlock), clock)
HOOK_SINCE(2.30, int, pthread_rwlock_clockwrlock)(void *lock, int clock, deadline until) TIMING(LOCK, RWLOCK, ETIMEDOUT, REAL(pthread_rwlock_clockwrlock), clock)
HOOK int pthread_rwlock_unlock(void *lock) RELEASING(RWLOCK, REAL(pthread_rwlock_unlock))

HOOK int pthread_spin_lock(void *lock) WAITING(LOCK, SPINLOCK, EXTRA(pthread_spin_lock))
HOOK int pthread_spin_trylock(void *lock) TRYING(LOCK, SPINLOCK, EBUSY, EXTRA(pthread_spin_trylock))
HOOK int pthread_spin_unlock(void *lock) RELEASING(SPINLOCK, EXTRA(pthread_spin_unlock))

// A once is a lock until it is done. A routine that throws leaves it vacant, which the next request tells.
static int once(int (*call)(void *, void (*)(void)), uint32_t *control, void (*routine)(void), struct registers caller) {
    enum { RUNNING = 1, DONE = 2 };
    struct request request = {.op = ONCE, .sort = ONCE_CONTROL, .object = control};
    do request.value = load(*control) == DONE, request.flags = load(*control) & RUNNING ? 0 : VACANT;
    while (ask_at(request, caller) == AGAIN);
    bool runs = load(*control) != DONE;
    int result = call(control, routine);
    if (runs) ask_at((struct request){.op = UNLOCK, .sort = ONCE_CONTROL, .object = control}, caller);
    return result;
}

HOOK int pthread_once(void *control, void (*routine)(void)) { return once(REAL(pthread_once), control, routine, CALLER); }

HOOK_SINCE(2.28, void, call_once)(void *control, void (*routine)(void)) { once(REAL(call_once), control, routine, CALLER); }

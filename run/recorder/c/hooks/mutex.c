#include "locking.h"

// Recording lengthens critical sections, so threads that share a mutex would sleep on it more often than
// they do by themselves. A few microseconds' pause at one that is held spares most of those sleeps.
INLINE void *after_a_pause_if_held(void *mutex) {
    enum { PAUSES = 256 };
    if (unlikely(peek(((uint32_t *)mutex)[is_glibc ? 0 : 1])))
        for (int i = 0; i < PAUSES; i++) relax();
    return mutex;
}

HOOK int pthread_mutex_lock(void *mutex) {
    LOCK(mutex, MODE_MUTEX, REAL(pthread_mutex_lock)(guessed && !wanted.again ? after_a_pause_if_held(mutex) : mutex));
}

HOOK_SINCE(2.28, int, mtx_lock)(void *mutex) { LOCK(mutex, MODE_MUTEX, REAL(mtx_lock)(mutex)); }

HOOK int pthread_mutex_trylock(void *mutex) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_trylock)(mutex)); }

HOOK_SINCE(2.28, int, mtx_trylock)(void *mutex) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(mtx_trylock)(mutex)); }

HOOK int pthread_mutex_timedlock(void *mutex, deadline until) {
    return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_timedlock)(mutex, until));
}

HOOK_SINCE(2.30, int, pthread_mutex_clocklock)(void *mutex, int clock, deadline until) {
    return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_clocklock)(mutex, clock, until));
}

HOOK_SINCE(2.28, int, mtx_timedlock)(void *mutex, deadline until) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(mtx_timedlock)(mutex, until)); }

HOOK int pthread_mutex_unlock(void *mutex) {
    before_unlocking(mutex, MODE_MUTEX);
    return REAL(pthread_mutex_unlock)(mutex);
}

HOOK_SINCE(2.28, int, mtx_unlock)(void *mutex) {
    before_unlocking(mutex, MODE_MUTEX);
    return REAL(mtx_unlock)(mutex);
}

// Only attributes can make a mutex that takes no tag.
HOOK int pthread_mutex_init(void *mutex, const void *attributes) {
    int result = REAL(pthread_mutex_init)(mutex, attributes);
    return attributes ? forget_lock(mutex, result) : result;
}

HOOK int pthread_mutex_destroy(void *mutex) { return forget_lock(mutex, REAL(pthread_mutex_destroy)(mutex)); }

HOOK_SINCE(2.28, void, mtx_destroy)(void *mutex) {
    REAL(mtx_destroy)(mutex);
    forget_lock(mutex, 0);
}

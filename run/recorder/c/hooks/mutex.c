#include "fast_path.h"

HOOK int pthread_mutex_lock(void *mutex) { return lock_with(&real.pthread_mutex_lock, mutex, MODE_MUTEX); }

HOOK_SINCE(2.28, int, mtx_lock)(void *mutex) { return lock_with(&real.mtx_lock, mutex, MODE_MUTEX); }

HOOK int pthread_mutex_trylock(void *mutex) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_trylock)(mutex)); }

HOOK_SINCE(2.28, int, mtx_trylock)(void *mutex) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(mtx_trylock)(mutex)); }

HOOK int pthread_mutex_timedlock(void *mutex, deadline until) {
    return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_timedlock)(mutex, until));
}

HOOK_SINCE(2.30, int, pthread_mutex_clocklock)(void *mutex, int clock, deadline until) {
    return after_trying(mutex, MODE_MUTEX, CALLER, REAL(pthread_mutex_clocklock)(mutex, clock, until));
}

HOOK_SINCE(2.28, int, mtx_timedlock)(void *mutex, deadline until) { return after_trying(mutex, MODE_MUTEX, CALLER, REAL(mtx_timedlock)(mutex, until)); }

HOOK int pthread_mutex_unlock(void *mutex) { return unlock_with(&real.pthread_mutex_unlock, mutex, MODE_MUTEX); }

HOOK_SINCE(2.28, int, mtx_unlock)(void *mutex) { return unlock_with(&real.mtx_unlock, mutex, MODE_MUTEX); }

// Only attributes can make a mutex that takes no tag.
HOOK int pthread_mutex_init(void *mutex, const void *attributes) {
    if (!attributes) return REAL(pthread_mutex_init)(mutex, NULL);
    return forget_lock(mutex, REAL(pthread_mutex_init)(mutex, attributes));
}

HOOK int pthread_mutex_destroy(void *mutex) { return after_destroying(mutex, MODE_MUTEX, REAL(pthread_mutex_destroy)(mutex)); }

HOOK_SINCE(2.28, void, mtx_destroy)(void *mutex) {
    REAL(mtx_destroy)(mutex);
    after_destroying(mutex, MODE_MUTEX, 0);
}

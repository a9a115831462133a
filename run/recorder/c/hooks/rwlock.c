#include "fast_path.h"

enum { WRITING = MODE_RWLOCK, READING = MODE_RWLOCK | MODE_READ };

HOOK int pthread_rwlock_rdlock(void *rwlock) {
    return lock_with(&real.pthread_rwlock_rdlock, rwlock, rwlock_prefers_writers(rwlock) ? READING | MODE_WRITERS_FIRST : READING);
}

HOOK int pthread_rwlock_wrlock(void *rwlock) { return lock_with(&real.pthread_rwlock_wrlock, rwlock, WRITING); }

HOOK int pthread_rwlock_tryrdlock(void *rwlock) { return after_trying(rwlock, READING, CALLER, REAL(pthread_rwlock_tryrdlock)(rwlock)); }

HOOK int pthread_rwlock_trywrlock(void *rwlock) { return after_trying(rwlock, WRITING, CALLER, REAL(pthread_rwlock_trywrlock)(rwlock)); }

HOOK int pthread_rwlock_timedrdlock(void *rwlock, deadline until) {
    return after_trying(rwlock, READING, CALLER, REAL(pthread_rwlock_timedrdlock)(rwlock, until));
}

HOOK int pthread_rwlock_timedwrlock(void *rwlock, deadline until) {
    return after_trying(rwlock, WRITING, CALLER, REAL(pthread_rwlock_timedwrlock)(rwlock, until));
}

HOOK_SINCE(2.30, int, pthread_rwlock_clockrdlock)(void *rwlock, int clock, deadline until) {
    return after_trying(rwlock, READING, CALLER, REAL(pthread_rwlock_clockrdlock)(rwlock, clock, until));
}

HOOK_SINCE(2.30, int, pthread_rwlock_clockwrlock)(void *rwlock, int clock, deadline until) {
    return after_trying(rwlock, WRITING, CALLER, REAL(pthread_rwlock_clockwrlock)(rwlock, clock, until));
}

HOOK int pthread_rwlock_unlock(void *rwlock) { return unlock_with(&real.pthread_rwlock_unlock, rwlock, MODE_RWLOCK); }

// Only attributes can make an rwlock that takes no tag.
HOOK int pthread_rwlock_init(void *rwlock, const void *attributes) {
    if (!attributes) return REAL(pthread_rwlock_init)(rwlock, NULL);
    return forget_lock(rwlock, REAL(pthread_rwlock_init)(rwlock, attributes));
}

HOOK int pthread_rwlock_destroy(void *rwlock) { return after_destroying(rwlock, MODE_RWLOCK, REAL(pthread_rwlock_destroy)(rwlock)); }

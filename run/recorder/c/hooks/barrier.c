#include "ordering.h"

HOOK int pthread_barrier_init(void *barrier, const void *attributes, unsigned count) {
    return after_opening(barrier, count, REAL(pthread_barrier_init)(barrier, attributes, count));
}

HOOK int pthread_barrier_destroy(void *barrier) { return after_closing(barrier, REAL(pthread_barrier_destroy)(barrier)); }

HOOK int pthread_barrier_wait(void *barrier) {
    uint64_t stack = before_waiting(CALLER);
    RECORD(self) log_sharing(self, (struct event){.kind = EVENT_ARRIVE, .object = (uintptr_t)barrier}, NULL);
    int result = REAL(pthread_barrier_wait)(barrier);
    after_waiting(EVENT_PASSED, (uintptr_t)barrier, stack, false);
    return result;
}

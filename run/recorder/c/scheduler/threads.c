#include "board.h"

// The new thread parks before its routine, and starts only after lockspy has heard of it from its creator.
#define CREATING(call, ...)                                                                          \
    {                                                                                                \
        struct seat *seat = board_join() ? seat_take(routine, argument) : NULL;                      \
        if (!seat) return call(__VA_ARGS__, routine, argument);                                      \
        points_arm();                                                                                \
        int result = call(__VA_ARGS__, seat_run, seat);                                              \
        if (!result) ask(.op = CREATE, .sort = THREAD, .value = seat_number(seat));                  \
        return result;                                                                               \
    }

HOOK int pthread_create(uintptr_t *handle, const void *attributes, void *(*routine)(void *), void *argument) CREATING(REAL(pthread_create), handle, attributes)
HOOK_SINCE(2.28, int, thrd_create)(uintptr_t *handle, void *(*routine)(void *), void *argument) CREATING(REAL(thrd_create), handle)

// A thread that has ended for lockspy may yet take a moment to end for libc.
#define JOINING(how, until, refusal, ended, call)                                                                                      \
    {                                                                                                                                  \
        enum answer answer = ask(.op = JOIN, .sort = THREAD, .object = (void *)handle, .flags = how, .timeout = until ? time_until(until) : 0); \
        return answer == REFUSED ? timed_out(until, refusal) : answer == GO ? REAL(ended)(handle, value) : call;                       \
    }

HOOK int pthread_join(uintptr_t handle, void **value) JOINING(CANCELLABLE, NULL, 0, pthread_join, REAL(pthread_join)(handle, value))
HOOK_SINCE(2.28, int, thrd_join)(uintptr_t handle, int *value) JOINING(0, NULL, 0, thrd_join, REAL(thrd_join)(handle, value))
HOOK int pthread_tryjoin_np(uintptr_t handle, void **value) JOINING(TRY, NULL, EBUSY, pthread_join, REAL(pthread_tryjoin_np)(handle, value))
HOOK int pthread_timedjoin_np(uintptr_t handle, void **value, deadline until)
    JOINING(CANCELLABLE | (until ? TIMED : 0), until, ETIMEDOUT, pthread_join, REAL(pthread_timedjoin_np)(handle, value, time_for_kernel(until)))
HOOK_SINCE(2.31, int, pthread_clockjoin_np)(uintptr_t handle, void **value, int clock, deadline until)
    JOINING(CANCELLABLE | (until ? TIMED : 0), until, ETIMEDOUT, pthread_join, REAL(pthread_clockjoin_np)(handle, value, clock, time_for_kernel(until)))

HOOK int pthread_cancel(uintptr_t handle) {
    ask(.op = CANCEL, .sort = THREAD, .object = (void *)handle);
    return EXTRA(pthread_cancel)(handle);
}

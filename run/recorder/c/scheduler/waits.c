// A steered thread waits in its seat and not in libc, so that lockspy can choose who wakes.
// If it is set free meanwhile it makes the real call, where an ordinary look finds it.
#include "../calls.h"
#include "../hooks/seccomp.h"
#include "board.h"

FROM_LIBC int sem_getvalue(void *semaphore, int *value);

// Returns the mutex to make the real wait with, or NULL if the wait is over and *answer says how.
static void *wait_for_signal(void *condition, void *mutex, deadline until, void *stand_in, enum answer *answer, struct registers caller) {
    struct request request = {.op = WAIT, .sort = CONDITION, .object = condition, .mutex = mutex};
    if (!is_steered() || (until && (unsigned long)until->nanoseconds >= SECOND) || !mutex_flags(mutex, &request.flags)) return mutex;
    perhaps_shared(condition);
    pthread_testcancel();
    if (REAL(pthread_mutex_unlock)(mutex)) return mutex;
    request.flags = (request.flags & ~VACANT) | CANCELLABLE | (until ? TIMED : 0);
    request.timeout = until ? time_until(until) : 0;
    if ((*answer = ask_at(request, caller))) return NULL;
    if (!REAL(pthread_mutex_trylock)(mutex)) return mutex;
    REAL(pthread_mutex_lock)(stand_in);
    return stand_in;
}

#define WAITING(until, refusal, call)                                                        \
    uint64_t stand_in[6] = {0};                                                              \
    enum answer answer = UNSTEERED;                                                          \
    void *held = wait_for_signal(condition, mutex, until, stand_in, &answer, CALLER);        \
    int result = held ? call : answer == REFUSED ? timed_out(until, refusal) : 0;            \
    if (held != mutex) result = REAL(pthread_mutex_lock)(mutex) ?: result;                   \
    if (answer == CANCELLED) pthread_testcancel();                                           \
    return result

HOOK_BOTH(2.3.2, pthread_cond_wait, (void *condition, void *mutex), WAITING(NULL, 0, next(condition, held)))

HOOK_BOTH(2.3.2, pthread_cond_timedwait, (void *condition, void *mutex, deadline until), WAITING(until, ETIMEDOUT, next(condition, held, time_for_kernel(until))))

HOOK_SINCE(2.30, int, pthread_cond_clockwait)(void *condition, void *mutex, int clock, deadline until) {
    WAITING(until, ETIMEDOUT, REAL(pthread_cond_clockwait)(condition, held, clock, time_for_kernel(until)));
}

HOOK_SINCE(2.28, int, cnd_wait)(void *condition, void *mutex) { WAITING(NULL, 0, REAL(cnd_wait)(condition, held)); }

HOOK_SINCE(2.28, int, cnd_timedwait)(void *condition, void *mutex, deadline until) {
    WAITING(until, THRD_TIMEDOUT, REAL(cnd_timedwait)(condition, held, time_for_kernel(until)));
}

// The real call is for the waiters that are not steered.
#define WAKING(how, function) return perhaps_shared(condition), ask(.op = how, .sort = CONDITION, .object = condition), function(condition)

HOOK_BOTH(2.3.2, pthread_cond_signal, (void *condition), WAKING(SIGNAL, next))

HOOK_BOTH(2.3.2, pthread_cond_broadcast, (void *condition), WAKING(BROADCAST, next))

HOOK_SINCE(2.28, int, cnd_signal)(void *condition) { WAKING(SIGNAL, REAL(cnd_signal)); }

HOOK_SINCE(2.28, int, cnd_broadcast)(void *condition) { WAKING(BROADCAST, REAL(cnd_broadcast)); }

// Which signal it was is unknown, so a wait without a timeout is restarted only if every handler asks for that.
static bool gives_way_to_signal(bool timed) {
    enum { IGNORE = 1, RESTART = 0x10000000, ONE_SHOT = 0x80000000, SIGNALS = 64 };
    if (!was_interrupted()) return false;
    int error = *__errno_location();
    bool restarts = !timed;
    struct sigaction action;
    for (int signal = 1; restarts && signal <= SIGNALS; signal++)
        restarts = sigaction(signal, NULL, &action) || (uintptr_t)action.handler <= IGNORE || action.flags & (RESTART | ONE_SHOT);
    fail(error);
    return !restarts;
}

static uint32_t value_of(void *semaphore) {
    int value = 0;
    sem_getvalue(semaphore, &value);
    return value;
}

// Returns the error, or 0 if the real call is to be made. Signal handlers and other processes post unseen, so lockspy may ask again.
static int before_taking(void *semaphore, uint16_t flags, deadline until, struct registers caller) {
    if (!is_steered()) return 0;
    struct request request = {.op = TAKE, .sort = SEMAPHORE, .flags = flags, .object = semaphore, .timeout = until ? time_until(until) : 0};
    enum answer answer;
    was_interrupted();
    while (perhaps_shared(semaphore), request.value = value_of(semaphore), (answer = ask_at(request, caller)) == AGAIN) request.flags |= gives_way_to_signal(until) ? INTERRUPTED : 0;
    if (answer != REFUSED) return 0;
    return flags & TRY ? EAGAIN : request.flags & INTERRUPTED ? EINTR : timed_out(until, ETIMEDOUT);
}

#define TAKING(flags, until, call)                                \
    {                                                             \
        int error = before_taking(semaphore, flags, until, CALLER); \
        return error ? fail(error) : call;                        \
    }

HOOK int sem_wait(void *semaphore) TAKING(CANCELLABLE, NULL, REAL(sem_wait)(semaphore))
HOOK int sem_trywait(void *semaphore) TAKING(TRY, NULL, REAL(sem_trywait)(semaphore))
HOOK int sem_timedwait(void *semaphore, deadline until) TAKING(CANCELLABLE | TIMED, until, REAL(sem_timedwait)(semaphore, time_for_kernel(until)))
HOOK_SINCE(2.30, int, sem_clockwait)(void *semaphore, int clock, deadline until)
    TAKING(CANCELLABLE | TIMED, until, REAL(sem_clockwait)(semaphore, clock, time_for_kernel(until)))

HOOK int sem_post(void *semaphore) {
    perhaps_shared(semaphore);
    ask(.op = POST, .sort = SEMAPHORE, .object = semaphore, .value = value_of(semaphore));
    int result = REAL(sem_post)(semaphore);
    ask(.op = START);  // the thread that it lets through may come first
    return result;
}

// Returns 0 for one that is shared with processes that are not steered.
static uint32_t size_of(const int32_t *barrier) {
    bool is_shared = !is_glibc ? barrier[2] < 0 : barrier[glibc_minor < 23 ? 4 : 3];
    if (is_shared && !is_among_steered(barrier)) return 0;
    return !is_glibc ? (barrier[2] & INT32_MAX) + 1 : barrier[glibc_minor < 23 ? 3 : 2];
}

HOOK int pthread_barrier_wait(void *barrier) {
    enum { SERIAL_THREAD = -1 };
    uint32_t size = size_of(barrier);
    enum answer answer = size ? ask(.op = ARRIVE, .sort = BARRIER, .object = barrier, .value = size) : UNSTEERED;
    return answer == UNSTEERED ? REAL(pthread_barrier_wait)(barrier) : answer == GO ? SERIAL_THREAD : 0;
}

enum { COMMAND = 0x7f, FUTEX_WAIT = 0, FUTEX_WAKE = 1, WAIT_BITSET = 9, WAKE_BITSET = 10, FOR_REAL = 1 };

// Returns the call's result, or FOR_REAL.
static long futex_wait(const uint32_t *word, uint32_t expected, deadline time, bool relative, struct registers caller) {
    if (!is_steered() || (time && !time_is_valid(time)) || !is_readable((uintptr_t)word & ~7ul)) return FOR_REAL;
    if (!ask_at((struct request){.op = WAIT, .sort = FUTEX, .object = word}, caller)) return FOR_REAL;
    if (load(*word) != expected) return fail(EAGAIN);
    struct request request = {.op = WAKE, .sort = FUTEX, .object = word, .flags = time ? TIMED : 0, .timeout = !time ? 0 : relative ? time_of(time) : time_until(time)};
    int64_t began = time_now(MONOTONIC);
    enum answer answer;
    was_interrupted();
    // The kernel and system call instructions wake unseen, but the word changes first.
    while ((answer = ask_at(request, caller)) == AGAIN) request.flags |= load(*word) != expected || gives_way_to_signal(time) ? INTERRUPTED : 0;
    if (answer != REFUSED) return answer == GO ? 0 : FOR_REAL;
    if (request.flags & INTERRUPTED) return load(*word) != expected ? 0 : fail(EINTR);
    time_skip(request.timeout - (time_now(MONOTONIC) - began));
    return fail(ETIMEDOUT);
}

// It must end in a tail call, as the recorder's does.
HOOK long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (unlikely(!real.syscall)) real_resolve();
    if (unlikely(!real.syscall)) return kernel6(number, a, b, c, d, e, f);
    if (number == SYS_seccomp || number == SYS_prctl) return perhaps_confine(number, a, b, c, d, e, f);
    long command = number == SYS_futex ? b & COMMAND : -1;
    if (command == FUTEX_WAIT || command == WAIT_BITSET) {
        long result = futex_wait((void *)a, c, (deadline)d, command == FUTEX_WAIT, CALLER);
        if (result != FOR_REAL) return result;
        if (command == WAIT_BITSET) d = (long)time_for_kernel((deadline)d);
    } else if (command == FUTEX_WAKE || command == WAKE_BITSET) {
        // A futex may wake a waiter for no reason, so all but the plain wake of one is a wake of all.
        bool one = (int)c == 1 && (command == FUTEX_WAKE || (int)f == -1);
        if (ask(.op = one ? SIGNAL : BROADCAST, .sort = FUTEX, .object = (void *)a) == GO) return 1 + real.syscall(number, a, b, c, d, e, f);
    }
    return real.syscall(number, a, b, c, d, e, f);
}

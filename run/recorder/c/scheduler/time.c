// Sleeps and timeouts pass at once, and all the command's clocks jump ahead by as much.
#include "board.h"

static struct timespec spec_of(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

bool time_is_valid(deadline time) { return time && time->seconds >= 0 && (unsigned long)time->nanoseconds < SECOND; }

int64_t time_of(deadline time) {
    const long longest = INT64_MAX / SECOND - 1;
    return time_is_valid(time) ? (time->seconds < longest ? time->seconds : longest) * SECOND + time->nanoseconds : 0;
}

struct clocks *clocks;

// A lent reading puts the thread's clocks off by bias, but never to before the end of its last wait.
static __thread int64_t bias, waited_until;

static int64_t ahead(void) { return clocks ? peek(clocks->skipped) + bias : 0; }

int64_t time_now(int clock) {
    struct timespec time = {0};
    EXTRA(clock_gettime)(clock, &time);
    return time_of(&time) + ahead();
}

static void before_reading(void) {
    enum { PER_THREAD = 509 };
    static __thread uint32_t count;
    if (!clocks || clocks->mode == OWN_READINGS || !seat_own() || count >= LENGTH(clocks->readings)) return;
    int64_t *reading = &clocks->readings[(seat_own() * PER_THREAD + count++) % LENGTH(clocks->readings)], lent = clocks->start + *reading;
    if (clocks->mode == KEEP_READINGS) *reading = *reading ?: time_now(MONOTONIC) - clocks->start;
    else if (*reading) bias += (lent > waited_until ? lent : waited_until) - time_now(MONOTONIC), waited_until = time_now(MONOTONIC);
}

static int64_t read_realtime(void) { return before_reading(), time_now(REALTIME); }

// A condition variable does not show which clock it uses. The deadline does, since the real and monotonic times are decades apart.
int64_t time_until(deadline until) {
    int64_t time = time_of(until), realtime = time_now(REALTIME);
    return time - (time > realtime / 2 ? realtime : time_now(MONOTONIC));
}

void time_skip(int64_t nanoseconds) {
    int64_t until = time_now(MONOTONIC) + nanoseconds;
    if (until > waited_until) waited_until = until;
    if (nanoseconds > 0) __atomic_add_fetch(&clocks->skipped, nanoseconds, __ATOMIC_RELAXED);
}

deadline time_for_kernel(deadline until) {
    static __thread struct timespec earlier;
    int64_t skipped = ahead();
    if (!skipped || !time_is_valid(until) || time_of(until) > INT64_MAX / 2) return until;
    earlier = spec_of(time_of(until) > skipped ? time_of(until) - skipped : 0);
    return &earlier;
}

HOOK int clock_gettime(int clock, struct timespec *time) {
    if (is_wall_clock(clock)) before_reading();
    int result = EXTRA(clock_gettime)(clock, time);
    if (!result && is_wall_clock(clock)) *time = spec_of(time_of(time) + ahead());
    return result;
}

HOOK int timespec_get(struct timespec *time, int base) { return base == 1 ? *time = spec_of(read_realtime()), base : 0; }

HOOK int gettimeofday(long *time, void *zone) {
    int64_t microseconds = read_realtime() / 1000;
    if (time) time[0] = microseconds / 1000000, time[1] = microseconds % 1000000;
    return zone ? EXTRA(gettimeofday)((long[2]){0}, zone) : 0;
}

HOOK long time(long *copy) {
    long seconds = read_realtime() / SECOND;
    return copy ? *copy = seconds : seconds;
}

static int sleep_at(int clock, int flags, deadline time, struct timespec *left, struct registers caller) {
    if (is_steered() && is_wall_clock(clock) && time_is_valid(time)) {
        int64_t length = flags & ABSOLUTE ? time_until(time) : time_of(time), start = time_now(MONOTONIC);
        struct request request = {.op = NAP, .flags = TIMED | CANCELLABLE, .timeout = length};
        enum answer answer;
        was_interrupted();
        while ((answer = ask_at(request, caller)) == AGAIN) request.flags |= was_interrupted() ? INTERRUPTED : 0;
        pthread_testcancel();
        int64_t rest = length - (time_now(MONOTONIC) - start);
        if (rest <= 0) return time_skip(rest), 0;
        if (request.flags & INTERRUPTED || was_interrupted()) {
            if (left && !(flags & ABSOLUTE)) *left = spec_of(rest);
            return EINTR;
        }
        if (answer != UNSTEERED) return time_skip(rest), 0;
    }
    return EXTRA(clock_nanosleep)(clock, flags, flags & ABSOLUTE && is_wall_clock(clock) ? time_for_kernel(time) : time, left);
}

static int with_errno(int error) { return error ? fail(error) : 0; }

HOOK int clock_nanosleep(int clock, int flags, deadline time, struct timespec *left) { return sleep_at(clock, flags, time, left, CALLER); }

HOOK int nanosleep(deadline time, struct timespec *left) { return with_errno(sleep_at(MONOTONIC, 0, time, left, CALLER)); }

HOOK int usleep(unsigned microseconds) {
    struct timespec time = spec_of(microseconds * 1000L);
    return with_errno(sleep_at(MONOTONIC, 0, &time, NULL, CALLER));
}

HOOK unsigned sleep(unsigned seconds) {
    struct timespec time = {seconds, 0};
    return with_errno(sleep_at(MONOTONIC, 0, &time, &time, CALLER)) ? time.seconds : 0;
}

HOOK_SINCE(2.28, int, thrd_sleep)(deadline time, struct timespec *left) {
    int error = sleep_at(MONOTONIC, 0, time, left, CALLER);
    return error == EINTR ? -1 : error ? -2 : 0;
}

HOOK int sched_yield(void) { return ask(.op = NAP, .flags = TIMED) ? 0 : EXTRA(sched_yield)(); }

HOOK_SINCE(2.28, void, thrd_yield)(void) {
    if (!ask(.op = NAP, .flags = TIMED)) EXTRA(sched_yield)();
}

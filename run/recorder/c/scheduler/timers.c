// Timers and message queues wait in the kernel, whose clocks lack the skipped time. So that is taken off their deadlines.
#include "board.h"

FROM_LIBC void *dlopen(const char *file, int flags);
FROM_LIBC __attribute__((weak)) void *dlvsym(void *handle, const char *name, const char *version);

// Before 2.34 glibc has these in librt, which may be loaded later, and out of this library's sight.
#define LIBRT_FUNCTIONS(X)                                           \
    X(timer_create, int, void *, uintptr_t *)                        \
    X(timer_settime, uintptr_t, int, const struct timespec *, void *) \
    X(mq_timedsend, int, const char *, size_t, unsigned, deadline)   \
    X(mq_timedreceive, int, char *, size_t, unsigned *, deadline)

static struct {
#define FIELD(name, ...) int (*name)(__VA_ARGS__);
    LIBRT_FUNCTIONS(FIELD)
} librt;

// On x86-64 an older dlsym prefers the timers of before 2.3.3, whose IDs differ.
static void *find(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (dlvsym && function == dlvsym(library, name, "GLIBC_2.2.5")) function = dlvsym(library, name, "GLIBC_2.3.3") ?: function;
    dlerror();
    return function;
}

void timers_resolve(void) {
#define RESOLVE(name, ...) librt.name = find(AFTER_THIS_LIBRARY, #name);
    LIBRT_FUNCTIONS(RESOLVE)
}

enum { LAZY = 1 };
#define LIBRT(name) ({ if (!librt.name) librt.name = find(dlopen("librt.so.1", LAZY), #name); librt.name; })

HOOK int mq_timedsend(int queue, const char *message, size_t size, unsigned priority, deadline until) {
    return LIBRT(mq_timedsend)(queue, message, size, priority, time_for_kernel(until));
}

HOOK long mq_timedreceive(int queue, char *message, size_t size, unsigned *priority, deadline until) {
    return LIBRT(mq_timedreceive)(queue, message, size, priority, time_for_kernel(until));
}

// A setting is an interval and a first expiry. An expiry of 0 stops the timer.
static const struct timespec *setting_for_kernel(int flags, const struct timespec *setting, struct timespec corrected[2]) {
    if (!(flags & ABSOLUTE) || !setting || !time_of(&setting[1])) return setting;
    corrected[0] = setting[0], corrected[1] = *time_for_kernel(&setting[1]);
    if (!time_of(&corrected[1])) corrected[1].nanoseconds = 1;
    return corrected;
}

HOOK int timerfd_settime(int fd, int flags, const struct timespec *setting, void *old) {
    return EXTRA(timerfd_settime)(fd, flags, setting_for_kernel(flags, setting, (struct timespec[2]){0}), old);
}

// The timers that count processor time, of which none is skipped. Their IDs are kept inverted, since 0 is one.
static uintptr_t processor_timers[251];
#define ENTRY(timer) processor_timers[(timer) % LENGTH(processor_timers)]

HOOK int timer_create(int clock, void *event, uintptr_t *timer) {
    if (LIBRT(timer_create)(clock, event, timer)) return -1;
    if (is_wall_clock(clock)) replace(ENTRY(*timer), ~*timer, 0);
    else store(ENTRY(*timer), ~*timer);
    return 0;
}

HOOK int timer_settime(uintptr_t timer, int flags, const struct timespec *setting, void *old) {
    return LIBRT(timer_settime)(timer, flags, load(ENTRY(timer)) == ~timer ? setting : setting_for_kernel(flags, setting, (struct timespec[2]){0}), old);
}

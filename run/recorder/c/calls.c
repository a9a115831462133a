#include "calls.h"

#include "real.h"

enum { AT_FDCWD = -100, READ_ONLY = 0, READ_WRITE = 2, NONBLOCK = 0x800, CLOEXEC = 0x80000 };
enum { READABLE_WRITABLE = 3, SHARED = 1, PRIVATE_ANONYMOUS = 0x22, HUGE_PAGES = 14, DONT_DUMP = 16 };
enum { FROM_END = 2, R_OK = 4, PR_GET_NAME = 16, NO_OPERATION = -1, MASK_SIZE = 8, MONOTONIC = 1, FUTEX_WAIT = 0, FUTEX_WAKE = 1 };

enum {
    SYS_clock_gettime = BY_ARCH(228, 113),
    SYS_close = BY_ARCH(3, 57),
    SYS_faccessat = BY_ARCH(269, 48),
    SYS_getcwd = BY_ARCH(79, 17),
    SYS_getpid = BY_ARCH(39, 172),
    SYS_gettid = BY_ARCH(186, 178),
    SYS_lseek = BY_ARCH(8, 62),
    SYS_madvise = BY_ARCH(28, 233),
    SYS_mmap = BY_ARCH(9, 222),
    SYS_munmap = BY_ARCH(11, 215),
    SYS_nanosleep = BY_ARCH(35, 101),
    SYS_open = BY_ARCH(2, -1),
    SYS_openat = BY_ARCH(257, 56),
    SYS_pread64 = BY_ARCH(17, 67),
    SYS_read = BY_ARCH(0, 63),
    SYS_readlinkat = BY_ARCH(267, 78),
    SYS_rt_sigprocmask = BY_ARCH(14, 135),
    SYS_sched_yield = BY_ARCH(24, 124),
};

const struct call_pattern call_patterns[CALLS] = {
    [MAP_PAGES] = {SYS_mmap, {0, GIVEN, READABLE_WRITABLE, PRIVATE_ANONYMOUS, -1, 0}},
    [MAP_LOG] = {SYS_mmap, {0, GIVEN, READABLE_WRITABLE, SHARED, GIVEN, 0}},
    [UNMAP] = {SYS_munmap, {GIVEN, GIVEN}},
    [ADVISE_NO_DUMP] = {SYS_madvise, {GIVEN, GIVEN, DONT_DUMP}},
    [ADVISE_HUGE_PAGES] = {SYS_madvise, {GIVEN, GIVEN, HUGE_PAGES}},
    [OPEN_TO_READ] = {SYS_open, {GIVEN, READ_ONLY | CLOEXEC}},
    [OPENAT_TO_READ] = {SYS_openat, {AT_FDCWD, GIVEN, READ_ONLY | CLOEXEC}},
    [OPEN_LOG] = {SYS_openat, {AT_FDCWD, GIVEN, READ_WRITE | CLOEXEC}},
    [OPEN_MODULE] = {SYS_openat, {AT_FDCWD, GIVEN, READ_ONLY | CLOEXEC | NONBLOCK}},
    [READ] = {SYS_read, {GIVEN, GIVEN, GIVEN}},
    [READ_AT] = {SYS_pread64, {GIVEN, GIVEN, GIVEN, GIVEN}},
    [SEEK_END] = {SYS_lseek, {GIVEN, 0, FROM_END}},
    [CLOSE] = {SYS_close, {GIVEN}},
    [MAY_READ] = {SYS_faccessat, {AT_FDCWD, GIVEN, R_OK}},
    [READ_LINK] = {SYS_readlinkat, {AT_FDCWD, GIVEN, GIVEN, GIVEN}},
    [GET_DIRECTORY] = {SYS_getcwd, {GIVEN, GIVEN}},
    [GET_PID] = {SYS_getpid, {0}},
    [GET_TID] = {SYS_gettid, {0}},
    [GET_NAME] = {SYS_prctl, {PR_GET_NAME, GIVEN}},
    [PROBE_MEMORY] = {SYS_rt_sigprocmask, {NO_OPERATION, GIVEN, 0, MASK_SIZE}},
    [GET_TIME] = {SYS_clock_gettime, {MONOTONIC, GIVEN}},
    [SLEEP] = {SYS_nanosleep, {GIVEN}},
    [YIELD] = {SYS_sched_yield, {0}},
    [PARK] = {SYS_futex, {GIVEN, FUTEX_WAIT, GIVEN, GIVEN}},
    [UNPARK] = {SYS_futex, {GIVEN, FUTEX_WAKE, 1}},
};

// A filter may be for one thread only, but here it counts for all.
static uint32_t forbidden;

// A filter may also be put on every thread at once, and so must wait for these.
static uint32_t under_way[CALLS];

long kernel6(long number, long a, long b, long c, long d, long e, long f) {
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#endif
}

uint32_t calls_forbidden(void) { return __atomic_load_n(&forbidden, __ATOMIC_SEQ_CST); }

OUT_OF_LINE long kernel4(enum call call, long a, long b, long c, long d) {
    const struct call_pattern *pattern = &call_patterns[call];
    long given[] = {a, b, c, d}, *next = given, x[6], result = FORBIDDEN;
    for (size_t i = 0; i < LENGTH(x); i++) x[i] = pattern->arguments[i] == GIVEN ? *next++ : pattern->arguments[i];
    __atomic_add_fetch(&under_way[call], 1, __ATOMIC_SEQ_CST);
    if (!(calls_forbidden() >> call & 1)) result = kernel6(pattern->number, x[0], x[1], x[2], x[3], x[4], x[5]);
    __atomic_sub_fetch(&under_way[call], 1, __ATOMIC_RELEASE);
    return result;
}

enum call loaders_open(void) { return BY_ARCH(glibc_minor < 26, false) ? OPEN_TO_READ : OPENAT_TO_READ; }

uint32_t calls_forbid(uint32_t set) {
    uint32_t before = __atomic_fetch_or(&forbidden, set, __ATOMIC_SEQ_CST);
    unsigned rounds = 0;
    for (enum call call = 0; call < CALLS; call++)
        while ((set & ~before) >> call & 1 && __atomic_load_n(&under_way[call], __ATOMIC_SEQ_CST) && wait_briefly(&rounds)) continue;
    return set & ~before;
}

void calls_allow(uint32_t set) { __atomic_fetch_and(&forbidden, ~set, __ATOMIC_SEQ_CST); }

void calls_after_fork(void) { memset(under_way, 0, sizeof under_way); }

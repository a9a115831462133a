#include "system.h"

#include "log.h"

bool recording;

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

void *pages_take(size_t size) {
    enum { READ_WRITE = 3, PRIVATE_ANONYMOUS = 0x22 };
    long pages = kernel(SYS_mmap, 0, size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
    if (pages > 0) return (void *)pages;
    log_give_up();
    return NULL;
}

void pages_give_back(void *pages, size_t size) { kernel(SYS_munmap, pages, size); }

// The kernel reads the signal set before it refuses the operation.
bool is_readable(uintptr_t address) {
    enum { NO_OPERATION = -1, EINVAL = 22 };
    return kernel(SYS_rt_sigprocmask, NO_OPERATION, address, 0, 8) == -EINVAL;
}

uint64_t milliseconds(void) {
    enum { MONOTONIC = 1 };
    long now[2] = {0};
    kernel(SYS_clock_gettime, MONOTONIC, now);
    return now[0] * 1000 + now[1] / 1000000;
}

// It counts rounds and not time, so that a job that was suspended loses no patience.
bool wait_briefly(unsigned *rounds) {
    enum { YIELDS = 4, NAP_NS = 200000, NAPS = 50000 };
    const long nap[2] = {0, NAP_NS};
    if (++*rounds <= YIELDS) kernel(SYS_sched_yield);
    else kernel(SYS_nanosleep, nap);
    return *rounds < NAPS;
}

bool latch_wait(latch *l) {
    enum { SPINS = 200 };
    unsigned rounds = 0;
    do {
        for (int i = 0; i < SPINS; i++)
            if (!peek(*l) && replace(*l, 0, 1)) return true;
    } while (peek(recording) && wait_briefly(&rounds));
    log_give_up();
    return false;
}

// The compiler emits calls to these two. A sanitizer's own would find fault with our reads.
__attribute__((used)) void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((used)) void *memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = (char)byte;
    return to;
}

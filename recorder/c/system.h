// What the recorder needs from the machine. It calls the kernel directly: libc would
// set errno, and its allocator may be the very code whose locks are being recorded.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

#define load(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define peek(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define increment(place) __atomic_add_fetch(&(place), 1, __ATOMIC_ACQ_REL)
#define replace(place, old, value) __sync_bool_compare_and_swap(&(place), old, value)

#ifdef __x86_64__
enum { SYS_close = 3, SYS_lseek = 8, SYS_mmap = 9, SYS_munmap = 11, SYS_rt_sigprocmask = 14, SYS_pread64 = 17,
       SYS_sched_yield = 24, SYS_madvise = 28, SYS_nanosleep = 35, SYS_getpid = 39, SYS_getcwd = 79, SYS_prctl = 157, SYS_gettid = 186,
       SYS_futex = 202, SYS_clock_gettime = 228, SYS_openat = 257, SYS_readlinkat = 267 };
#else
enum { SYS_getcwd = 17, SYS_openat = 56, SYS_close = 57, SYS_lseek = 62, SYS_pread64 = 67, SYS_readlinkat = 78, SYS_futex = 98,
       SYS_nanosleep = 101, SYS_clock_gettime = 113, SYS_sched_yield = 124, SYS_rt_sigprocmask = 135, SYS_prctl = 167,
       SYS_getpid = 172, SYS_gettid = 178, SYS_munmap = 215, SYS_mmap = 222, SYS_madvise = 233 };
#endif
enum { AT_FDCWD = -100, PAGE = 4096 };

// Returns the result, or the negated error number.
long kernel6(long number, long a, long b, long c, long d, long e, long f);
#define kernel(...) kernel_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define kernel_padded(number, a, b, c, d, e, f, ...) \
    kernel6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// Set while this process is recorded. When the recorder cannot go on, it clears
// this and the program runs on without it.
extern bool recording;

// Returns zeroed pages, or gives up recording and returns NULL.
void *pages_take(size_t size);
void pages_give_back(void *pages, size_t size);
bool is_readable(uintptr_t address);

uint64_t milliseconds(void);

// Lets other threads run, and returns false once *rounds says that it has gone on for seconds.
bool wait_briefly(unsigned *rounds);

// A spin lock whose holder may be suspended for good, so that taking it may fail.
typedef uint32_t latch;
bool latch_wait(latch *l);
INLINE bool latch_take(latch *l) { return likely(!__atomic_exchange_n(l, 1, __ATOMIC_ACQUIRE)) || latch_wait(l); }
INLINE void latch_drop(latch *l) { store(*l, 0); }

INLINE uint64_t mix(uint64_t hash, uint64_t value) {
    unsigned __int128 product = (unsigned __int128)(hash ^ value ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + hash;
}

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

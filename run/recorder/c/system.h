// What the recorder needs from the machine. It calls the kernel directly: libc would
// set errno, and its allocator may be the very code whose locks are being recorded.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define likely(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)
#define unlikely(condition) __builtin_expect_with_probability(!!(condition), 0, 0.99)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

#define load(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define peek(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define increment(place) __atomic_add_fetch(&(place), 1, __ATOMIC_ACQ_REL)
#define replace(place, old, value) __sync_bool_compare_and_swap(&(place), old, value)

#ifdef __x86_64__
#define BY_ARCH(amd64, arm64) amd64
#else
#define BY_ARCH(amd64, arm64) arm64
#endif

enum { SYS_mprotect = BY_ARCH(10, 226), SYS_futex = BY_ARCH(202, 98), SYS_prctl = BY_ARCH(157, 167), SYS_seccomp = BY_ARCH(317, 277) };
enum { PAGE = 4096 };

INLINE void relax(void) { __asm__ volatile(BY_ARCH("pause", "isb")); }

// Set while this process is recorded. When the recorder cannot go on, it clears
// this and the program runs on without it.
extern bool recording;

// Starts the library's work, if lockspy asks for it. It may allocate, so no lock's hook calls it.
void library_start(void);

// Ends that in the library of races/, and returns to the checked copy of its caller.
void races_start(void);

// Returns zeroed pages, or gives up recording and returns NULL.
void *pages_take(size_t size);
void pages_give_back(void *pages, size_t size);

// Sets pages aside for when no more may be mapped.
void pages_reserve(void);

bool is_readable(uintptr_t address);

// Returns 0 if the clock may not be read.
uint64_t milliseconds(void);

enum { NAP_NS = 200000 };
void nap(long nanoseconds);

// Lets other threads run, and returns false once *rounds says that it has gone on for seconds.
bool wait_briefly(unsigned *rounds);

// A spin lock whose holder may be suspended for good, so that taking it may fail.
typedef uint32_t latch;
bool latch_wait(latch *l);
INLINE bool latch_take(latch *l) { return likely(!__atomic_exchange_n(l, 1, __ATOMIC_SEQ_CST)) || latch_wait(l); }
INLINE void latch_drop(latch *l) { store(*l, 0); }

// To multiply by this spreads a number over the upper bits, and to fold the product over them all.
#define GOLDEN 0x9e3779b97f4a7c15

// Returns an index from those upper bits. The count is a power of two.
INLINE size_t part_of(uint64_t spread, size_t count) { return spread / (UINT64_MAX / count + 1); }

INLINE uint64_t fold(uint64_t value, uint64_t factor) {
    unsigned __int128 product = (unsigned __int128)value * factor;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

INLINE uint64_t mix(uint64_t hash, uint64_t value) { return fold(hash ^ value ^ 0x2545f4914f6cdd1d, GOLDEN) + hash; }

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

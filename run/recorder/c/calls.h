// Every system call that the recorder makes. They are data, so that a seccomp filter
// can be asked about each one beforehand: see filter.h.
#pragma once
#include "system.h"

enum call {
    MAP_PAGES, MAP_LOG, UNMAP, ADVISE_NO_DUMP, ADVISE_HUGE_PAGES,
    OPEN_TO_READ, OPENAT_TO_READ, OPEN_LOG, OPEN_MODULE, READ, READ_AT, SEEK_END, CLOSE,
    MAY_READ, READ_LINK, GET_DIRECTORY, GET_PID, GET_TID, GET_NAME,
    PROBE_MEMORY, GET_TIME, SLEEP, YIELD, PARK, UNPARK,
    CALLS
};

// Stands for an argument that the caller gives.
enum { GIVEN = INT32_MIN };

extern const struct call_pattern {
    int32_t number, arguments[6];
} call_patterns[CALLS];

// The result of a call that was not made, because a filter might punish it.
enum { FORBIDDEN = -4095 };

// Takes the given arguments in order, and returns the result or the negated error number.
long kernel4(enum call call, long a, long b, long c, long d);
#define kernel(...) kernel_padded(__VA_ARGS__, 0, 0, 0, 0, 0)
#define kernel_padded(call, a, b, c, d, ...) kernel4(call, (long)(a), (long)(b), (long)(c), (long)(d))

// For a call of the program's own.
long kernel6(long number, long a, long b, long c, long d, long e, long f);

// Returns the very call by which the loader has opened the recorder.
enum call loaders_open(void);

// A set has a bit for each call.
enum { ALL_CALLS = (1 << CALLS) - 1 };
uint32_t calls_forbidden(void);

// Returns those that were allowed until now, once no thread is about to make one.
uint32_t calls_forbid(uint32_t set);
void calls_allow(uint32_t set);

void calls_after_fork(void);

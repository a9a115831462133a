// For a file whose hooks keep their own list of the functions behind them.
#pragma once
#include "../real.h"

// A function of up to six words, as system calls are.
typedef long any_function(long, long, long, long, long, long);
#define WORDS_IN long a, long b, long c, long d, long e, long f
#define WORDS_ON a, b, c, d, e, f

INLINE any_function *next_function(any_function **known, const char *name) {
    if (unlikely(!*known)) *known = dlsym(AFTER_THIS_LIBRARY, name);
    return *known;
}

// A constructor finds them all, since a signal handler must not call dlsym. Another library's constructor may come first.
#define NEXT_POINTER(name, ...) static any_function *next_##name;
#define NEXT_OF(name) next_function(&next_##name, #name)
#define FIND_NEXT(name, ...) (void)NEXT_OF(name);

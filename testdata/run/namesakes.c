// A library whose own functions have the names of libc's, and quite other arguments and results.
#include <stdio.h>

const char *bind(const char *name) { return name + 1; }

long pipe(long stage) { return stage - 1; }

double accept(double offer, double limit) { return offer < limit ? offer : limit; }

long poll(long voter, long weight) { return voter * weight; }

long select(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + g * h; }

__attribute__((destructor)) static void use_them(void) {
    printf("%s %ld %.1f %ld %ld\n", bind("$name"), pipe(1), accept(2.5, 7), poll(1l << 40, 3), select(1, 2, 3, 4, 5, 6, 7, 8));
}

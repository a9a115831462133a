// Puts threads in an order that the recorder cannot see, so that a faulty program ends.
#pragma once
#include "fixture.h"

static int turn;

static inline void await_turn(int wanted) {
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != wanted) usleep(200);
}

static inline void pass_turn(void) { __atomic_add_fetch(&turn, 1, __ATOMIC_RELEASE); }

// Runs the mode that the first argument names.
#define MODE(name) if (argc > 1 && !strcmp(argv[1], #name)) return name(), 0

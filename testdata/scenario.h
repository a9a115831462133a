// A fixture with several scenarios runs the one that its argument names.
#pragma once
#include "fixture.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

// Holds threads until each has what it is to hold. Set it up with expect_at_gate.
static pthread_barrier_t gate;
static inline void expect_at_gate(unsigned threads) { pthread_barrier_init(&gate, NULL, threads); }
static inline void pass_gate(void) { pthread_barrier_wait(&gate); }

// Starts two threads that pass the gate together, and stays able to proceed itself.
__attribute__((noreturn)) static inline void run_pair(void *(*left)(void *), void *(*right)(void *), void *arg) {
    expect_at_gate(2);
    start("left", left, arg);
    start("right", right, arg);
    ready();
    idle();
}

#define SCENARIOS(...)                                                         \
    int main(int argc, char **argv) {                                          \
        static const struct scenario all[] = {__VA_ARGS__};                    \
        name_self("main");                                                     \
        for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++)      \
            if (strcmp(argv[1], all[i].name) == 0) return all[i].run(), 0;     \
        return 2;                                                              \
    }
#define S(function) {#function, function}

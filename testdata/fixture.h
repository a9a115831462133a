// What the C and C++ fixtures share. Each prints "ready" once its threads are on
// their way to where they will stay.
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static inline void name_self(const char *name) { prctl(PR_SET_NAME, name, 0, 0, 0); }

// A new thread inherits its creator's name, so it is named from its first instruction.
static inline pthread_t start(const char *name, void *(*run)(void *), void *arg) {
    char own[16];
    pthread_t thread;
    prctl(PR_GET_NAME, own, 0, 0, 0);
    name_self(name);
    if (pthread_create(&thread, NULL, run, arg)) abort();
    name_self(own);
    return thread;
}

// Tests run lockspy beside the fixture, not above it, which Yama's scope 1 would refuse.
__attribute__((constructor)) static void allow_tracing(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); }

// Avoids stdio, whose locks some fixtures hold.
static inline void ready(void) {
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) abort();
}

__attribute__((noreturn)) static inline void idle(void) {
    for (;;) pause();
}

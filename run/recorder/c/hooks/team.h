// The start and the end of an OpenMP region, and the barriers in it. The runtimes wait by spinning and with
// system calls of their own, which no other hook sees. gomp.c and ompt.c each follow one runtime.
#pragma once
#include "ordering.h"

struct team {
    void (*routine)(void *);
    void *argument;
    const struct runtime *runtime;  // these three are for libgomp
    // Each counts those who have published at it. A thread may reach a barrier before another has left the last, so there are two.
    uint32_t start, end, barriers[2];
};

struct member {
    struct team *team;
    uint32_t passed, heard[2];
    uint64_t told;     // its progress when the team last knew all that it does
    uint64_t arrived;  // and when it came to the barrier
};

static inline void tell(const struct member *self, uint32_t *place) {
    if (thread_progress() == self->told) return;
    publish(place);
    increment(*place);
}

static inline void hear(uint32_t *place, uint32_t *heard) {
    if (load(*place) == *heard) return;
    *heard = load(*place);
    RECORD(self) log_learning(self, (struct event){.kind = EVENT_OBSERVE, .object = (uintptr_t)place});
}

static inline void enter(struct member *self, struct team *team) {
    hear(&team->start, &(uint32_t){0});
    *self = (struct member){.team = team, .told = thread_progress()};
}

static inline void arrive(struct member *self) {
    tell(self, &self->team->barriers[self->passed % 2]);
    self->arrived = thread_progress();
}

static inline void leave(struct member *self) {
    unsigned turn = self->passed++ % 2;
    bool ran_tasks = thread_progress() != self->arrived;
    hear(&self->team->barriers[turn], &self->heard[turn]);
    if (!ran_tasks) self->told = thread_progress();
}

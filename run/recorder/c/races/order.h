// Vector clocks, and the objects through which threads pass them on.
#pragma once
#include "strand.h"

// Begins a new epoch.
void clock_tick(struct strand *self);

// Puts a strand after an epoch of another. What that one has learnt since is not told apart, and can only hide a race.
void clock_learn(struct strand *self, struct strand *other, uint64_t epoch);

// Makes another strand call clock_catch_up before its next access.
void clock_disturb(struct strand *strand);
void clock_catch_up(struct strand *self);

// One address can stand for several objects.
enum aspect { ITSELF, READERS, ODD_ROUND, THREAD_END, DESCRIPTOR, PROCESS };

// The numbers of the objects of the aspect PROCESS.
enum { SIGNALS, OUTSIDE, QUEUES, REQUESTS };

struct order {
    struct entry entry;
    uint32_t guard;
    bool named;                // few enough locks came before it for accesses to remember it
    uint32_t parties, arrivals;  // of a barrier
    uint32_t takings, renewals;  // of a lock
    uint64_t users;              // a bit for each strand whose use of a lock the shadow has
    struct clock {
        uint64_t size, of[];
    } *clock;
};

// Returns NULL if memory has run out, and the others take that.
struct order *order_of(struct strand *self, uintptr_t address, enum aspect aspect);
void order_release(struct strand *self, struct order *order);
void order_acquire(struct strand *self, const struct order *order);

// For an object that only the holder of a lock releases.
void order_release_alone(struct strand *self, struct order *order);

// Forgets the threads that have released it.
void order_reset(struct order *order);

// These do nothing while accesses are not checked. An object in a shared mapping also leads outside.
void release(uintptr_t address, enum aspect aspect);
void acquire(uintptr_t address, enum aspect aspect);

// Vector clocks, and the objects through which threads pass them on.
#pragma once
#include "slot.h"

// Begins a new epoch.
void clock_tick(struct thread_slot *self);

// Orders a slot after an epoch of another. It also gets what that one has learnt since, which can only hide a race.
void clock_learn(struct thread_slot *self, struct thread_slot *other, uint64_t epoch);

// Makes another slot call clock_sync before its next access.
void clock_request_sync(struct thread_slot *slot);
void clock_sync(struct thread_slot *self);

// One address can stand for several synchronisation objects.
enum aspect { ITSELF, READERS, ODD_ROUND, THREAD_END, DESCRIPTOR, PROCESS };

// The numbers of the objects of the aspect PROCESS.
enum { SIGNALS, OUTSIDE, QUEUES, REQUESTS };

// A synchronisation object has the clocks of the threads that have released it.
struct order {
    struct entry entry;
    uint32_t guard;
    bool named;                // few enough locks came before it for accesses to remember it
    uint32_t parties, arrivals;  // of a barrier
    uint32_t acquisitions, renewals;  // of a lock
    uint64_t users;              // a bit for each slot whose use of a lock the shadow has
    struct clock {
        uint64_t size, of[];
    } *clock;
};

// order_of returns NULL if memory has run out. The other functions accept that.
struct order *order_of(struct thread_slot *self, uintptr_t address, enum aspect aspect);
void order_release(struct thread_slot *self, struct order *order);
void order_acquire(struct thread_slot *self, const struct order *order);

// For an object that only the holder of a lock releases.
void order_release_alone(struct thread_slot *self, struct order *order);

// Forgets the threads that have released it.
void order_reset(struct order *order);

// These do nothing while accesses are not checked. An object in a shared mapping also leads outside.
void release(uintptr_t address, enum aspect aspect);
void acquire(uintptr_t address, enum aspect aspect);

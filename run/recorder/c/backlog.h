// Logs what a thread does, as late as is safe.
//
// A lock that only one thread ever uses is in no deadlock between threads. Requests that
// hinge on such a lock wait in a backlog, and are dropped if it dies first. Whoever
// becomes its second user logs them, so a crash loses nothing that matters.
#pragma once
#include "locks.h"
#include "seen.h"

struct hold {
    struct claim claim;
    struct lock *lock;
    uint64_t key;    // hashes this hold and all those below it
    uint64_t again;  // times that it was taken while held

    // These let the next request at this depth skip work: see hooks/fast_path.h.
    uint64_t call;  // hashes where it came from, or is 0 if the rest mean nothing
    const struct stack *stack;
    uint64_t context;  // in which the same request is known to need no event, or 0
};

enum { DEFERRED_LOCKS = 4 };

struct backlog {
    latch latch;
    uint32_t first, count;
    struct deferred {
        uint64_t count;  // the last claim is the request
        struct claim claims[DEFERRED_LOCKS];
        struct lock *locks[DEFERRED_LOCKS];
    } requests[16];
};

INLINE uint64_t key_above(uint64_t below, const struct claim *claim) {
    return fold(below + claim->stack + claim->address + ((uint64_t)claim->mode << 56), GOLDEN) ^ claim->serial;
}

INLINE uint64_t request_key(uint32_t lock_index, uint64_t key, uint64_t stretch) { return seen_near(lock_index, key + stretch); }

void log_request(struct thread *self, const struct hold *wanted);

// Each of these logs an event that orders the thread with others, and starts its next epoch.
void log_sharing(struct thread *self, struct event event, const void *payload);  // others may learn of it
void log_learning(struct thread *self, struct event event);                      // it learns of others
void log_with_holds(struct thread *self, struct event event);                    // also logs what it holds

// Logs the signals of condition variables, less those that tell nothing new.
//
// A busy queue signals in every round. A signal repeats the last one under its lock if no other thread has taken that lock
// since. It then leaves the thread's requests seen, and is itself logged only if a new event has come before it.
#pragma once
#include "backlog.h"

// What a thread last signalled under a lock.
struct last_signal {
    const struct lock *lock;
    const void *condition;
    uint64_t streak;  // of signals with that lock and condition
    uint64_t news;    // how much the thread had logged by then
    uint64_t taken;   // the epoch in which it had taken the lock
    enum { FRESH, REPEATED, LEFT_OUT } under_this_hold;
};

void signal_log(struct thread *self, const void *condition);

// Returns whether the release ends a round that repeats. If it must be logged after all, this backdates the hold.
bool signal_note_release(struct thread *self, struct hold *released);

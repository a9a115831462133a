// What the recorder keeps for each thread.
#pragma once
#include "backlog.h"
#include "seen.h"
#include "stack/stack.h"

struct thread {
    // lockspy reads these three from a hung process: see recorder/held.go.
    struct hold *holds;
    uint64_t depth;
    uint32_t number;

    uint32_t process;
    uint64_t capacity;
    bool busy;  // inside the recorder, which a signal handler must not enter again
    const void *unobserved;  // a futex or once that it has waited for, to be logged before all else

    uint64_t epoch;         // counts the events that order this thread with others
    uint64_t shared_epoch;  // the first of which no other thread can have learnt
    uint64_t logged_depth;  // of holds that lockspy knows from this thread's last event
    uint32_t disowned;      // locks_disowned when holds was last cleared of such locks
    uint32_t requests;
    struct hold last_released;

    struct thread *next_spare;
    unsigned exit_rounds;
    void *(*routine)(void *);
    void *argument;

    struct lock *guesses[32];  // shared locks that it has used, by address
    struct hold first_holds[16];
    struct backlog backlog;
    struct seen seen;
    struct unwinder unwinder;
};

extern __thread struct thread *this_thread;

// Whether the process has had a second thread. Until then no order of locks can matter.
extern bool threaded;

struct thread *thread_adopt(void);
void thread_observe(struct thread *self);

// Returns the calling thread, or NULL if the call is not to be recorded.
INLINE struct thread *thread_enter(void) {
    struct thread *self = this_thread;
    if (unlikely(!self)) self = thread_adopt();
    if (unlikely(!self || self->busy || !peek(recording))) return NULL;
    self->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(self->unobserved)) thread_observe(self);
    return self;
}

INLINE void thread_leave(struct thread *self) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->busy = false;
}

// Runs the next statement with self as the calling thread, if the call is to be recorded.
#define RECORD(self) for (struct thread *self = thread_enter(); self; thread_leave(self), self = NULL)

struct thread *thread_new(void);
void thread_begin(struct thread *self);
void thread_recycle(struct thread *thread);
void thread_log_name(const struct thread *self);

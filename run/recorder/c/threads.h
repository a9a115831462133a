// What the recorder keeps for each thread.
#pragma once
#include "backlog.h"
#include "seen.h"
#include "signals.h"
#include "stack/stack.h"

struct thread {
    // lockspy reads these three from a hung process: see recorder/held.go.
    struct hold *holds;  // an empty one lies before the first
    struct hold *next;   // the one after the last, where a hold that is released stays
    uint32_t number;

    uint32_t process;
    struct hold *last;       // of its room for holds
    struct hold *pinned;     // holds before this may have been logged, shared or taken again, so their release is slow
    bool busy;               // inside the recorder, which a signal handler must not enter again
    bool prepared;           // the next hold is filled in, and it has not been inside since
    uint16_t place;          // in thread_places
    const void *unobserved;  // a futex or once that it has waited for, to be logged before all else

    uint64_t epoch;         // counts the events that order this thread with others
    uint64_t stretch;       // counts those after which its requests are logged again: see signals.h
    uint64_t shared_epoch;  // the first of which no other thread can have learnt
    int64_t logged_depth;   // of holds that lockspy knows from this thread's last event
    uint64_t salt;          // of the calls that its holds remember: to change it forgets them all
    uint32_t generation;    // holds_generation when they were last refreshed
    uint32_t requests;

    struct thread *next_spare;
    unsigned exit_rounds;
    void *(*routine)(void *);
    void *argument;

    struct thread_locks locks;
    struct hold first_holds[16];
    struct last_signal signals[8];  // by the lock's index
    struct backlog backlog;
    struct seen seen;
    struct unwinder unwinder;
};

extern __thread struct thread *this_thread;

// Records by their place, which is shorter than a pointer. One that has found no room has place 0.
extern struct thread *thread_places[UINT16_MAX];

// Whether the process has had a second thread. Until then no order of locks can matter.
extern bool threaded;

struct thread *thread_adopt(void);
void thread_observe(struct thread *self);

INLINE void thread_mark_busy(struct thread *self) {
    self->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// Returns false if the thread has no record, or is inside the recorder already.
INLINE bool thread_try_enter(struct thread *self) {
    if (unlikely(!self) || unlikely(self->busy)) return false;
    thread_mark_busy(self);
    return true;
}

// Returns the calling thread, or NULL if the call is not to be recorded.
INLINE struct thread *thread_enter(void) {
    struct thread *self = likely(this_thread) ? this_thread : thread_adopt();
    if (!thread_try_enter(self)) return NULL;
    if (unlikely(!peek(recording))) {  // it stays busy for good, and shows lockspy no holds that it may have released
        self->next = self->holds;
        return NULL;
    }
    if (unlikely(self->unobserved)) thread_observe(self);
    return self;
}

INLINE void thread_leave(struct thread *self) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->prepared = self->busy = false;
}

INLINE void thread_leave_prepared(struct thread *self) {
    self->prepared = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->busy = false;
}

// Runs the next statement with self as the calling thread, if the call is to be recorded.
#define RECORD(self) for (struct thread *self = thread_enter(); self; thread_leave(self), self = NULL)

INLINE uint64_t stack_of(struct thread *self, struct registers caller) { return stack_identify(&self->unwinder, self->number, caller); }

// Grows whenever the calling thread does something that is news to lockspy.
INLINE uint64_t thread_progress(void) { return this_thread ? this_thread->requests + this_thread->epoch : 0; }

INLINE void thread_forget_calls(struct thread *self) { self->salt += GOLDEN; }

// Notes that other threads may learn of all that this one has done, and so of its holds.
INLINE void thread_note_sharing(struct thread *self) {
    self->shared_epoch = self->epoch;
    self->pinned = self->next;
}

struct thread *thread_new(void);
void thread_begin(struct thread *self);
void thread_recycle(struct thread *thread);
void thread_log_name(const struct thread *self);

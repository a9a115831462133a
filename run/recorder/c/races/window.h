// Accesses are checked in windows of time, by all threads or by none. Whatever came before a window counts as
// ordered before every access in it. So two accesses are compared only if all that could have ordered them was seen.
//
// There is no window while the process has one thread, while a thread runs code that is not translated and
// may synchronise, or between samples.
#pragma once
#include "slot.h"

extern bool checking;
extern uint32_t window;
extern uint64_t window_start[SLOTS];

// Set once the process is to run its original code for good.
extern bool stopped;

// Why some accesses go unchecked. trace/race.go says what each means.
enum gap { GAP_GENERATED = 1, GAP_SYNCHRONISING, GAP_UNSEEN_THREAD, GAP_SECCOMP, GAP_SEGMENT, GAP_RESOURCES, GAP_REWRITTEN, GAP_NO_COPY };

// Tells lockspy of a gap, once for each kind.
void window_report_gap(enum gap gap);

void window_open_to_threads(void);
void window_after_fork(void);
void window_stop(enum gap why);

// Counts the threads that may synchronise unseen.
void window_count_native(int change);

// Adds a module's copy, in the form that the others have.
struct code;
bool window_add(struct code *code);

void window_review_now(struct thread_slot *self);

// Begins or ends a sample if it is time to. There is no timer, so hooks call this now and then.
extern bool sampling;
INLINE void window_review(struct thread_slot *self) {
    if (unlikely(sampling) && __builtin_ia32_rdtsc() > self->next_review) window_review_now(self);
}

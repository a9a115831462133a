// A thread that passes a once comes after the one that ran its routine. That only rules deadlocks out.
#include "ordering.h"

struct once_call {
    const void *control;
    void (*routine)(void);
};

static __thread struct once_call *current;
static uint32_t completed;

// Any of the callers might have run the routine, so one that took no lock is to order nothing.
static void run_and_publish(void) {
    struct once_call call = *current;
    uint64_t before = thread_progress();
    call.routine();
    if (thread_progress() == before) return;
    publish(call.control);
    increment(completed);
}

static int once(int (*real_once)(void *, void (*)(void)), void *control, void (*routine)(void)) {
    struct once_call call = {control, routine}, *outer = current;
    current = &call;
    int result = real_once(control, run_and_publish);
    current = outer;
    RECORD(self) if (peek(threaded) && seen_add(&self->seen, mix(load(completed), (uintptr_t)control))) self->unobserved = control;
    return result;
}

HOOK int pthread_once(void *control, void (*routine)(void)) { return once(REAL(pthread_once), control, routine); }

HOOK_SINCE(2.28, void, call_once)(void *control, void (*routine)(void)) { once(REAL(call_once), control, routine); }

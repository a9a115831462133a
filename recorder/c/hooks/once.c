// Other ways in which one thread comes after another: once, and the futexes beneath
// std::future, std::latch, GLib and Rust. They only rule deadlocks out.
#include "locking.h"

struct once_call {
    const void *control;
    void (*routine)(void);
};

static __thread struct once_call *current;
static uint32_t completed;

static void publish(const void *address) {
    RECORD(self) if (peek(threaded)) log_sharing(self, (struct event){.kind = EVENT_PUBLISH, .object = (uintptr_t)address}, NULL);
}

static uint64_t progress(void) { return this_thread ? this_thread->requests + this_thread->epoch : 0; }

// Any of the callers might have run the routine, so one that took no lock is to order nothing.
static void run_and_publish(void) {
    struct once_call call = *current;
    uint64_t before = progress();
    call.routine();
    if (progress() == before) return;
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

HOOK void call_once(void *control, void (*routine)(void)) { once(REAL(call_once), control, routine); }

static OUT_OF_LINE void before_futex(const void *word, long op) {
    enum { COMMAND = 0x7f, WAIT = 0, WAKE = 1, WAIT_BITSET = 9, WAKE_BITSET = 10 };
    long command = op & COMMAND;
    if (command == WAKE || command == WAKE_BITSET) publish(word);
    if (command == WAIT || command == WAIT_BITSET) RECORD(self) self->unobserved = word;
}

// It must end in a tail call: some system calls return twice, and a hang is recognised by syscall's caller.
HOOK long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (unlikely(!real.syscall)) real_resolve();
    if (unlikely(!real.syscall)) return kernel6(number, a, b, c, d, e, f);
    if (number == SYS_futex) before_futex((void *)a, b);
    return real.syscall(number, a, b, c, d, e, f);
}

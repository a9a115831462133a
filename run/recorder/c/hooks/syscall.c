// The ways to the kernel that libc leaves open. Through them go the futexes beneath std::future,
// std::latch, GLib and Rust, which only rule deadlocks out, and every seccomp filter.
#include "../calls.h"
#include "ordering.h"
#include "seccomp.h"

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
    if (unlikely(number == SYS_seccomp || number == SYS_prctl)) return perhaps_confine(number, a, b, c, d, e, f);
    return real.syscall(number, a, b, c, d, e, f);
}

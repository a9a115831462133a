// The system calls of the program, which translated code shows before and after they run, and its signals.
#pragma once
#include "../calls.h"
#include "../real.h"
#include "slot.h"

enum {
    SYS_fstat = 5, SYS_mmap = 9, SYS_rt_sigaction = 13, SYS_rt_sigprocmask = 14, SYS_mremap = 25, SYS_madvise = 28,
    SYS_arch_prctl = 158, SYS_clock_gettime = 228, SYS_rt_tgsigqueueinfo = 297,
};
enum { AT_BASE = 7, AT_EXECFN = 31, AT_SYSINFO_EHDR = 33 };

// For the calls that calls.h does not list. None is made once the process has a seccomp filter of its own.
#define system_call(...) system_call_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define system_call_padded(number, a, b, c, d, e, f, ...) kernel6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

void before_system_call(struct saved *saved);
void after_system_call(struct saved *saved);

// Stands in front of the signal's handler, if it has one, and corrects what the program was told of the old one.
void signals_intercept(int number, void *old_action);
void signals_intercept_all(void);

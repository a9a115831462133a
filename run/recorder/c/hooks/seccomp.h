// Sees each seccomp filter as it is installed.
#pragma once
#include "../real.h"

// Makes a seccomp or prctl call for the hook of syscall.
long perhaps_confine(long number, long a, long b, long c, long d, long e, long f);

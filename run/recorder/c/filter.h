// Keeps the recorder within the program's seccomp filters, which may kill it for any other call.
// Each is judged as it is installed.
#pragma once
#include "calls.h"

// struct sock_fprog.
struct filter {
    uint16_t length;
    const struct instruction *instructions;
};

// Returns the set of calls that the filter does not plainly allow.
uint32_t filter_judge(const struct filter *filter);

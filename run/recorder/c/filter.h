// Keeps the recorder within the program's seccomp filters, which may kill it for any other call.
//
// A filter cannot be read back. So each is judged as it is installed, and the verdict is
// handed on at exec. Under a filter that nobody has judged, the recorder makes no call at all.
#pragma once
#include "calls.h"

// struct sock_fprog.
struct filter {
    uint16_t length;
    const struct instruction *instructions;
};

// Returns the set of calls that the filter does not plainly allow.
uint32_t filter_judge(const struct filter *filter);

// Takes over the verdict that came with the environment, which may be NULL.
void filters_inherit(const char *verdict);
void filters_count_another(void);

// The number of filters and the set of calls that they forbid, as two words of 8 hexadecimal digits.
// It is empty if there is no filter.
extern char filters_verdict[17];

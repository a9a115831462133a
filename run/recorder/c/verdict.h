// A seccomp filter cannot be read back, so what filter.h has found of each is handed on at exec.
// Under a filter that nobody has judged, the recorder makes no call at all.
#pragma once

// Takes over the verdict that came with the environment, which may be NULL.
void filters_inherit(const char *verdict);
void filters_count_another(void);

// The number of filters and the set of calls that they forbid, as two words of 8 hexadecimal digits.
// It is empty if there is no filter.
extern char filters_verdict[17];

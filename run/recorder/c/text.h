// Strings, without libc, whose functions the program or a sanitizer may have replaced.
#pragma once
#include "system.h"

// Returns what follows the prefix, or NULL.
static inline const char *after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static inline bool contains(const char *text, const char *part) {
    while (*text && !after(text, part)) text++;
    return *text || !*part;
}

static inline size_t length(const char *text) {
    size_t count = 0;
    while (text[count]) count++;
    return count;
}

static inline char *append(char *to, const char *text) {
    while ((*to = *text++)) to++;
    return to;
}

static inline bool equals(const char *text, const char *other) { return after(text, other) && after(other, text); }

// A library may call a function of its own bind or accept. Its arguments and result are not libc's,
// so the hook of that name must jump to it, and touch nothing.
#pragma once
#include "next.h"

struct system_function {
    any_function *next;
    bool is_namesake;
};

void system_function_find(struct system_function *function, const char *name);

INLINE struct system_function *system_function(struct system_function *function, const char *name) {
    if (unlikely(!load(function->next))) system_function_find(function, name);
    return function;
}

// As NEXT_POINTER and FIND_NEXT.
#define SYSTEM_FUNCTION(name, ...) static struct system_function system_##name;
#define FIND_SYSTEM_FUNCTION(name, ...) system_function(&system_##name, #name);

// Defines a hook that is the given function of next and the words.
#define HOOK_WITH(name, how)                                                              \
    HOOK long name(WORDS_IN) {                                                            \
        struct system_function *function = system_function(&system_##name, #name);        \
        return unlikely(function->is_namesake) ? function->next(WORDS_ON) : how(function->next, WORDS_ON); \
    }

// The same, with that function's body after it.
#define HOOK_CALL(name)                                      \
    INLINE int around_##name(any_function *next, WORDS_IN); \
    HOOK_WITH(name, around_##name)                           \
    INLINE int around_##name(any_function *next, WORDS_IN)
